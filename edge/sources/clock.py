"""Sample times from a device's own counter and clock.

Arrival times are useless for this: USB adapters deliver in bursts. The device's clock gives the
spacing, and the node's monotonic clock only says where a run of samples starts.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.trial import Floats

# A restart must show as a gap, however quickly the device came back.
RESTART_GAP_S = 0.25
MAX_STEP_S = 60.0


class Timed(NamedTuple):
    time_s: Floats
    lost: int


class DeviceClock:
    """Unwraps a 32-bit sample counter and a 32-bit microsecond clock."""

    def __init__(self) -> None:
        self._last: NDArray[np.uint32] | None = None
        self._last_us = 0
        self._arrived_s = 0.0

    def place(self, stamps: NDArray[np.uint32], monotonic_s: float) -> Timed:
        """`stamps` has a row of (counter, clock) for each sample that has just arrived."""
        first = self._last is None
        before = stamps[:1] if self._last is None else self._last
        counted, elapsed_us = np.diff(stamps, axis=0, prepend=before).astype(np.int64).T
        restarted = (counted == 0) | (counted > elapsed_us) | (elapsed_us > MAX_STEP_S * 1e6)
        counted[restarted] = 1
        elapsed_us[restarted] = RESTART_GAP_S * 1e6
        if first:
            elapsed_us[0] = 0
        elif restarted[0]:
            elapsed_us[0] = max(monotonic_s - self._arrived_s, RESTART_GAP_S) * 1e6
        time_us = self._last_us + np.cumsum(elapsed_us)
        self._last, self._last_us, self._arrived_s = stamps[-1:], int(time_us[-1]), monotonic_s
        return Timed(time_us / 1e6, int(counted.sum()) - len(stamps))
