"""The kernels that turn bytes into numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.kernels.binding import doubles, ffi, lib
from edge.trial import Floats


class BridgeScan(NamedTuple):
    """See `struct rn_bridge_scan`. Each row is counter, clock, flags, then the channels."""

    rows: NDArray[np.int32]
    consumed: int
    skipped: int
    other_channels: int
    other_version: int


def decode_bridge(data: bytes, channels: int) -> BridgeScan:
    # A row is smaller than its frame, so this many always suffice.
    rows = np.empty((len(data) // (4 * (3 + channels)) + 1, 3 + channels), np.int32)
    scan = lib.rn_bridge_decode(
        data, len(data), channels, ffi.from_buffer("int32_t[]", rows), len(rows)
    )
    return BridgeScan(
        rows[: scan.samples], scan.consumed, scan.skipped, scan.other_channels, scan.other_version
    )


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
