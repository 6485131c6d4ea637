"""Measures the files of an assessment, for `analyse` and `train`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from edge.errors import InputError, naming
from edge.features import measure
from edge.files.cohort import Listed
from edge.files.columns import ColumnMap, load_map
from edge.files.disk import StrPath
from edge.files.trials import read_trial
from edge.protocols import Protocol, load_protocol
from edge.trial import FILES_RIG, Measurement, Origin, Side

T = TypeVar("T")


@dataclass(frozen=True)
class FileOptions:
    """What plain files cannot say themselves. A recording that says otherwise is refused."""

    protocol: Protocol | None = None
    rig: str | None = None
    column_map: ColumnMap | None = None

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


def _measure(listed: Listed, side: Side | None, options: FileOptions) -> MeasuredFile:
    file = read_trial(listed.path, options.column_map)
    with naming(listed.path):
        rig = _agreed("rig", file.rig, options.rig) or FILES_RIG
        side = _agreed("side", file.trial.side, side)
        _agreed(
            "the tasks",
            file.protocol and ", ".join(task.name for task in file.protocol.tasks),
            options.protocol and ", ".join(task.name for task in options.protocol.tasks),
        )
    protocol = options.protocol or file.protocol or load_protocol("free")
    task, attempt = listed.task or file.trial.task, listed.attempt or file.trial.attempt
    trial = replace(file.trial, side=side, task=task, attempt=attempt)
    return MeasuredFile(measure(trial, protocol), Setting(rig, protocol), side, file.origin)


def measure_file(listed: Listed, side: Side | None, options: FileOptions) -> MeasuredFile:
    """A file that cannot be read gives an invalid trial, so that it does not stop the others."""
    try:
        measured = _measure(listed, side, options)
    except InputError as error:
        cause = str(error).removeprefix(f"{listed.path}: ")
        measured = MeasuredFile(Measurement.refused("fault", f"unreadable: {cause}"))
        measured.measurement.task, measured.measurement.attempt = listed.task, listed.attempt
    measured.measurement.file = str(listed.path)
    return measured


def common_setting(files: Sequence[MeasuredFile]) -> Setting | None:
    """The setting that all readable files share. Raises where they share none."""
    read = [(file.setting, file.measurement.file) for file in files if file.setting]
    for setting, path in read:
        if not setting.matches(read[0][0]):
            raise InputError(
                f"the files were not measured alike: {read[0][1]} has {read[0][0]}, "
                f"and {path} has {setting}"
            )
    return read[0][0] if read else None
