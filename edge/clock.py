"""Fits a device's time to the node's monotonic clock.

Delivery only ever delays a sample. So on a plot of arrival against the device's time, the true line
touches the points from below, and bursts or a busy node do not move it. It is drawn through the
lowest point of the first third of the last half minute, and the lowest of the last third. Its slope
follows the device's drift. The constant part of a link's delay cannot be seen.
"""

from collections import deque
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from edge.trial import Floats

WINDOW_S = 30.0
MIN_SPAN_S = 2.0
# An ADC's own oscillator is within this. Beyond it, the device is not at the rate we think.
MAX_RATE_ERROR = 0.04

Times = TypeVar("Times", float, Floats)


class TimeBase(NamedTuple):
    offset_s: float = 0.0
    rate: float = 1.0  # seconds of the monotonic clock in one of the device's

    def monotonic_s(self, device_s: Times) -> Times:
        return self.offset_s + self.rate * device_s

    def device_s(self, monotonic_s: float) -> float:
        return (monotonic_s - self.offset_s) / self.rate


class ClockFit:
    def __init__(self) -> None:
        self._marks: deque[tuple[float, float]] = deque()

    def add(self, mark: tuple[float, float], afresh: bool = False) -> None:
        """A mark is a sample's time on the device, and its arrival."""
        marks = self._marks
        if afresh:
            marks.clear()
        marks.append(mark)
        while mark[1] - marks[0][1] > WINDOW_S:
            marks.popleft()

    def rate(self) -> float | None:
        """None until the device has been heard for long enough."""
        marks = self._marks
        if len(marks) < 6 or marks[-1][1] - marks[0][1] < MIN_SPAN_S:
            return None
        device_s, arrival_s = (np.fromiter(chain(*marks), float).reshape(-1, 2) - marks[0]).T
        third, rate = len(marks) // 3, arrival_s[-1] / device_s[-1]
        for _ in range(3):
            late_s = arrival_s - rate * device_s
            first, last = late_s[:third].argmin(), late_s[-third:].argmin() - third
            rate = (arrival_s[last] - arrival_s[first]) / (device_s[last] - device_s[first])
        return float(rate)

    def time_base(self) -> TimeBase:
        """An emulator that does not run in real time keeps its own spacing."""
        if not self._marks:
            return TimeBase()
        rate = self.rate() or 1.0
        rate = rate if abs(rate - 1) <= MAX_RATE_ERROR else 1.0
        offset_s = min(arrival_s - rate * device_s for device_s, arrival_s in self._marks)
        return TimeBase(float(offset_s), rate)
