"""What all emulated devices share: a clock that drifts, sampling, and faults."""

import time
import typing
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from edge.emulator import wire
from edge.emulator.faults import Fault
from edge.trial import Floats

PERIOD_S = 0.002
# If this process is held up while it runs fast, the devices' time stands still: no flood follows.
MAX_STALL_S = 0.01
GAUGE_FAULTS = ("saturated", "frozen", "hum")


class Subject(typing.Protocol):
    """What is measured: a robot's arm, or some of a platform's sensors."""

    rate_hz: float  # unless the device has its own

    def source_config(self) -> dict[str, Any]:
        """The `channels` and `sensors` that describe its counts in `node.yaml`."""

    def prompt(self, prompt: wire.Prompt) -> None: ...

    def counts(self, time_s: Floats) -> tuple[np.ndarray, np.ndarray]:
        """Flags, and the counts of an encoder or a 24-bit ADC. Times never go back."""

    def loads(self, time_s: Floats) -> Floats:
        """In N and N m, for a sensor that has its calibration inside."""


def between_rows(table: Floats, rows: np.ndarray) -> Floats:
    """Interpolates, and holds the first and last row beyond the ends."""
    rows = rows.clip(0, len(table) - 1)
    below = rows.astype(int)
    part = (rows - below).reshape(-1, *[1] * (table.ndim - 1))
    return table[below] + part * (table.take(below + 1, axis=0, mode="clip") - table[below])


class Taken(NamedTuple):
    numbers: np.ndarray  # counted from when the device was switched on
    time_s: Floats  # the true time
    flags: np.ndarray
    values: np.ndarray


class Device:
    rigs: ClassVar[tuple[str, ...]] = ("platform",)
    max_sensors: ClassVar[int] = 1
    faults: ClassVar[tuple[str, ...]]
    full_scale: ClassVar[float] = 2**23 - 1
    usual_rate_hz: ClassVar[float | None] = None

    def __init__(self, subject: Subject, link: Path) -> None:
        self.subject, self.link = subject, link.absolute()
        self.rate_hz = self.usual_rate_hz or subject.rate_hz
        self.drift = 0.0
        self.schedule: Sequence[Fault] = ()
        self.active: set[str] = set()
        self.plugged = False
        self.number = zlib.crc32(link.name.encode())  # no two devices' counters agree
        self.rng = np.random.default_rng(self.number)
        self._next_s = 0.0
        self._frozen: np.ndarray | None = None

    def config(self) -> dict[str, Any]:
        """Its entry in node.yaml."""
        raise NotImplementedError

    def plug(self) -> None:
        raise NotImplementedError

    def unplug(self) -> None:
        raise NotImplementedError

    def listen(self) -> None:
        """Acts on what the node has sent."""

    def measure(self, time_s: Floats) -> tuple[np.ndarray, np.ndarray]:
        return self.subject.counts(time_s)

    def send(self, taken: Taken) -> None:
        raise NotImplementedError

    def set_plugged(self, plugged: bool) -> None:
        if plugged and not self.plugged:
            self.plug()
        elif self.plugged and not plugged:
            self.unplug()
        self.plugged = plugged

    def close(self) -> None:
        self.set_plugged(False)

    def catch_up(self, now_s: float) -> None:
        self.active = {f.name for f in self.schedule if f.from_s <= now_s < f.until_s}
        self.set_plugged("unplug" not in self.active)
        if self.plugged:
            self.listen()
        period_s = (2 if "rate" in self.active else 1) / self.rate_hz / (1 + self.drift)
        steps = np.arange(int((now_s - self._next_s) / period_s + 1))
        if not len(steps):
            return
        time_s = self._next_s + steps * period_s
        flags, values = self.measure(time_s)
        taken = Taken(self.number + steps, time_s, flags, self._spoiled(values))
        self.number, self._next_s = self.number + len(steps), time_s[-1] + period_s
        if "drop" in self.active:
            taken = Taken(*(array[taken.numbers % 10 > 0] for array in taken))
        if self.plugged and "silent" not in self.active:
            self.send(taken)

    def _spoiled(self, values: np.ndarray) -> np.ndarray:
        if "hum" in self.active:
            hum = self.rng.normal(0, 0.005 * self.full_scale, values.shape)
            values = values + hum.astype(values.dtype)
        if "frozen" not in self.active or self._frozen is None:
            self._frozen = values[-1].copy()
        if "frozen" in self.active:
            values = np.tile(self._frozen, (len(values), 1))
        if "saturated" in self.active:
            values[:, 2] = self.full_scale
        return values


def run_devices(devices: Sequence[Device], speed: float, keep_going: Callable[[], bool]) -> None:
    """Runs them on one clock, `speed` times as fast as real time."""
    true_s, before_s = 0.0, time.monotonic()
    while keep_going():
        time.sleep(PERIOD_S)
        now_s = time.monotonic()
        # In real time the devices must keep time with the node, whatever holds this process up.
        true_s += speed * (min(now_s - before_s, MAX_STALL_S) if speed > 1 else now_s - before_s)
        before_s = now_s
        for device in devices:
            device.catch_up(true_s)
