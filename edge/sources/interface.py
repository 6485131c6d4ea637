"""What the node needs of a source."""

import typing
from collections.abc import Mapping
from typing import Literal, NamedTuple

import msgspec

from edge.files.recording import Take
from edge.sensors import Sensor
from edge.sources.samples import Samples
from edge.trial import Origin, Side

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


class Health(msgspec.Struct):
    problem: str | None = None
    samples: int = 0
    lost_samples: int = 0
    skipped_bytes: int = 0


class Source(typing.Protocol):
    name: str

    @property
    def sensors(self) -> Mapping[str, Sensor]: ...

    @property
    def origin(self) -> Origin: ...

    @property
    def health(self) -> Health: ...

    def read(self, monotonic_s: float) -> Samples | Played | None:
        """All that has come since the last call, without waiting. Never raises for a device's
        fault: `health` reports that.

        Only the acquisition thread calls this and `close`.
        """

    def show(self, cue: Cue) -> None:
        """Passes the cue on, where the device has a display. Called from the main loop."""

    def close(self) -> None: ...
