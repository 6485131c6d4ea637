"""A trial in SI units, and what measuring it gives. Files and sensors both end up here."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Side = Literal["left", "right"]
Origin = Literal["device", "replay", "emulated"]

# "incomplete" moved but missed the target, and counts. "partial" lacks some features, and counts
# for the others. "unable" is a finding about the person.
# "fault" and "assisted" say nothing about the person, and a node repeats them.
Outcome = Literal["completed", "incomplete", "partial", "unable", "fault", "assisted"]
SPOILED: tuple[Outcome, ...] = ("fault", "assisted")

# Safe as a topic level, a file name and a part of a feature's name.
Name = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$(?!\n)", max_length=64)]
Metres = Annotated[float, msgspec.Meta(ge=-5, le=5)]

HAND = "hand"
SensorName = Literal["thumb", "index", "middle", "arm", "trunk", "seat", "foot", "toe"]
SENSORS: tuple[SensorName, ...] = get_args(SensorName)
FINGERS = SENSORS[:3]
AXES = ("fx", "fy", "fz", "tx", "ty", "tz")
FILES_RIG = "files"


class Signal(NamedTuple):
    """One sensor's samples, a row each. NaN marks a hole."""

    time_s: Floats
    values: Floats


class Verdict(msgspec.Struct, frozen=True):
    """An outcome that was known before measuring, such as an unplugged cable."""

    outcome: Outcome
    problem: str


@dataclass(frozen=True, slots=True)
class Trial:
    signals: dict[str, Signal]
    target_m: tuple[float, ...] | None = None
    cue_s: float | None = None
    side: Side | None = None
    task: str | None = None
    attempt: int | None = None
    notes: tuple[str, ...] = ()
    verdict: Verdict | None = None
    # Of an effort: whether it starts at rest, where it ends if before its samples do, and what
    # each sensor's raw counts showed to be wrong with its axes.
    rests: bool = True
    end_s: float | None = None
    channel_faults: dict[str, dict[str, str]] = field(default_factory=dict)


class Measurement(msgspec.Struct, omit_defaults=True):
    """A trial's features. Each problem reads `code: explanation`."""

    valid: bool
    outcome: Outcome
    problems: list[str]
    notes: list[str]
    features: dict[str, float | None]
    missing: dict[str, str]
    task: str | None = None
    attempt: int | None = None
    file: str | None = None
    onset_s: float | None = None
    end_s: float | None = None
    onset_sensors: list[str] | None = None  # those that were sound

    @classmethod
    def refused(cls, outcome: Outcome, problem: str) -> "Measurement":
        return cls(False, outcome, [problem], [], {}, {})
