"""The kernel that turns text into numbers."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from edge.kernels.binding import doubles, ffi, lib
from edge.trial import Floats


@lru_cache(maxsize=16)  # a cohort's files are all alike
def _selection(width: int, columns: tuple[int, ...]) -> tuple[bytes, int, np.ndarray | slice]:
    """A flag for each column, their count, and the way from their order to the one asked for."""
    ordered, places = np.unique(np.array(columns, int), return_inverse=True)
    wanted = np.zeros(width, np.uint8)
    wanted[ordered] = 1
    in_order = np.array_equal(ordered, columns)
    return wanted.tobytes(), len(ordered), slice(None) if in_order else places


def parse_numbers(
    text: memoryview, delimiter: str, width: int, columns: Sequence[int]
) -> Floats | None:
    """The given columns of rows of `width` cells, or None if any is neither a number nor empty.

    `text` is the end of a `bytes` object, whose closing zero stops the C.
    """
    assert isinstance(text.obj, bytes)
    wanted, count, places = _selection(width, tuple(columns))
    start = ffi.from_buffer(text)
    # A file of blank lines must not claim memory for as many rows.
    out = np.empty((min(lib.rn_count_lines(start, len(text)), len(text) // width + 1), count))
    rows = lib.rn_parse_numbers(
        start, len(text), delimiter.encode(), wanted, width, doubles(out), len(out)
    )
    return None if rows > len(out) else out[:rows, places]
