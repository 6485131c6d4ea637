"""Protocols: what a subject is asked to do, and how it is measured. The built-in ones are YAML."""

from collections import Counter
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar

import msgspec

from edge.errors import InputError
from edge.trial import SENSORS, Metres, Name, SensorName

Seconds = Annotated[float, msgspec.Meta(ge=0.5, le=120)]
Attempts = Annotated[int, msgspec.Meta(ge=1, le=200)]
Limb = Annotated[float, msgspec.Meta(ge=0.05, le=1)]
Sensors = Annotated[tuple[SensorName, ...], msgspec.Meta(min_length=1)]
Place = tuple[Metres, Metres]

_FOLDER = Path(__file__).parent


class Task(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: Name
    prompt: str = ""
    start_m: Place | None = None
    target_m: Place | None = None
    # The first try starts wherever the last trial left the hand; only a repeat needs `start_m`.
    in_place: bool = False
    attempts: Attempts | None = None  # if fewer than the protocol's
    cue: Annotated[int, msgspec.Meta(ge=0, le=255)] | None = (
        None  # for a display; by default its place
    )


class Arm(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The subject's arm, for joint angles. The lengths default to the paper's median man."""

    shoulder_m: Place  # the right one; x is mirrored for a left arm
    upper_arm_m: Limb = 0.282
    forearm_m: Limb = 0.360  # to the centre of the handle


class _Protocol(
    msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True, tag_field="feature_set"
):
    feature_set: ClassVar[str]
    # The fields that a model depends on. How often tasks are done, and the prompts, may differ.
    measured_by: ClassVar[tuple[str, ...]]

    name: Name
    tasks: Annotated[tuple[Task, ...], msgspec.Meta(min_length=1, max_length=100)]
    attempts: Attempts
    max_unable_fraction: Annotated[float, msgspec.Meta(ge=0, le=0.5)] = 0.25
    max_repeats: Annotated[int, msgspec.Meta(ge=0, le=10)] = 2

    def __post_init__(self) -> None:
        name, count = Counter(task.name for task in self.tasks).most_common(1)[0]
        if count > 1:
            raise ValueError(f"`tasks` has two named {name}")

    def cue_numbers(self) -> dict[str, int]:
        """By task: the number that a device's display knows it by."""
        return {task.name: i if task.cue is None else task.cue for i, task in enumerate(self.tasks)}

    def measurement_settings(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in self.measured_by}
        if "tasks" in settings:
            settings["tasks"] = [(task.name, task.start_m, task.target_m) for task in self.tasks]
        return msgspec.json.decode(msgspec.json.encode(settings))  # as a model stores them


class ReachProtocol(_Protocol, frozen=True, kw_only=True, tag="reach"):
    feature_set: ClassVar[str] = "reach"
    measured_by = ("tasks", "timeout_s", "settle_s", "target_radius_m", "filter_hz", "arm")

    min_valid_trials: Annotated[int, msgspec.Meta(ge=1)]
    timeout_s: Seconds
    ready_timeout_s: Seconds = 30.0
    settle_s: Seconds = 1.0
    target_radius_m: Annotated[float, msgspec.Meta(ge=0.005, le=0.1)] = 0.015
    filter_hz: Annotated[float, msgspec.Meta(ge=1, le=10)] = 10.0
    arm: Arm | None = None


class IsometricProtocol(_Protocol, frozen=True, kw_only=True, tag="isometric"):
    """A model checks its own tasks, sensors and onset sensors, so the others may be dropped."""

    feature_set: ClassVar[str] = "isometric"
    measured_by = ("rest_s", "effort_s", "onset_floor_n")

    sensors: Sensors = SENSORS  # those of them that the rig has
    onset_sensors: Sensors | None = None
    onset_floor_n: Annotated[float, msgspec.Meta(ge=0.01, le=100)] = 0.5
    relax_s: Seconds = 2.0
    rest_s: Seconds = 1.0
    effort_s: Annotated[float, msgspec.Meta(ge=2.5, le=120)] = 5.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not set(self.onset_sensors or ()) <= set(self.sensors):
            raise ValueError("`onset_sensors` must be among `sensors`")


Protocol = ReachProtocol | IsometricProtocol


@cache
def built_in_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


def _read(path: Path) -> Protocol:
    from edge.files.settings import load_settings  # YAML is slow to import

    protocol: Protocol = load_settings(path, Protocol)
    return protocol


@cache
def _built_in(name: str) -> Protocol:
    return _read(_FOLDER / f"{name}.yaml")


def load_protocol(name_or_path: str | Path) -> Protocol:
    if name_or_path in built_in_names():
        return _built_in(name_or_path)
    if not Path(name_or_path).exists():
        raise InputError(
            f"protocol {name_or_path} is neither a file nor one of {', '.join(built_in_names())}"
        )
    return _read(Path(name_or_path))
