"""What the node needs of a source."""

import typing
from typing import Literal, NamedTuple

import msgspec

from edge.files.recording import Take
from edge.samples import Samples
from edge.sources.wiring import Scale
from edge.trial import Side

Phase = Literal["idle", "ready", "go"]


class Cue(NamedTuple):
    """What the subject should do now. `number` tells a new cue from a repeated message."""

    number: int
    phase: Phase
    assessment: int = 0  # counts up from the node's start
    side: Side = "right"
    step: int = 0
    task_index: int = 0
    place_m: tuple[float, float] | None = None


class Played(NamedTuple):
    """A whole trial, in answer to the cue with this number."""

    cue: int
    take: Take


class Batch(NamedTuple):
    samples: Samples
    broken: bool  # the device restarted or was away, so its counts and clock may not follow on
    mark: tuple[float, float]  # of the least delayed sample: its time, and its arrival
    scale: Scale


class Health(msgspec.Struct):
    """`problem` stops all trials, and `faults` spoil some. Each reads `code: explanation`."""

    problem: str | None = None
    samples: int = 0
    lost_samples: int = 0
    skipped_bytes: int = 0
    faults: list[str] = []
    rate_hz: float | None = None
    interruptions: int = 0
    last_interruption: str | None = None
    firmware: str | None = None


class Source(typing.Protocol):
    name: str
    period_s: float  # how often it must be read

    def read(self, monotonic_s: float) -> Batch | Played | None:
        """All that has come since the last call, without waiting. Never raises for a device's
        fault.

        Only the acquisition thread calls this and `close`.
        """

    def show(self, cue: Cue) -> None:
        """Passes the cue on, where the device has a display. Called from the main loop."""

    def close(self) -> None: ...
