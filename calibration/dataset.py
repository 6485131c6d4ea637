"""A cohort as a table of features, with who was left out of it and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.errors import InputError, naming
from edge.features import reach
from edge.features.from_files import FileOptions, Setting, common_setting, measure_file
from edge.files.cohort import Visit, read_cohort
from edge.scoring.inputs import Withheld
from edge.scoring.rules import check_ability, count_trials
from edge.trial import Floats

MIN_SUBJECTS = 5


@dataclass
class Dataset:
    visits: list[Visit]
    values: Floats  # a row for each visit
    setting: Setting
    synthetic: bool
    min_valid_trials: int
    left_out: dict[str, str]

    @property
    def is_control(self) -> np.ndarray:
        return np.array([visit.group == "control" for visit in self.visits])


def _check_groups(visits: Sequence[Visit]) -> None:
    for group in ("control", "stroke"):
        count = len({visit.subject for visit in visits if visit.group == group})
        if count < MIN_SUBJECTS:
            raise InputError(f"{count} usable {group} subjects; training needs {MIN_SUBJECTS}")


def load_dataset(path: Path, names: Sequence[str], options: FileOptions) -> Dataset:
    """Takes each subject's first visit, and a patient's affected arm."""
    first: dict[str, Visit] = {}
    for visit in sorted(read_cohort(path), key=lambda visit: (visit.day or 0, visit.line)):
        if visit.group is None:
            raise InputError(f"{path}: line {visit.line} has no `group`")
        if (
            visit.group == "control"
            or None in (visit.side, visit.affected_side)
            or (visit.side == visit.affected_side)
        ):
            first.setdefault(visit.subject, visit)
    with naming(path):
        _check_groups(list(first.values()))
        files = {
            s: [measure_file(file, v.side, options) for file in v.trials] for s, v in first.items()
        }
        every_file = [file for measured in files.values() for file in measured]
        setting = common_setting(every_file)
        if setting is None:
            raise InputError("none of the trial files can be read")
        visits, rows, valid_counts, left_out = [], [], [], {}
        for subject, visit in first.items():
            trials = [file.measurement for file in files[subject]]
            counts = count_trials(trials)
            features = reach.combine([trial for trial in trials if trial.valid], names)
            try:
                check_ability(counts, setting.protocol)
                if None in features.values():
                    raise Withheld("a feature is missing")
            except Withheld as why:
                left_out[visit.label()] = str(why)
                continue
            visits.append(visit)
            rows.append(list(features.values()))
            valid_counts.append(counts.valid)
        _check_groups(visits)
    synthetic = any(v.synthetic for v in visits) or any(f.origin == "emulated" for f in every_file)
    needed = min(getattr(setting.protocol, "min_valid_trials", 1), *valid_counts)
    return Dataset(visits, np.array(rows), setting, synthetic, needed, left_out)
