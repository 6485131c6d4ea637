"""The thread that reads every source, in batches, and waits on neither disk nor network.

Waking and reading cost more than decoding does, so it reads as seldom as the sources allow.
"""

import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from edge.sources.interface import Batch, Played, Source


class Arrival(NamedTuple):
    """All that one round of reading gave, by source."""

    data: dict[str, Batch | Played]


class Acquisition(threading.Thread):
    def __init__(self, sources: Sequence[Source], deliver: Callable[[Arrival], None]) -> None:
        super().__init__(name="acquisition", daemon=True)
        self._sources, self._deliver = sources, deliver
        self._stopping = False
        self.delivered = 0
        self._asleep = threading.Lock()  # far cheaper to wait on than an Event
        self.read_s = time.monotonic()  # when it last went round

    def run(self) -> None:
        while not self._stopping:
            now_s = self.read_s = time.monotonic()
            data, period_s = {}, 1.0
            for source in self._sources:
                if got := source.read(now_s):
                    data[source.name] = got
                if source.period_s < period_s:
                    period_s = source.period_s
            if data:
                self.delivered += 1
                self._deliver(Arrival(data))
            self._asleep.acquire(timeout=period_s)
        for source in self._sources:
            source.close()

    def wake(self) -> None:
        """So that a cue goes out at once. For the main loop only."""
        if self._asleep.locked():
            self._asleep.release()

    def stop(self) -> None:
        self._stopping = True
        self.wake()
        self.join(2)
