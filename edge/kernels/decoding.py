"""The kernel that turns text into numbers."""

from collections.abc import Sequence

import numpy as np

from edge.kernels.binding import doubles, ffi, lib
from edge.trial import Floats


def parse_numbers(
    text: memoryview, delimiter: str, width: int, columns: Sequence[int]
) -> Floats | None:
    """The given columns of rows of `width` cells, or None if any is not a plain number or empty.

    `text` is the end of a `bytes` object, whose closing zero stops the C.
    """
    assert isinstance(text.obj, bytes)
    ordered, places = np.unique(np.array(columns, int), return_inverse=True)
    wanted = np.zeros(width, np.uint8)
    wanted[ordered] = 1
    # A file of blank lines must not claim memory for as many rows.
    out = np.empty((min(text.obj.count(b"\n"), len(text) // width) + 1, len(ordered)))
    rows = lib.rn_parse_numbers(
        ffi.from_buffer(text),
        len(text),
        delimiter.encode(),
        wanted.tobytes(),
        width,
        doubles(out),
        len(out),
    )
    if rows > len(out):
        return None
    return out[:rows] if np.array_equal(ordered, columns) else out[:rows, places]
