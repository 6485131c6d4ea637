"""Keeps the recent samples of an isometric platform's sources, and cuts them into efforts.

The first source that has an onset sensor leads: the rest and the cue are judged in its time. When a
trial is cut, every source is put on the monotonic clock by the latest fit of its own.
"""

from collections import deque
from collections.abc import Mapping

import numpy as np

from edge.assessment.capture import Captured, Tap, take_of
from edge.clock import MAX_RATE_ERROR
from edge.features.isometric import onset_sensors
from edge.files.recording import Stream, Take
from edge.protocols import IsometricProtocol, Task
from edge.samples import Samples
from edge.trial import Verdict

CHECK_S = 0.1
MARGIN_S = 0.3  # the other sources' batches may be nearly this far behind
# A tremor must not keep a subject from starting.
PATIENCE_S = 5.0


class _Buffer:
    def __init__(self, tap: Tap) -> None:
        self.tap, self.sensors = tap, tap.sensors
        self.runs: deque[Samples] = deque()

    def keep_last(self, seconds: float) -> None:
        runs = self.runs
        while len(runs) > 1 and runs[-1].time_s[-1] - runs[1].time_s[0] > seconds:
            runs.popleft()

    def between(self, from_s: float, to_s: float) -> Samples:
        if not self.runs:
            return Samples.none(1 + max(max(sensor.channels) for sensor in self.sensors.values()))
        return Samples.join(self.runs).between(from_s, to_s)


class EffortCapture:
    def __init__(self, protocol: IsometricProtocol, taps: Mapping[str, Tap]) -> None:
        self._protocol = protocol
        self._buffers = {name: _Buffer(tap) for name, tap in taps.items()}
        present = [s for tap in taps.values() for s in tap.sensors if s in protocol.sensors]
        self._finders = onset_sensors(protocol, present)
        self._essential = [name for name, tap in taps.items() if tap.sensors.keys() & self._finders]
        self.lead = self._essential[0]
        self._lead = self._buffers[self.lead]
        self._since_s: float | None = None
        self._checks = 0
        self._cue_s: float | None = None  # None while preparing
        self._unshown: int | None = None
        self._length_s = 0.0  # of a trial after its cue, in the lead's time

    def live(self) -> dict[str, list[float]]:
        return {
            name: sensor.convert(buffer.runs[-1].raw[-1:])[0].tolist()
            for buffer in self._buffers.values()
            if buffer.runs
            for name, sensor in buffer.sensors.items()
        }

    def add(self, source: str, samples: Samples) -> None:
        if source in self._buffers:
            self._buffers[source].runs.append(samples)
        if source == self.lead and self._cue_s is not None and self._unshown is not None:
            shown_s = samples.shown_s(self._unshown, self._cue_s)
            if shown_s is not None:
                self._cue_s, self._unshown = shown_s, None

    def prepare(self, task: Task, repeat: bool) -> None:
        self._since_s, self._checks, self._cue_s = None, 0, None

    def cue(self, number: int) -> None:
        self._cue_s, self._unshown = self._now_s(), number
        rate = self._lead.tap.clock.time_base().rate
        self._length_s = (self._protocol.effort_s + MARGIN_S) / rate

    def _now_s(self) -> float:
        return float(self._lead.runs[-1].time_s[-1])

    def poll(self) -> Captured | None:
        if not self._lead.runs:
            return None
        protocol, now_s = self._protocol, self._now_s()
        if self._cue_s is not None:
            return self._take() if now_s >= self._cue_s + self._length_s else None
        if self._since_s is None:
            self._since_s = now_s
        for buffer in self._buffers.values():
            buffer.keep_last((protocol.rest_s + 2 * MARGIN_S) * (1 + MAX_RATE_ERROR))
        waited_s = now_s - self._since_s - protocol.relax_s - protocol.rest_s
        if waited_s < self._checks * CHECK_S:
            return None
        self._checks = int(waited_s / CHECK_S) + 1
        return "ready" if waited_s >= PATIENCE_S or self._at_rest(now_s) else None

    def needs(self, source: str) -> bool:
        return source in self._essential

    def abort(self, verdict: Verdict) -> Take | None:
        take = None if self._cue_s is None else self._take(verdict)
        for buffer in self._buffers.values():
            buffer.runs.clear()
        self._since_s, self._checks, self._cue_s = None, 0, None
        return take

    def _at_rest(self, now_s: float) -> bool:
        raw = self._lead.between(now_s - self._protocol.rest_s, now_s).raw
        sensors = (s for name, s in self._lead.sensors.items() if name in self._finders)
        spread_n = sum(np.linalg.norm(s.convert(raw)[:, :3].std(axis=0)) for s in sensors)
        return bool(spread_n < self._protocol.onset_floor_n / 2)

    def _take(self, verdict: Verdict | None = None) -> Take:
        assert self._cue_s is not None
        cue_s = self._lead.tap.clock.time_base().monotonic_s(self._cue_s)
        end_s = cue_s + self._protocol.effort_s
        from_s, to_s = cue_s - self._protocol.rest_s - MARGIN_S, end_s + MARGIN_S
        streams = []
        for name, buffer in self._buffers.items():
            base = buffer.tap.clock.time_base()
            samples = buffer.between(base.device_s(from_s), base.device_s(to_s)).on(base)
            streams.append(Stream(name, buffer.sensors, samples, buffer.tap.calibration))
        return take_of(streams, verdict, cue_s=cue_s, end_s=end_s)
