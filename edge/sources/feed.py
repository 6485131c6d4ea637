"""The main loop's side of a live source: its calibration, clock, last seconds and health."""

from collections import deque
from collections.abc import Mapping

import msgspec
import numpy as np

from edge.clock import MAX_RATE_ERROR, ClockFit
from edge.samples import EMULATED, OVERLOAD, Samples
from edge.sensors import Sensor, SixAxis, calibration_id
from edge.sources.calibrations import Calibration
from edge.sources.homing import Homing
from edge.sources.interface import Batch, Health
from edge.sources.live import LiveSource
from edge.sources.wiring import Encoders, Scale
from edge.trial import Origin

RECENT_S = 2.0
CHECK_S = 2.0
LOSS_CHECKS = 3  # losses are reported for so many checks


class Feed:
    def __init__(
        self, source: LiveSource, calibration: Calibration, zeros: Mapping[str, tuple[float, ...]]
    ) -> None:
        """`zeros` has the counts of each tared sensor, and may change."""
        self.name, self.source, self.wiring = source.name, source, source.driver.sensors
        self.origin: Origin = "device"
        self.clock = ClockFit()
        self.calibration: str | None = None
        self.homings = {
            name: Homing(wired)
            for name, wired in self.wiring.items()
            if isinstance(wired, Encoders) and wired.incremental
        }
        self._calibration, self._zeros = calibration, zeros
        self._untared: dict[str, Sensor] = {}
        self._uncalibrated: str | None = None
        self.wrong_rate: str | None = None
        self._scale: Scale | None = None
        self._runs: deque[Samples] = deque()
        self._counters: deque[np.ndarray] = deque(maxlen=LOSS_CHECKS + 1)
        self._check_at_s = 0.0
        self._faults: list[str] = []
        self._rate_hz: float | None = None

    @property
    def sensors(self) -> dict[str, Sensor]:
        return {
            name: msgspec.structs.replace(sensor, zero_counts=self._zeros[name])
            if name in self._zeros and isinstance(sensor, SixAxis)
            else sensor
            for name, sensor in self._untared.items()
        }

    @property
    def line_problem(self) -> str | None:
        """Why even its counts cannot be trusted."""
        return self.source.health.problem or self.wrong_rate

    @property
    def problem(self) -> str | None:
        """Why no trial can be taken from it."""
        unhomed = next((h.problem for h in self.homings.values() if h.problem), None)
        waiting = None if self._scale else "starting: no samples yet"
        return self.line_problem or waiting or self._uncalibrated or unhomed

    @property
    def health(self) -> Health:
        faults = [] if self.source.health.problem else self._faults
        return msgspec.structs.replace(
            self.source.health,
            problem=self.problem,
            faults=faults,
            firmware=self.source.stream.firmware(),
            rate_hz=self._rate_hz,
        )

    def bytes_per_s(self) -> float:
        """Of its samples, as they are stored."""
        recent = self.recent()
        span_s = float(np.ptp(recent.time_s)) if len(recent) > 1 else 1.0
        return sum(array.nbytes for array in msgspec.structs.astuple(recent)) / span_s

    def recent(self) -> Samples:
        return Samples.join(self._runs) if self._runs else Samples.none(self.source.driver.width())

    def forget(self) -> None:
        self._runs.clear()

    def accept(self, batch: Batch) -> Samples:
        samples, runs = batch.samples, self._runs
        if self._scale is None:
            self._calibrate(batch.scale)
        if batch.broken:
            runs.clear()
            self.wrong_rate = None
        for homing in self.homings.values():
            if batch.broken:
                homing.lose(self.source.health.last_interruption)
            homing.follow(samples)
        self.clock.add(batch.mark, afresh=batch.broken)
        runs.append(samples)
        if len(runs) > 1 and batch.mark[0] - runs[1].time_s.item(0) > RECENT_S:
            runs.popleft()
        if batch.mark[1] >= self._check_at_s:
            # On a grid: checking all sources together is far cheaper than one at a time.
            self._check_at_s = (batch.mark[1] // CHECK_S + 1) * CHECK_S
            self._counters.append(self._counted())
            self.check()
        return samples

    def _calibrate(self, scale: Scale) -> None:
        self._scale, version = scale, self._calibration.version
        for name, wired in self.wiring.items():
            try:
                self._untared[name] = wired.calibrated(self._calibration.sensors.get(name), scale)
            except ValueError as error:
                self._uncalibrated = f"uncalibrated: {name} {error}"
        self.calibration = f"v{version}-" * bool(version) + calibration_id(self._untared)

    def check(self) -> None:
        """Brings `health` up to date."""
        recent, rate = self.recent(), self.clock.rate()
        if not len(recent):
            return
        self.origin = "emulated" if recent.flags[-1] & EMULATED else "device"
        span_s = float(recent.time_s[-1] - recent.time_s[0])
        if rate and span_s > 0:
            self._rate_hz = round(float(recent.number[-1] - recent.number[0]) / span_s / rate, 1)
        # The bridge emulator may run at any speed, and says so in its frames.
        any_speed = self.origin == "emulated" and not self.source.driver.emulated
        off = rate and abs(rate - 1) > MAX_RATE_ERROR and not any_speed
        self.wrong_rate = (
            f"wrong_rate: it samples at {self._rate_hz:g} Hz, {1 / rate:.2f} times what it should"
            if rate and off
            else None
        )
        self._faults = [*self._sensor_faults(recent, span_s), *self._line_faults()]

    def _sensor_faults(self, recent: Samples, span_s: float) -> list[str]:
        by_channel, faults = recent.raw.T.copy(), []  # much quicker to reduce
        lowest, highest = by_channel.min(axis=1), by_channel.max(axis=1)
        overloaded = (recent.flags & OVERLOAD).any()
        for name, wired in self.wiring.items():
            if isinstance(wired, Encoders):
                continue  # a hand may be still
            sensor, channels = self._untared.get(name), np.array(wired.channels)
            limits = sensor.limits_counts if isinstance(sensor, SixAxis) else wired.limits_counts
            low, high = limits or (self._scale and self._scale.limits_counts) or (-np.inf, np.inf)
            clipped = channels[(lowest[channels] <= low) | (highest[channels] >= high)]
            frozen = channels[lowest[channels] == highest[channels]]
            if len(clipped):
                faults.append(f"saturated: {name} is at its limit on channel {clipped[0]}")
            elif overloaded:
                faults.append(f"saturated: {name} reports an overload")
            elif len(frozen) and span_s >= RECENT_S * 0.75:
                faults.append(f"frozen: {name} does not change on channel {frozen[0]}")
        return faults

    def _counted(self) -> np.ndarray:
        health = self.source.health
        return np.array([health.samples, health.lost_samples, health.skipped_bytes])

    def _line_faults(self) -> list[str]:
        samples, lost, skipped_bytes = self._counted() - self._counters[0]
        if skipped_bytes:
            return ["line_noise: frames arrive damaged"]
        return ["lost_samples: over 1 % of the samples are being lost"] * bool(lost > samples / 100)
