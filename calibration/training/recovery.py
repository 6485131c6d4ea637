"""What is recovering, and how fast: a cohort's factors, their courses, and the expected bands."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec
import numpy as np
from scipy import stats

from calibration.learning.figures import auc, correlation
from calibration.learning.scaling import Scaling
from calibration.training.clinical import day_groups
from calibration.training.courses import Course, fit_course
from calibration.training.dataset import Dataset
from calibration.training.factors import Factors, NotFitted, find_factors
from edge.features import reach
from edge.kernels.generation import PARAMETERS
from edge.scoring.description import Band
from edge.trial import Floats

MIN_BAND_PATIENTS = 8
MIN_PER_DAY = 5


class FactorSummary(msgspec.Struct, kw_only=True):
    why_not: str | None = None
    constant: list[str] = []  # parameters that were left out
    loadings: dict[str, dict[str, float]] = {}
    explained: list[float] = []
    auc: dict[str, float] = {}  # of first visits, whichever way round the groups lie
    correlations: dict[str, dict[str, float | None]] = {}  # with factors and clinical scores


@dataclass
class CohortFactors:
    summary: FactorSummary
    factors: Factors
    scaling: Scaling
    points: Floats  # each visit's standardised parameters
    weights: Floats  # with `offsets`, from those to scores that are scaled to the controls
    offsets: Floats

    @property
    def scores(self) -> dict[str, Floats]:
        return dict(
            zip(self.factors.names, (self.points @ self.weights + self.offsets).T, strict=True)
        )


class Comparisons(msgspec.Struct):
    """Two-sided p-values: Wilcoxon's for patients' first and last visits, else Mann-Whitney's."""

    first_to_last: float | None
    first_to_controls: float | None
    last_to_controls: float | None


class Courses(msgspec.Struct):
    """Each is a course, or the reason why there is none."""

    by_group: dict[str, Course | str]
    by_patient: dict[str, Course | str]
    comparisons: Comparisons


def _first_and_last(
    data: Dataset, values: Floats, control: bool
) -> tuple[Floats, Floats, np.ndarray]:
    """Also whether those are two visits."""
    rows = np.flatnonzero(np.isfinite(values) & (data.is_control == control))
    _, first, counts = np.unique(data.subject[rows], return_index=True, return_counts=True)
    return values[rows[first]], values[rows[first + counts - 1]], counts > 1


def _parameter_rows(data: Dataset) -> Floats:
    """Every reach; of a table of features, every visit."""
    if data.reaches is None:
        rows = data.parameters
    else:
        rows = np.concatenate(data.reaches)[:, [*map(reach.NAMES.index, PARAMETERS)]]
    return rows[np.isfinite(rows).all(axis=1)]


def analyse_factors(data: Dataset) -> CohortFactors | FactorSummary:
    """Just the summary, where it says why there are no factors."""
    rows = _parameter_rows(data)
    varies = np.ptp(rows, axis=0) > 1e-9 if len(rows) else np.ones(len(PARAMETERS), bool)
    summary = FactorSummary(constant=np.array(PARAMETERS)[~varies].tolist())
    try:
        if len(rows) < 2:
            raise NotFitted("too few reaches have all ten parameters")
        scaling, standardised = Scaling.fit(rows[:, varies])
        factors = find_factors(standardised, np.array(PARAMETERS)[varies].tolist())
        points = scaling.apply(data.parameters[:, varies])
        controls = np.array(
            [_first_and_last(data, s, True)[0] for s in (points @ factors.weights).T]
        )
        if controls.shape[1] < 3 or controls.std(axis=1).min() < 1e-9:
            raise NotFitted("the controls do not vary in a factor, so it cannot be scaled to them")
    except NotFitted as why:
        summary.why_not = str(why)
        return summary
    spread = controls.std(axis=1, ddof=1)
    found = CohortFactors(
        summary, factors, scaling, points, factors.weights / spread, -controls.mean(axis=1) / spread
    )
    summary.explained = factors.shares.tolist()
    others = found.scores | {
        f"clinical_{name}": data.scores(name) for name in data.clinical_names()
    }
    for (name, scores), loadings in zip(found.scores.items(), factors.loadings.T, strict=True):
        summary.loadings[name] = dict(zip(factors.variables, loadings.tolist(), strict=True))
        area = auc(*(_first_and_last(data, scores, control)[0] for control in (True, False)))
        summary.auc[name] = max(area, 1 - area)
    patients = ~data.is_control
    summary.correlations = {
        a: {b: correlation(others[a][patients], others[b][patients]) for b in others}
        for a in others
    }
    return found


def _course(days: Floats, values: Floats, subjects: np.ndarray) -> Course | str:
    try:
        return fit_course(days, values, subjects)
    except NotFitted as why:
        return str(why)


def _compare(data: Dataset, values: Floats) -> Comparisons:
    controls = _first_and_last(data, values, True)[0]
    first, last, twice = _first_and_last(data, values, False)

    def to_controls(patients: Floats) -> float | None:
        tied = min(len(patients), len(controls)) < 3 or np.ptp(np.r_[patients, controls]) == 0
        return None if tied else float(stats.mannwhitneyu(patients, controls)[1])

    changes = (last - first)[last != first]
    change_p = float(stats.wilcoxon(changes)[1]) if len(changes) >= 3 else None
    return Comparisons(change_p, to_controls(first), to_controls(last[twice]))


def courses_of(data: Dataset, values: Floats) -> Courses:
    def course(rows: np.ndarray) -> Course | str:
        return _course(data.days[rows], values[rows], data.subject[rows])

    counts = np.bincount(data.subject)
    patients = {
        v.subject: number
        for v, number in zip(data.visits, data.subject, strict=True)
        if v.group == "stroke" and counts[number] > 1
    }
    return Courses(
        {"stroke": course(~data.is_control), "control": course(data.is_control)},
        {subject: course(data.subject == number) for subject, number in patients.items()},
        _compare(data, values),
    )


def bands_of(data: Dataset, series: Mapping[str, Floats]) -> dict[str, Band]:
    """The middle 80 % of the patients who came more than once, over days since the stroke."""
    bands = {}
    for name, values in series.items():
        known = ~data.is_control & np.isfinite(values) & np.isfinite(data.days)
        known &= np.bincount(data.subject, known)[data.subject] > 1
        groups = day_groups(np.where(known, data.days, np.nan), most=10).values()
        rows = [
            [np.median(data.days[group]), *np.quantile(values[group], (0.1, 0.5, 0.9))]
            for group in groups
            if len(set(data.subject[group])) >= MIN_PER_DAY
        ]
        patients = len(set(data.subject[known]))
        if patients >= MIN_BAND_PATIENTS and len(rows) > 1:
            days, low, median, high = map(tuple, np.round(rows, 3).T.tolist())
            bands[name] = Band(patients, days, low, median, high)
    return bands
