"""All of a node's sources as the main loop sees them, and taring and homing."""

from collections.abc import Callable, Iterable

import msgspec
import numpy as np

from edge.acquisition.thread import Acquisition, Arrival
from edge.config import NodeConfig
from edge.errors import InputError, naming
from edge.files.disk import write_durably
from edge.mqtt.messages import Reading
from edge.samples import Samples
from edge.sensors import SixValues
from edge.sources.calibrations import Calibration, load_calibration
from edge.sources.driver import Driver
from edge.sources.feed import Feed
from edge.sources.interface import Batch, Cue, Health, Played
from edge.sources.live import LiveSource
from edge.sources.replay import ReplaySource
from edge.trial import HAND

READING_S = 1.0
STEADY_N = 0.25
STEADY_M = 0.001


class _Tares(msgspec.Struct):
    format: int = 1
    zero_counts: dict[str, SixValues] = {}


def _last_second(feed: Feed) -> np.ndarray:
    if feed.line_problem:
        raise InputError(f"source {feed.name} is not ready: {feed.line_problem}")
    recent = feed.recent()
    if len(recent) < 10 or recent.time_s[-1] - recent.time_s[0] < READING_S:
        raise InputError(f"source {feed.name} has only just started; try again")
    feed.check()
    return recent.between(recent.time_s[-1] - READING_S, np.inf).raw


def readings_of(feed: Feed, names: Iterable[str]) -> dict[str, Reading]:
    raw = _last_second(feed)
    return {name: _reading(feed, name, raw) for name in names}


def _reading(feed: Feed, name: str, raw: np.ndarray) -> Reading:
    faults = [fault for fault in feed.health.faults if name in fault.split()]
    counts = raw[:, feed.wiring[name].channels]
    # An absolute encoder that rests on its wrap has no useful mean.
    counts = (counts[-1] if name == HAND else counts.mean(axis=0)).astype(float).tolist()
    reading = Reading(counts, faults[0] if faults else None)
    if sensor := feed.sensors.get(name):
        values = sensor.convert(raw)
        tenth = max(len(values) // 10, 1)
        parts = values[len(values) % tenth :, :3].reshape(-1, tenth, values[:, :3].shape[1])
        reading.values = values.mean(axis=0).tolist()
        # Second differences keep the noise, and little of any movement.
        bends = np.diff(values[:, :3], 2, axis=0)
        reading.noise = float(np.linalg.norm(bends.std(axis=0)) / 6**0.5) if len(bends) else None
        reading.sway = float(np.linalg.norm(parts.mean(axis=1).std(axis=0)))
    return reading


class Sensing:
    def __init__(self, config: NodeConfig, deliver: Callable[[Arrival], None]) -> None:
        self._tare_path = config.state_dir / "tare.json"
        try:
            self._tares = msgspec.json.decode(self._tare_path.read_bytes(), type=_Tares)
        except (OSError, ValueError):
            self._tares = _Tares()  # each effort has a baseline of its own, so no score changes
        with naming("`calibration`"):
            path = config.calibration
            self.calibration = load_calibration(path) if path else Calibration()
        first = config.sources[0]
        with naming("`sources`"):
            self.replay = None if isinstance(first, Driver) else ReplaySource(first)
        live = [LiveSource(source) for source in config.sources if isinstance(source, Driver)]
        self.feeds = {s.name: Feed(s, self.calibration, self._tares.zero_counts) for s in live}
        self._accepted = 0
        self.acquisition = Acquisition([self.replay] if self.replay else live, deliver)

    def is_behind(self) -> bool:
        """Whether newer samples are waiting, as after a slow write."""
        return self._accepted < self.acquisition.delivered

    def accept(self, arrival: Arrival) -> dict[str, Samples | Played]:
        self._accepted += 1
        return {
            name: self.feeds[name].accept(data) if isinstance(data, Batch) else data
            for name, data in arrival.data.items()
        }

    def show(self, cue: Cue, lead: str | None) -> None:
        """Until the next idle cue, the lead's samples are handed on as soon as they are read."""
        if self.replay:
            self.replay.show(cue)
        for name, feed in self.feeds.items():
            feed.source.show(cue)
            feed.source.watched = name == lead and cue.phase != "idle"
        self.acquisition.wake()

    def health(self) -> dict[str, Health]:
        if self.replay:
            return {self.replay.name: self.replay.health}
        return {name: feed.health for name, feed in self.feeds.items()}

    def problems(self) -> list[str]:
        return [
            f"{name}: {problem}"
            for name, health in self.health().items()
            for problem in [health.problem, *health.faults]
            if problem
        ]

    def calibration_ids(self) -> dict[str, str]:
        return {name: feed.calibration for name, feed in self.feeds.items() if feed.calibration}

    def _wired(self, only: str | None) -> dict[str, Feed]:
        wired = {name: feed for feed in self.feeds.values() for name in feed.wiring}
        if only and only not in wired:
            raise InputError(f"unknown `sensor`; the node has {', '.join(wired) or 'none'}")
        return {only: wired[only]} if only else wired

    def read(self, only: str | None = None, but: str | None = None) -> dict[str, Reading]:
        wanted, readings = self._wired(only).keys() - {but}, dict[str, Reading]()
        for feed in self.feeds.values():
            if names := [name for name in feed.wiring if name in wanted]:
                readings |= readings_of(feed, names)
        return readings

    def tare(self, only: str | None) -> dict[str, Reading]:
        """Returns the readings that are now zero. Changes nothing unless all are sound."""
        readings = self.read(only, but=HAND)
        if not readings:
            raise InputError("there is no force sensor to tare")
        for name, reading in readings.items():
            if reading.fault:
                raise InputError(f"cannot tare: {reading.fault}")
            if (reading.sway or 0) > max(STEADY_N, reading.noise or 0):
                raise InputError(f"cannot tare: the load on {name} is changing; let go of it")
        zeros = {name: tuple(reading.counts) for name, reading in readings.items()}
        with naming(self._tare_path):
            tares = _Tares(zero_counts=self._tares.zero_counts | zeros)
            write_durably(self._tare_path, msgspec.json.encode(tares))
        self._tares.zero_counts.update(zeros)
        return readings

    def home(self) -> dict[str, Reading]:
        """Returns how far the counts had slipped since the last homing."""
        feed = self._wired(HAND)[HAND]
        if HAND not in feed.homings:
            raise InputError("the encoders are absolute, and need no homing")
        reading, homing = self.read(HAND)[HAND], feed.homings[HAND]
        if (reading.sway or 0) > STEADY_M:
            raise InputError("cannot home: the arm is moving; hold it in its home pose")
        if not homing.problem and reading.values:
            home_m = feed.sensors[HAND].convert(np.zeros((1, feed.source.driver.width())))[0]
            reading.slip_m = float(np.linalg.norm(reading.values - home_m))
        homing.home()
        feed.forget()
        return {HAND: reading}
