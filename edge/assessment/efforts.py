"""Keeps the recent samples of an isometric platform's sources, and cuts them into efforts.

The first source that has an onset sensor leads: the rest, the cue and the end are in its time. The
others are shifted onto that time when a trial is cut. Delivery only ever delays a batch, so the
least delayed batch of each source shows how their clocks stand. Doing this anew for every trial
follows their drift.
"""

from collections.abc import Mapping

import msgspec
import numpy as np

from edge.assessment.capture import Captured, take_of
from edge.features.isometric import onset_sensors
from edge.files.recording import Stream, Take
from edge.protocols import IsometricProtocol, Task
from edge.sensors import Sensor
from edge.sources.samples import Samples
from edge.trial import Floats, Verdict

CHECK_S = 0.1
MARGIN_S = 0.25
# A tremor must not keep a subject from starting.
PATIENCE_S = 5.0


def clock_shift_s(lead: Floats, other: Floats) -> float:
    """What to add to the other's times. Rows are (arrival, time of the batch's last sample)."""
    _, of_lead, of_other = np.intersect1d(lead[:, 0], other[:, 0], return_indices=True)
    if len(of_lead) >= 2:
        lead, other = lead[of_lead], other[of_other]
    arrival_s, sample_s = (lead - lead[0]).T
    # An emulator may run faster than real time.
    speed = np.polyfit(arrival_s, sample_s, 1)[0] if len(lead) > 1 else 1.0
    least_s = [((rows[:, 0] - lead[0, 0]) * speed - rows[:, 1]).min() for rows in (lead, other)]
    return float(least_s[1] - least_s[0])


class _Buffer:
    def __init__(self, sensors: Mapping[str, Sensor]) -> None:
        self.sensors = dict(sensors)
        self.runs: list[tuple[float, Samples]] = []  # each with its arrival

    def marks(self) -> Floats:
        return np.array([(arrival_s, run.time_s[-1]) for arrival_s, run in self.runs])

    def between(self, from_s: float, to_s: float) -> Samples:
        first = sum(run.time_s[-1] < from_s for _, run in self.runs)
        return Samples.join([run for _, run in self.runs[max(first - 1, 0) :]]).between(
            from_s, to_s
        )


class EffortCapture:
    def __init__(self, protocol: IsometricProtocol, sources: Mapping[str, Mapping[str, Sensor]]):
        self._protocol = protocol
        self._buffers = {name: _Buffer(sensors) for name, sensors in sources.items()}
        present = [s for sensors in sources.values() for s in sensors if s in protocol.sensors]
        self._finders = onset_sensors(protocol, present)
        self._essential = [name for name in sources if sources[name].keys() & self._finders]
        self._lead = self._buffers[self._essential[0]]
        self._since_s: float | None = None
        self._checks = 0
        self._cue_s: float | None = None  # None while preparing
        self._unshown: int | None = None

    def live(self) -> dict[str, list[float]]:
        return {
            name: sensor.convert(buffer.runs[-1][1].raw[-1:])[0].tolist()
            for buffer in self._buffers.values()
            if buffer.runs
            for name, sensor in buffer.sensors.items()
        }

    def add(self, source: str, samples: Samples, monotonic_s: float) -> None:
        if source in self._buffers:
            self._buffers[source].runs.append((monotonic_s, samples))
        if source == self._essential[0] and self._cue_s is not None and self._unshown is not None:
            shown_s = samples.shown_s(self._unshown, self._cue_s)
            if shown_s is not None:
                self._cue_s, self._unshown = shown_s, None

    def prepare(self, task: Task, repeat: bool) -> None:
        self._since_s, self._checks, self._cue_s = None, 0, None

    def cue(self, number: int) -> None:
        self._cue_s, self._unshown = self._now_s(), number

    def _now_s(self) -> float:
        return float(self._lead.runs[-1][1].time_s[-1])

    def poll(self) -> Captured | None:
        if not self._lead.runs:
            return None
        protocol, now_s = self._protocol, self._now_s()
        if self._cue_s is not None:
            return self._take() if now_s >= self._cue_s + protocol.effort_s + MARGIN_S else None
        if self._since_s is None:
            self._since_s = now_s
        self._forget_before(now_s - protocol.rest_s - MARGIN_S)
        waited_s = now_s - self._since_s - protocol.relax_s - protocol.rest_s
        if waited_s < self._checks * CHECK_S:
            return None
        self._checks = int(waited_s / CHECK_S) + 1
        return "ready" if waited_s >= PATIENCE_S or self._at_rest(now_s) else None

    def source_lost(self, source: str, problem: str) -> Take | None:
        """Only the onset sensors stop a trial. Without others, it just lacks their features."""
        if source not in self._essential:
            return None
        take = None
        if self._cue_s is not None:
            take = self._take(Verdict("fault", f"source_lost: {problem}"))
        for buffer in self._buffers.values():
            buffer.runs.clear()
        self._since_s, self._checks, self._cue_s = None, 0, None
        return take

    def _at_rest(self, now_s: float) -> bool:
        raw = self._lead.between(now_s - self._protocol.rest_s, now_s).raw
        sensors = (s for name, s in self._lead.sensors.items() if name in self._finders)
        spread_n = sum(np.linalg.norm(s.convert(raw)[:, :3].std(axis=0)) for s in sensors)
        return bool(spread_n < self._protocol.onset_floor_n / 2)

    def _forget_before(self, time_s: float) -> None:
        kept = next(i for i, (_, run) in enumerate(self._lead.runs) if run.time_s[-1] >= time_s)
        arrival_s = self._lead.runs[max(kept - 1, 0)][0]
        for buffer in self._buffers.values():
            buffer.runs = [pair for pair in buffer.runs if pair[0] >= arrival_s]

    def _take(self, verdict: Verdict | None = None) -> Take:
        assert self._cue_s is not None
        end_s = self._cue_s + self._protocol.effort_s
        from_s, to_s = self._cue_s - self._protocol.rest_s - MARGIN_S, end_s + MARGIN_S
        streams = []
        for name, buffer in self._buffers.items():
            if not buffer.runs:
                width = 1 + max(max(sensor.channels) for sensor in buffer.sensors.values())
                streams.append(Stream(name, buffer.sensors, Samples.none(width)))
                continue
            shift_s = clock_shift_s(self._lead.marks(), buffer.marks())
            samples = buffer.between(from_s - shift_s, to_s - shift_s)
            shifted = msgspec.structs.replace(samples, time_s=samples.time_s + shift_s)
            streams.append(Stream(name, buffer.sensors, shifted))
        return take_of(streams, verdict, cue_s=self._cue_s, end_s=end_s)
