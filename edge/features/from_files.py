"""Measures the files of one assessment, for `analyse` and `train`."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from edge.errors import InputError, naming
from edge.features import measure
from edge.files.columns import ColumnMap, load_map
from edge.files.disk import StrPath
from edge.files.trials import TrialFile, read_trial
from edge.files.visits import Listed
from edge.protocols import IsometricProtocol, Protocol, ReachProtocol, load_protocol
from edge.trial import FILES_RIG, HAND, Measurement, Origin, Side

T = TypeVar("T")


@dataclass(frozen=True)
class FileOptions:
    """What plain files cannot say themselves. A recording that says otherwise is refused."""

    protocol: Protocol | None = None
    rig: str | None = None
    column_map: ColumnMap | None = None
    wanted: frozenset[str] | None = None

    @classmethod
    def load(
        cls, protocol: StrPath | None, rig: str | None, column_map: StrPath | None
    ) -> "FileOptions":
        return cls(
            load_protocol(os.fspath(protocol)) if protocol else None,
            rig,
            load_map(Path(column_map)) if column_map else None,
        )


class Setting(NamedTuple):
    """The conditions that features were measured under."""

    rig: str
    protocol: Protocol

    def matches(self, other: "Setting") -> bool:
        return self == other or (
            self.rig == other.rig
            and self.protocol.measurement_settings() == other.protocol.measurement_settings()
        )

    def __str__(self) -> str:
        return f"rig {self.rig} and protocol {self.protocol.name}"


class MeasuredFile(NamedTuple):
    measurement: Measurement
    setting: Setting | None = None  # None where the file could not be read
    side: Side | None = None
    origin: Origin | None = None


def _agreed(what: str, recorded: T | None, asked: T | None) -> T | None:
    if recorded is not None and asked is not None and recorded != asked:
        raise InputError(f"it was recorded with {what} {recorded}, not {asked}")
    return asked if recorded is None else recorded


def protocol_for(file: TrialFile, asked: Protocol | None) -> Protocol:
    if asked and file.protocol and isinstance(file.protocol, ReachProtocol):
        _agreed("the tasks", *(", ".join(t.name for t in p.tasks) for p in (file.protocol, asked)))
    return asked or file.protocol or load_protocol("free" if HAND in file.trial.signals else "adl")


def step_in_name(path: Path, protocol: Protocol) -> tuple[str | None, int | None]:
    """An effort's features are named after its step, which `P01_glass-2.csv` gives."""
    if isinstance(protocol, IsometricProtocol):
        for task in protocol.tasks:
            if found := re.search(rf"(?<![a-z]){task.name}[-_. ]?(\d{{1,3}})$", path.stem, re.I):
                return task.name, int(found[1])
    return None, None


def _measure(listed: Listed, side: Side | None, options: FileOptions) -> MeasuredFile:
    file = read_trial(listed.path, options.column_map)
    with naming(listed.path):
        rig = _agreed("rig", file.rig, options.rig) or FILES_RIG
        side = _agreed("side", file.trial.side, side)
        protocol = protocol_for(file, options.protocol)
    task, attempt = listed.task or file.trial.task, listed.attempt or file.trial.attempt
    if task is None:
        task, attempt = step_in_name(listed.path, protocol)
    elif task not in (names := protocol.cue_numbers()):
        task = next((name for name in names if name.casefold() == task.casefold()), task)
    trial = replace(file.trial, side=side, task=task, attempt=attempt or listed.attempt)
    measurement = measure(trial, protocol, options.wanted)
    origin = file.take.origin if file.take else None
    return MeasuredFile(measurement, Setting(rig, protocol), side, origin)


def _measure_file(listed: Listed, side: Side | None, options: FileOptions) -> MeasuredFile:
    """A file that cannot be read gives an invalid trial, so that it does not stop the others."""
    try:
        measured = _measure(listed, side, options)
    except InputError as error:
        cause = str(error).removeprefix(f"{listed.path}: ")
        measured = MeasuredFile(Measurement.refused("fault", f"unreadable: {cause}"))
        measured.measurement.task, measured.measurement.attempt = listed.task, listed.attempt
    measured.measurement.file = str(listed.path)
    return measured


def _number_attempts(files: list[MeasuredFile]) -> list[MeasuredFile]:
    """Where a cohort names tasks but no attempts, they count in the order of its rows."""
    made: Counter[str] = Counter()
    if not any(file.measurement.attempt for file in files):
        for trial in (file.measurement for file in files):
            if trial.task:
                made[trial.task] += 1
                trial.attempt = made[trial.task]
    return files


def measure_files(
    files: Sequence[Listed], side: Side | None, options: FileOptions
) -> list[MeasuredFile]:
    return _number_attempts([_measure_file(file, side, options) for file in files])


def common_setting(named: Iterable[tuple[Setting | None, object]]) -> Setting | None:
    """The setting that all share, of those that have one. Raises where they share none."""
    read = [(setting, name) for setting, name in named if setting]
    for setting, name in read:
        if not setting.matches(read[0][0]):
            raise InputError(
                f"the files were not measured alike: {read[0][1]} has {read[0][0]}, "
                f"and {name} has {setting}"
            )
    return read[0][0] if read else None
