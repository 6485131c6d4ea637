"""Makes incremental encoders count from the arm's home pose, across their counters' wraps."""

import numpy as np

from edge.samples import SENSOR_FAULT, Samples
from edge.sources.wiring import Encoders

MAX_TURNS_PER_S = 3.0  # of a link; no arm is faster


class Homing:
    def __init__(self, encoders: Encoders) -> None:
        self.problem: str | None = "unhomed: the arm has not been homed since the node started"
        self._channels, self._modulus = list(encoders.channels), encoders.counter_modulus
        fastest = MAX_TURNS_PER_S * max(map(abs, encoders.counts_per_turn))
        # In a longer gap the counter may have wrapped unseen.
        self._max_gap_s = max(self._modulus / 2 / fastest, 0.05)
        self._last: np.ndarray | None = None
        self._last_s = np.inf
        self.counts = np.zeros(2, np.int64)  # from home

    def lose(self, why: str | None) -> None:
        if self._last is not None:
            self.problem = (
                f"unhomed: the count may have slipped, after {why or 'a gap in the data'}"
            )

    def home(self) -> None:
        """The arm is in its home pose now."""
        self.counts, self.problem = np.zeros(2, np.int64), None

    def follow(self, samples: Samples) -> None:
        """Rewrites their counts, and marks them as faulty unless the arm is homed."""
        read = samples.raw[:, self._channels].astype(np.int64)
        steps = np.diff(read, axis=0, prepend=read[:1] if self._last is None else self._last)
        half = self._modulus // 2
        counts = self.counts + np.cumsum((steps + half) % self._modulus - half, axis=0)
        if np.diff(samples.time_s, prepend=self._last_s).max() > self._max_gap_s:
            self.lose(None)
        self._last, self._last_s, self.counts = read[-1:], samples.time_s[-1], counts[-1]
        samples.raw[:, self._channels] = counts
        if self.problem:
            samples.flags[:] |= SENSOR_FAULT
