"""The thread that reads every source, in batches, and waits on neither disk nor network."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from edge.sources.interface import Played, Source
from edge.sources.samples import Samples

PERIOD_S = 0.01


class Arrival(NamedTuple):
    source: str
    data: Samples | Played


class Acquisition(threading.Thread):
    def __init__(self, sources: Sequence[Source], deliver: Callable[[Arrival], None]) -> None:
        super().__init__(name="acquisition", daemon=True)
        self._sources, self._deliver = sources, deliver
        self._stopping = threading.Event()

    def run(self) -> None:
        while not self._stopping.wait(PERIOD_S):
            for source in self._sources:
                if (data := source.read(time.monotonic())) is not None:
                    self._deliver(Arrival(source.name, data))
        for source in self._sources:
            source.close()

    def stop(self) -> None:
        self._stopping.set()
        self.join(2)
