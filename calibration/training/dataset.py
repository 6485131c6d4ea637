"""A cohort as a table of features, checked before any long work, with who was left out and why."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from calibration.learning.selection import MAX_MISSING
from edge.errors import InputError
from edge.features.from_files import Setting
from edge.files.visits import Visit
from edge.kernels.generation import PARAMETERS
from edge.trial import Floats

MIN_SUBJECTS = 5
MAX_VISITS = 2000


def in_order(visit: Visit) -> tuple[object, ...]:
    """By subject, then by day, then by a label such as `T2` or `2026-03-01`, then by row."""
    telling = re.fullmatch(r"[A-Za-z _]*(\d{1,4})|(\d{4})-(\d\d)-(\d\d)", visit.visit or "")
    counted = [int(number) for number in telling.groups() if number] if telling else []
    day = np.inf if visit.day is None else visit.day
    return visit.subject, day, counted, visit.line


def trains_on(visit: Visit) -> bool:
    """Patients train a model with their affected arm only."""
    return (
        visit.group == "control"
        or visit.affected_side is None
        or visit.side in (None, visit.affected_side)
    )


def check_visits(visits: Sequence[Visit]) -> None:
    if len(visits) > MAX_VISITS:
        raise InputError(f"there are {len(visits)} assessments; the limit is {MAX_VISITS}")
    first: dict[str, Visit] = {}
    for visit in visits:
        if visit.group is None:
            raise InputError(f"line {visit.line} has no `group`; give control or stroke")
        if (other := first.setdefault(visit.subject, visit)).group != visit.group:
            raise InputError(
                f"subject {visit.subject} is in both groups, on lines {other.line} and {visit.line}"
            )
    counts = Counter(visit.group for visit in first.values())
    for group in ("control", "stroke"):
        if counts[group] < MIN_SUBJECTS:
            problem = "too few subjects" if counts[group] else "one class only"
            raise InputError(
                f"{problem}: {counts[group]} usable {group} subjects, and training needs "
                f"{MIN_SUBJECTS} in each group"
            )


@dataclass
class Dataset:
    visits: list[Visit]
    names: list[str]
    values: Floats  # a row for each visit, with NaN where missing
    setting: Setting | None  # None where the features are not ours
    synthetic: bool = False
    min_valid_trials: int = 1
    onset_sensors: tuple[str, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)
    dropped: dict[str, list[str]] = field(default_factory=dict)  # features, by reason
    reaches: list[Floats] | None = None  # each visit's, a row each, with all reach features

    # The generative model's ten, for each visit. They are kept even if dropped as features.
    parameters: Floats = field(init=False)

    def __post_init__(self) -> None:
        self.parameters = np.full((len(self.visits), len(PARAMETERS)), np.nan)
        for column, name in enumerate(PARAMETERS if self.has_reaches else ()):
            if name in self.names:
                self.parameters[:, column] = self.values[:, self.names.index(name)]

    @property
    def has_reaches(self) -> bool:
        return self.setting is not None and self.setting.protocol.feature_set == "reach"

    @cached_property
    def is_control(self) -> np.ndarray:
        return np.array([visit.group == "control" for visit in self.visits])

    @cached_property
    def subject(self) -> np.ndarray:
        return np.unique([visit.subject for visit in self.visits], return_inverse=True)[1]

    @cached_property
    def days(self) -> Floats:
        return np.array([visit.day for visit in self.visits], float)

    def clinical_names(self) -> list[str]:
        return list(dict.fromkeys(name for visit in self.visits for name in visit.clinical))

    def scores(self, name: str) -> Floats:
        return np.array([visit.clinical.get(name, np.nan) for visit in self.visits])

    def drop(self, why: str, columns: np.ndarray) -> None:
        """`columns` is a mask."""
        if columns.any():
            names = np.array(self.names, object)
            self.dropped.setdefault(why, []).extend(names[columns])
            self.names, self.values = names[~columns].tolist(), self.values[:, ~columns]

    def tidy(self) -> None:
        """Puts the visits in order, and drops the rows and features that cannot be used."""
        empty = np.isnan(self.values).all(axis=1)
        kept = []
        for row, visit in enumerate(self.visits):
            if not trains_on(visit):
                self.left_out[visit.label()] = "it is the unaffected arm"
            elif empty[row]:
                self.left_out.setdefault(visit.label(), "it has no features")
            else:
                kept.append(row)
        kept.sort(key=lambda row: in_order(self.visits[row]))
        if kept != list(range(len(self.visits))):
            self.visits, self.values = [self.visits[row] for row in kept], self.values[kept]
            self.parameters = self.parameters[kept]
            self.reaches = self.reaches and [self.reaches[row] for row in kept]
        try:
            check_visits(self.visits)
        except InputError as error:
            reasons = "".join(
                f"; left out {who}: {why}" for who, why in [*self.left_out.items()][:3]
            )
            raise InputError(f"{error}{reasons}") from None
        if self.setting and not self.has_reaches:  # no node could ask for those
            protocol = self.setting.protocol
            own = re.compile(rf"({'|'.join(protocol.cue_numbers())})\.\d+\.").match
            foreign = np.array([not own(name) for name in self.names])
            self.drop(f"of tasks that protocol {protocol.name} lacks", foreign)
        self.drop("mostly missing", np.isnan(self.values).mean(axis=0) > 0.5)
        self.drop("constant", np.nanmin(self.values, axis=0) == np.nanmax(self.values, axis=0))
        self.drop("often missing", np.isnan(self.values).mean(axis=0) > MAX_MISSING)
        if not self.names:
            raise InputError(f"no feature is usable: {'; '.join(self.dropped_lines())}")

    def dropped_lines(self) -> list[str]:
        return [
            f"{why}: {', '.join(names[:12])}" + (f" and {len(names) - 12} more" * (len(names) > 12))
            for why, names in self.dropped.items()
        ]
