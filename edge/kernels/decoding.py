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


def parse_numbers(text: bytes, delimiter: str, width: int, columns: Sequence[int]) -> Floats | None:
    """The given columns of rows of `width` cells, or None if any is not a plain number or empty."""
    ordered = sorted(set(columns))
    wanted = np.zeros(width, np.uint8)
    wanted[ordered] = 1
    # No row is shorter than its delimiters. Memory that is not written to costs nothing.
    out = np.empty((len(text) // width + 1, len(ordered)))
    rows = lib.rn_parse_numbers(
        text, len(text), delimiter.encode(), wanted.tobytes(), width, doubles(out), len(out)
    )
    return out[:rows, np.searchsorted(ordered, columns)] if rows <= len(out) else None
