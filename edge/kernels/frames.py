"""The kernel that turns a device's bytes into timed rows. See `struct rn_stream`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.kernels.binding import enum_names, ffi, lib
from edge.trial import Floats

FORMATS = enum_names("rn_format")
FIRST_CHANNEL: int = lib.RN_CHANNELS
MAX_CHANNELS: int = lib.RN_MAX_CHANNELS
_ROWS = 256
_feed = lib.rn_stream_feed


class Element(NamedTuple):
    offset: int
    bytes: int
    bits: int
    shift: int
    big_endian: bool
    is_signed: bool


class Decoded(NamedTuple):
    rows: Floats  # time, the device's clock, number, flags, then the channels
    broken: bool  # somewhere in them the device restarted, or was away for long
    mark: tuple[float, float]  # of the least delayed row: its time, and its arrival
    status: int


class FrameStream:
    def __init__(self, format_name: str, channels: int, **settings: float | bool) -> None:
        if not 0 < channels <= MAX_CHANNELS:
            raise ValueError(f"a stream has from 1 to {MAX_CHANNELS} channels")
        self._rows = np.empty((_ROWS, FIRST_CHANNEL + channels))
        self._full: list[Floats] = []
        self.state = ffi.new("struct rn_stream *", settings)
        self.state.format, self.state.channels = FORMATS.index(format_name), channels
        self.state.rows, self.state.max_rows = ffi.from_buffer("double[]", self._rows), _ROWS

    def lay_out(self, scan_bytes: int, elements: Sequence[Element]) -> None:
        """For `scans`: where the channels lie, and after them a clock if there is one."""
        state, clocks = self.state, len(elements) - self.state.channels
        fits = all(
            0 < e.bits <= 8 * e.bytes - e.shift
            and e.bytes <= 8
            and e.offset + e.bytes <= scan_bytes
            for e in elements
        )
        if not fits or clocks not in (0, 1) or scan_bytes > lib.RN_STREAM_BYTES:
            raise ValueError("the scan's layout is impossible")
        state.elements = self._elements = ffi.new("struct rn_element[]", list(elements))
        state.scan_bytes, state.clock_bits = scan_bytes, elements[-1].bits * clocks

    def feed(self, data: bytes, monotonic_s: float) -> None:
        state = self.state
        taken = _feed(state, data, len(data), monotonic_s)
        while state.samples == _ROWS:
            self._full.append(self._rows.copy())
            state.samples, data = 0, data[taken:]
            taken = _feed(state, data, len(data), monotonic_s)

    def interrupt(self, restarted: bool) -> None:
        """The next byte does not follow on from the last, and perhaps nor do the stamps."""
        self.state.held = 0
        self.state.restarted |= restarted

    def firmware(self) -> str | None:
        return ffi.string(self.state.firmware).decode(errors="replace") or None

    def take(self) -> Decoded | None:
        state = self.state
        rows = self._rows[: state.samples].copy()
        if self._full:
            rows, self._full = np.concatenate([*self._full, rows]), []
        elif not len(rows):
            return None
        at_s = state.least_late_at_s
        decoded = Decoded(rows, state.broken, (at_s, at_s + state.least_late_s), state.status)
        state.samples, state.broken, state.least_late_s = 0, False, math.inf
        return decoded
