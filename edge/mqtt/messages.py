"""Every topic and payload. docs/mqtt.md describes them for integrators."""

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

Utc = Annotated[datetime, msgspec.Meta(tz=True)]
Code = Annotated[str, msgspec.Meta(pattern=r"^[^\x00-\x1f\x7f]+$(?!\n)", max_length=64)]


def topic(node: str, leaf: str) -> str:
    return f"rehabnode/v1/{node}/{leaf}"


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


COMMANDS: dict[str, type[Command]] = {
    "start": Start,
    "stop": AssessmentCommand,
    "resend": AssessmentCommand,
    "doctor": Command,
    "read": SensorCommand,
    "tare": SensorCommand,
    "home": Command,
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


class Status(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The will and the last status of a clean stop hold only `node` and `state`."""

    node: str
    state: Literal["idle", "assessing", "stopped", "lost"]
    rig: str | None = None
    protocols: list[str] | None = None
    versions: Versions | None = None
    progress: Progress | None = None
    sources: dict[str, Health] | None = None
    problems: list[str] | None = None
    backlog: int | None = None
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
    store: str
    sequence: int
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
