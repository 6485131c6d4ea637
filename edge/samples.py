"""A run of raw samples from one source."""

from collections.abc import Sequence

import msgspec
import numpy as np

from edge.clock import TimeBase

# Bits of `Samples.flags`. The bridge frame uses the same ones.
ASSISTED = 1
EMULATED = 2
SENSOR_FAULT = 4
OVERLOAD = 8


class Samples(msgspec.Struct, frozen=True):
    time_s: np.ndarray  # always rising; in a recording, on the node's monotonic clock
    device_s: np.ndarray  # the device's own clock
    number: np.ndarray  # counts the samples that the device took; a step above 1 is a gap
    flags: np.ndarray
    raw: np.ndarray  # a row of counts for each sample

    def check(self) -> None:
        shapes = {a.shape for a in (self.time_s, self.device_s, self.number, self.flags)}
        if self.raw.ndim != 2 or shapes != {self.raw.shape[:1]} or self.flags.dtype != np.uint16:
            raise ValueError("the arrays of a run of samples do not match")

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice) -> "Samples":
        return Samples(*(array[rows] for array in msgspec.structs.astuple(self)))

    def between(self, from_s: float, to_s: float) -> "Samples":
        """With one sample more at each end, so that a gap across either shows."""
        first, last = np.searchsorted(self.time_s, (from_s, to_s))
        return self[max(first - 1, 0) : last + 1]

    def on(self, base: TimeBase) -> "Samples":
        return msgspec.structs.replace(self, time_s=base.monotonic_s(self.time_s))

    def shown_s(self, cue_number: int, since_s: float) -> float | None:
        """When the device first said that its display shows this cue."""
        showing = (self.flags >> 8 == cue_number % 256) & (self.time_s >= since_s)
        return float(self.time_s[showing.argmax()]) if showing.any() else None

    @staticmethod
    def join(runs: Sequence["Samples"]) -> "Samples":
        fields = zip(*map(msgspec.structs.astuple, runs), strict=True)
        return Samples(*map(np.concatenate, fields))

    @staticmethod
    def none(channels: int) -> "Samples":
        empty = np.empty(0)
        raw = np.empty((0, channels), np.int32)
        return Samples(empty, empty, empty.astype(np.int64), empty.astype(np.uint16), raw)
