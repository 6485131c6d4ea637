"""What an assessment needs of the code that cuts live samples into trials."""

import typing
from typing import Any, Literal, NamedTuple

from edge.clock import ClockFit
from edge.files.recording import Stream, Take
from edge.protocols import Place, Task
from edge.samples import EMULATED, SENSOR_FAULT, Samples
from edge.sensors import Sensor
from edge.trial import Verdict

Captured = Literal["ready", "needless"] | Take


class Tap(NamedTuple):
    """What a capture knows of a source."""

    sensors: dict[str, Sensor]
    clock: ClockFit
    calibration: str | None = None


class Capture(typing.Protocol):
    lead: str  # the source by which trials are cut

    def add(self, source: str, samples: Samples) -> None: ...

    def prepare(self, task: Task, repeat: bool) -> Place | None:
        """Starts waiting for the subject to rest. Returns where the hand must be, if anywhere."""

    def cue(self, number: int) -> None:
        """The cue counts from now, or from when the device says that it shows this number."""

    def poll(self) -> Captured | None: ...

    def needs(self, source: str) -> bool:
        """Whether no trial can be cut without it."""

    def abort(self, verdict: Verdict) -> Take | None:
        """Ends the trial, if one has been cued, and forgets all samples."""

    def live(self) -> dict[str, list[float]]:
        """Each sensor's latest sample, in SI units."""


def take_of(streams: list[Stream], verdict: Verdict | None, **fields: Any) -> Take:
    def flagged(bit: int) -> bool:
        return any((stream.samples.flags & bit).any() for stream in streams)

    if flagged(SENSOR_FAULT) and not (verdict and verdict.outcome == "fault"):
        verdict = Verdict("fault", "sensor_fault: the device reported a fault")
    origin: Literal["emulated", "device"] = "emulated" if flagged(EMULATED) else "device"
    return Take(streams=streams, origin=origin, verdict=verdict, **fields)
