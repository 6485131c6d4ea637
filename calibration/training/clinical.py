"""The estimate of a clinical score: its interval, its figures, and the smallest real difference."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import msgspec
import numpy as np
from scipy import stats
from scipy.special import expit

from calibration.learning.figures import CHANCE_Z, correlation
from calibration.learning.nested import Validated, Workers, validate
from calibration.learning.recipes import Recipe
from calibration.learning.table import Sample
from calibration.training.dataset import Dataset
from edge.files.visits import Visit
from edge.scoring.description import Interval
from edge.trial import Floats

MIN_PATIENTS = 10
MIN_STABLE_PATIENTS = 8
# A clinical score that changed by no more than this part of its scale has not changed.
UNCHANGED = 0.031
KNOTS = 7


class Clinical(msgspec.Struct, kw_only=True):
    """Over patients' visits, each predicted while its subject was held out."""

    visits: int
    posterior_r: float | None
    posterior_r_by_day: dict[str, float | None]
    estimate_r: float | None = None
    mean_error: float | None = None
    coverage: float | None = None
    coverage_more_impaired: float | None = None
    smallest_real_difference: float | None = None
    selected: list[str] = []
    method: str | None = None
    exported: bool = False
    why_not: str | None = None


@dataclass
class Estimated:
    figures: Clinical
    scores: Floats  # for every visit; NaN where there is none
    validated: Validated | None = None
    interval: Interval | None = None


def scale_of(name: str, scores: Floats) -> tuple[float, float]:
    """From 0 to the highest score, or to the top that the name gives, as `fma` and `fma20` do."""
    digits = re.search(r"\d+$", name)
    top = float(digits[0]) if digits else 66.0 if name in ("fma", "fma_ue") else 0.0
    highest = float(np.nanmax(scores))
    return min(float(np.nanmin(scores)), 0.0), top if highest <= top <= 2 * highest else highest


def fit_interval(estimates: Floats, scores: Floats, scale: tuple[float, float]) -> Interval:
    """Errors are scaled by their usual size at such an estimate, and their 5th and 95th centiles
    taken. That alone can cover too few of the more impaired, whose estimates err upwards; so the
    interval is stretched until it covers 90 % of the lower half of the scores."""
    errors, count = scores - estimates, len(scores)
    knots = np.unique(np.quantile(estimates, np.linspace(0, 1, KNOTS)))
    bandwidth = max(0.4, 3 / count**0.5) * estimates.std() + 1e-9
    nearness = (
        np.exp(-0.5 * ((estimates - np.r_[estimates, knots][:, None]) / bandwidth) ** 2) + 1e-9
    )
    np.fill_diagonal(nearness, 0)  # an error is not scaled by itself
    size = np.maximum(nearness @ np.abs(errors) / nearness.sum(axis=1), 0.1 * errors.std() + 1e-9)
    scaled = errors / size[:count]
    reach = np.maximum(np.quantile(scaled, (0.05, 0.95), method="weibull") * [-1, 1], 0.5)
    # Fewer than 19 errors hold no 5th centile, so their range is widened as a normal sample's is.
    reach *= stats.t.ppf(0.95, count - 1) / stats.t.ppf(min(count / (count + 1), 0.95), count - 1)
    needed = np.maximum(-scaled / reach[0], scaled / reach[1])[scores <= np.median(scores)]
    below, above = np.outer(
        reach * max(np.quantile(needed, 0.9, method="weibull"), 1), size[count:]
    )
    return Interval(scale, *(tuple(row.round(3).tolist()) for row in (knots, below, above)))


def _covered(
    estimates: Floats, scores: Floats, subject: np.ndarray, scale: tuple[float, float]
) -> Floats:
    """Whether each score is in an interval that was fitted without its subject."""
    covered = np.zeros(len(scores))
    for own in (subject == number for number in np.unique(subject)):
        interval = fit_interval(estimates[~own], scores[~own], scale)
        for row in np.flatnonzero(own):
            around = interval.around(estimates[row])
            covered[row] = around.low <= scores[row] <= around.high
    return covered


