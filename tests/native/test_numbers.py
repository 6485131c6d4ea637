import math
from decimal import Decimal

import numpy as np
import pytest

from edge.kernels.decoding import parse_numbers as parse_view


def parse_numbers(text, *layout):
    return parse_view(memoryview(text), *layout)


@pytest.mark.parametrize("form", ["%r", "%.3f", "%.9f", "%.17f", "%+.6e", "%.0f", "%.18e", '"%r" '])
def test_numbers_are_those_of_pythons_float(form):
    rng = np.random.default_rng(0)
    cells = [form % x for x in (rng.normal(size=3000) * 10 ** rng.uniform(-30, 30, 3000)).tolist()]
    text = "\r\n".join(";".join(cells[at : at + 3]) for at in range(0, 3000, 3))
    assert parse_numbers(text.encode(), ";", 3, [0, 1, 2]).ravel().tolist() == [
        float(cell.strip('" ')) for cell in cells
    ]


def test_numbers_beside_the_middle_of_two_doubles_round_rightly():
    lows = (10 ** np.random.default_rng(0).uniform(-9, 30, 20_000)).tolist()
    middles = [(Decimal(low) + Decimal(math.nextafter(low, math.inf))) / 2 for low in lows]
    cells = [f"{middle:.{digits}e}" for middle in middles for digits in (16, 17, 18, 19)]
    cells += ["0e-25", "0.000000000000000000000", "9007199254740993", "1e0005", "1e400", "1e-400"]
    found = parse_numbers("\n".join(cells).encode(), ",", 1, [0])
    assert found.ravel().tolist() == list(map(float, cells))


def test_columns_come_in_the_order_asked_and_empty_cells_are_nan():
    found = parse_numbers(b'1,a b,.5\n\nNA,"x,y",2.\n', ",", 3, [2, 0, 2])
    np.testing.assert_array_equal(found, [[0.5, 1, 0.5], [2, np.nan, 2]])


@pytest.mark.parametrize(
    "text",
    ["1", "1,2,3", "1,x", "1,2e", "1,-", "1,1.2.3", '"1,2', "1 2,3", "1,2e+", "1,0x10", "1,\0002"],
)
def test_anything_else_is_left_to_the_careful_reader(text):
    assert parse_numbers(text.encode(), ",", 2, [0, 1]) is None
