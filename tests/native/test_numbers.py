import numpy as np
import pytest

from edge.kernels.decoding import parse_numbers as parse_view


def parse_numbers(text, *layout):
    return parse_view(memoryview(text), *layout)


@pytest.mark.parametrize("form", ["%r", "%.3f", "%.9f", "%.17f", "%+.6e", "%.0f"])
def test_numbers_are_those_of_pythons_float(form):
    rng = np.random.default_rng(0)
    cells = [form % x for x in (rng.normal(size=3000) * 10 ** rng.uniform(-12, 12, 3000)).tolist()]
    text = "\r\n".join(";".join(cells[at : at + 3]) for at in range(0, 3000, 3))
    assert parse_numbers(text.encode(), ";", 3, [0, 1, 2]).ravel().tolist() == list(
        map(float, cells)
    )


def test_columns_come_in_the_order_asked_and_empty_cells_are_nan():
    found = parse_numbers(b'1,a b,.5\n\nNA,"x,y",2.\n', ",", 3, [2, 0, 2])
    np.testing.assert_array_equal(found, [[0.5, 1, 0.5], [2, np.nan, 2]])


@pytest.mark.parametrize(
    "text", ["1", "1,2,3", "1,x", "1,2e", "1,-", "1,1.2.3", '"1",2', "1,0x10", "1,\0002"]
)
def test_anything_else_is_left_to_the_careful_reader(text):
    assert parse_numbers(text.encode(), ",", 2, [0, 1]) is None