def stable_pairs(visits: Sequence[Visit], scores: Floats | None, tolerance: float) -> np.ndarray:
    """Successive visits of a patient, where the later is a retest or the score has not changed.
    Controls sit at the ceiling, and would make every change look real."""
    pairs = []
    for before, after in pairwise(range(len(visits))):
        a, b = visits[before], visits[after]
        unchanged = scores is not None and abs(scores[after] - scores[before]) <= tolerance
        if (a.subject, a.side, "stroke") == (b.subject, b.side, b.group) and (
            b.retest or unchanged
        ):
            pairs.append((before, after))
    return np.array(pairs, int).reshape(-1, 2)


def smallest_real_difference(
    values: Floats, pairs: np.ndarray, subject: np.ndarray
) -> float | None:
    change = np.diff(values[pairs])[:, 0]
    known = np.isfinite(change)
    if len(set(subject[pairs[known, 0]])) < MIN_STABLE_PATIENTS:
        return None
    return 1.96 * float(np.sqrt(np.mean(change[known] ** 2)))


def day_groups(days: Floats, most: int = 8) -> dict[str, np.ndarray]:
    """Each day's rows, or where days differ widely, those of ranges with similar counts."""
    known = days[np.isfinite(days)]
    if len(set(known)) <= most:
        return {f"{day:g}": days == day for day in np.unique(known)}
    edges = np.unique(np.quantile(known, np.linspace(0, 1, min(most, len(known) // 10 + 1) + 1)))
    ranges = [
        (days >= low) & ((days < high) | (high == edges[-1])) for low, high in pairwise(edges)
    ]
    return {f"{days[rows].min():g}-{days[rows].max():g}": rows for rows in ranges if rows.any()}


def _mean_r(predictions: Floats, scores: Floats) -> float | None:
    found = [r for row in predictions if (r := correlation(row, scores)) is not None]
    return float(np.mean(found)) if found else None


def estimate_score(
    name: str, data: Dataset, posterior: Validated, recipe: Recipe, crew: Workers
) -> Estimated:
    table, scores = posterior.sample.table, data.scores(name)
    judged = np.isfinite(scores) & ~data.is_control
    p_normal = expit(posterior.held_out)
    figures = Clinical(
        visits=int(judged.sum()),
        posterior_r=_mean_r(p_normal[:, judged], scores[judged]),
        posterior_r_by_day={
            label: _mean_r(p_normal[:, rows], scores[rows])
            for label, rows in day_groups(np.where(judged, data.days, np.nan)).items()
        },
    )
    result, patients = Estimated(figures, scores), len(set(table.subject[judged]))
    if patients < MIN_PATIENTS or len(set(scores[judged])) < 3:
        figures.why_not = f"it takes {MIN_PATIENTS} patients, with three or more different scores"
        return result

    rows, scale = np.flatnonzero(np.isfinite(scores)), scale_of(name, scores)
    validated = result.validated = validate(name, Sample(table, rows, scores[rows]), recipe, crew)
    estimates = validated.held_out = validated.held_out.clip(*scale)
    figures.estimate_r = _mean_r(estimates[:, judged], scores[judged])
    figures.selected = [data.names[column] for column in validated.predictor.columns]
    figures.method = validated.predictor.method
    judged &= np.isfinite(estimates[0])
    patients = len(set(table.subject[judged]))
    if patients < MIN_PATIENTS:
        figures.why_not = "too many patients lack its features"
        return result
    made, true = estimates[0, judged], scores[judged]
    covered = _covered(made, true, table.subject[judged], scale)
    figures.mean_error = float(np.abs(made - true).mean())
    figures.coverage = float(covered.mean())
    figures.coverage_more_impaired = float(covered[true <= np.median(true)].mean())
    pairs = stable_pairs(data.visits, scores, UNCHANGED * np.ptp(scale))
    figures.smallest_real_difference = smallest_real_difference(estimates[0], pairs, table.subject)
    figures.exported = (figures.estimate_r or 0) > math.tanh(CHANCE_Z / math.sqrt(patients - 3))
    if figures.exported:
        result.interval = fit_interval(made, true, scale)
    else:
        figures.why_not = "its held-out estimates are not clearly better than chance"
    return result
