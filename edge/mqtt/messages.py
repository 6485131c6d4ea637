"""Every topic and payload. docs/mqtt.md describes them for integrators."""

import hashlib
from datetime import datetime
from typing import Annotated, Literal

import msgspec

from edge.assessment.machine import Ending
from edge.protocols import Attempts
from edge.scoring.description import Probability
from edge.scoring.report import Report
from edge.sources.interface import Health, Phase
from edge.trial import Measurement, Name, Origin, Side

MAX_COMMAND_BYTES = 4096
MAX_RECORDING_BYTES = 2**28
MAX_RANGES = 2000

Utc = Annotated[datetime, msgspec.Meta(tz=True)]
Code = Annotated[str, msgspec.Meta(pattern=r"^[^\x00-\x1f\x7f]+$(?!\n)", max_length=64)]
StoreId = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}$(?!\n)")]
Number = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
Ranges = Annotated[list[tuple[Number, Number]], msgspec.Meta(max_length=MAX_RANGES)]


def topic(node: str, leaf: str) -> str:
    return f"rehabnode/v1/{node}/{leaf}"


def erasure_mark(subject: str) -> str:
    """What stands for an erased subject's code, which may be kept nowhere."""
    return hashlib.sha256(f"rehabnode erased {subject}".encode()).hexdigest()[:16]


class Command(msgspec.Struct, forbid_unknown_fields=True, kw_only=True, omit_defaults=True):
    id: Name
    expires_utc: Utc


class SensorCommand(Command, kw_only=True):
    sensor: Name | None = None  # by default, all


class AssessmentCommand(Command, kw_only=True):
    assessment: Name


class Start(AssessmentCommand, kw_only=True):
    subject: Code
    side: Side
    protocol: Name
    assistance_off: bool = False
    practice: bool = False
    attempts: Attempts | None = None
    prior: Probability | None = None
    visit: Code | None = None
    attended: bool = False  # then it pauses unless `attend` commands say that the cue is on show


class Resume(AssessmentCommand, kw_only=True):
    subject: Code  # who is at the platform now
    assistance_off: bool = False
    attended: bool = False


class Update(Command, kw_only=True):
    release: Annotated[int, msgspec.Meta(ge=1, le=2**53)] | None = None


COMMANDS: dict[str, type[Command]] = {
    "start": Start,
    "stop": AssessmentCommand,
    "pause": AssessmentCommand,
    "resume": Resume,
    "attend": AssessmentCommand,
    "skip": AssessmentCommand,
    "unable": AssessmentCommand,
    "repeat": AssessmentCommand,
    "resend": AssessmentCommand,
    "doctor": Command,
    "read": SensorCommand,
    "tare": SensorCommand,
    "home": Command,
    "update": Update,
}


class Finding(msgspec.Struct):
    check: str
    level: Literal["ok", "warn", "fail"]
    text: str
    code: str | None = None
    advice: str | None = None


class Reading(msgspec.Struct):
    """A sensor's last second. `noise` and `sway` are of its force in N, or its position in m."""

    counts: list[float]
    fault: str | None
    values: list[float] | None = None
    noise: float | None = None
    sway: float | None = None
    slip_m: float | None = None  # at homing: how far from home the node had thought the hand


class Reply(msgspec.Struct):
    id: str | None
    ok: bool
    error: str | None = None
    findings: list[Finding] | msgspec.UnsetType = msgspec.UNSET
    readings: dict[str, Reading] | msgspec.UnsetType = msgspec.UNSET


class Versions(msgspec.Struct):
    software: str
    features: dict[str, int]
    model: str | None
    calibration: dict[str, str]


class Progress(msgspec.Struct):
    assessment: str
    step: int
    steps: int
    paused: bool = False


class Resumable(msgspec.Struct):
    """An assessment that a crash or power cut interrupted."""

    assessment: str
    protocol: str
    trials: int


class UpdateStatus(msgspec.Struct):
    """Of the last update. It outlasts restarts."""

    state: Literal[
        "idle", "fetching", "refused", "up_to_date", "staged", "trial", "committed", "rolled_back"
    ]
    running: dict[str, int]  # each slot's release
    request: str | None = None  # the id of the command that asked for it
    releases: list[int] = []
    reason: str | None = None


class Status(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The will and the last status of a clean stop hold only `node` and `state`."""

    node: str
    state: Literal["idle", "assessing", "stopped", "lost"]
    rig: str | None = None
    protocols: list[str] | None = None
    # Those that it has the sensors for, each with its feature set.
    usable_protocols: dict[str, str] | None = None
    versions: Versions | None = None
    progress: Progress | None = None
    sources: dict[str, Health] | None = None
    problems: list[str] | None = None
    resumable: Resumable | None = None
    update: UpdateStatus | None = None
    store: StoreId | None = None
    backlog: int | None = None  # results that the broker has not taken
    erasures: Number | None = None  # how many of the archive's it has carried out
    unarchived: int | None = None  # results that the recorder does not hold whole
    disk_free_bytes: int | None = None
    temperature_c: float | None = None
    clock_synchronised: bool | None = None


class Live(msgspec.Struct):
    assessment: str
    step: int
    steps: int
    phase: Phase
    task: str
    attempt: int
    prompt: str
    place_m: tuple[float, float] | None
    signals: dict[str, list[float]]
    side: Side = "right"
    cue: int = 0  # changes with each new cue
    task_index: int = 0


class TrialNews(msgspec.Struct):
    assessment: str
    number: int
    origin: Origin
    practice: bool
    trial: Measurement


class Result(Report, kw_only=True):
    id: str
    store: StoreId
    sequence: Number
    node: str
    assessment: str
    subject: str
    visit: str | None
    side: Side
    rig: str
    protocol: str
    origin: Origin
    practice: bool
    ending: Ending
    started_utc: Utc
    ended_utc: Utc
    clock_synchronised: bool
    versions: Versions


class Receipt(msgspec.Struct, omit_defaults=True):
    """All that the recorder holds now of one store. It may be less than it once held."""

    store: StoreId
    results: Ranges
    whole: Ranges  # with all of their recordings
    partial: dict[int, list[int]] = {}  # the trials that are held of some others
    models: list[str] = []
    # Only for a node whose `status` shows that it has erasures to catch up on.
    erased_subjects: list[str] = []  # their marks
    erased_results: list[tuple[Number, Number]] = []

    def __post_init__(self) -> None:
        for ranges in (self.results, self.whole, self.erased_results):
            ends = [end for pair in ranges for end in pair]
            if ends != sorted(ends):
                raise ValueError("ranges must rise")


class Chunk(msgspec.Struct):
    """A piece of a trial's recording. With `number` 0 it is of a result too large to send whole,
    and with `sequence` 0, of the node's model."""

    store: StoreId
    sequence: Number
    number: Number
    size: Annotated[int, msgspec.Meta(ge=1, le=MAX_RECORDING_BYTES)]
    offset: Number
    data: bytes


PAYLOADS: dict[str, type[msgspec.Struct]] = {
    "status": Status,
    "reply": Reply,
    "live": Live,
    "trial": TrialNews,
    "result": Result,
    "backfill": Result,
    "recording": Chunk,
    "receipt": Receipt,
}
