"""The thread that reads every source, in batches, and waits on neither disk nor network."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from edge.sources.interface import Played, Source
from edge.sources.samples import Samples

PERIOD_S = 0.01


class Arrival(NamedTuple):
    """All that one round of reading gave, by source."""

    monotonic_s: float
    data: dict[str, Samples | Played]


class Acquisition(threading.Thread):
    def __init__(self, sources: Sequence[Source], deliver: Callable[[Arrival], None]) -> None:
        super().__init__(name="acquisition", daemon=True)
        self._sources, self._deliver = sources, deliver
        self._stopping = threading.Event()

    def run(self) -> None:
        while not self._stopping.wait(PERIOD_S):
            now_s = time.monotonic()
            data = {source.name: got for source in self._sources if (got := source.read(now_s))}
            if data:
                self._deliver(Arrival(now_s, data))
        for source in self._sources:
            source.close()

    def stop(self) -> None:
        self._stopping.set()
        self.join(2)
