"""Time courses: a line, an exponential or a double exponential, whichever BIC prefers."""

from typing import Literal

import msgspec
import numpy as np

from calibration.training.factors import NotFitted
from edge.trial import Floats

Form = Literal["line", "exponential", "double_exponential"]
GRID = 40
MIN_RATIO = 2.0  # of the two time constants; closer ones cannot be told apart


class Course(msgspec.Struct):
    """`level + slope × t + Σ amplitude × exp(-t / tau)`, with t in days from `first_day`."""

    form: Form
    first_day: float
    level: float
    slope_per_day: float
    amplitudes: list[float]
    taus_days: list[float]
    bic: dict[str, float]
    not_fitted: dict[str, str]

    def at(self, days: Floats) -> Floats:
        t = days - self.first_day
        decays = np.exp(-t[:, None] / self.taus_days) @ self.amplitudes
        return self.level + self.slope_per_day * t + decays


def _centred(columns: Floats, subject: np.ndarray) -> Floats:
    """Less each subject's mean, which gives each their own level."""
    members = np.eye(subject.max() + 1)[subject]
    return columns - members @ (members.T @ columns / members.sum(axis=0)[:, None])


def _best_taus(t: Floats, y: Floats, subject: np.ndarray, terms: int) -> Floats:
    """By a grid, refined three times. The amplitudes have a closed form."""
    steps = np.diff(np.unique(t))
    low, high = np.log(steps[0] / 3), np.log(5 * t.max())
    grids, step = np.tile(np.linspace(low, high, GRID), (terms, 1)), (high - low) / (GRID - 1)
    for _ in range(4):
        basis = _centred(np.exp(-np.outer(t, np.exp(-grids.ravel()))), subject)
        basis /= np.linalg.norm(basis, axis=0).clip(1e-300)
        along = (y @ basis).reshape(terms, GRID)
        explained = along[0] ** 2
        if terms == 2:
            shared = basis[:, :GRID].T @ basis[:, GRID:]
            added = (along[1] - shared * along[0][:, None]) ** 2 / (1 - shared**2).clip(1e-12)
            apart = grids[1] - grids[0][:, None] >= np.log(MIN_RATIO)
            explained = np.where(apart, explained[:, None] + added, -1)
        best = grids[np.arange(terms), np.unravel_index(explained.argmax(), explained.shape)]
        grids = (best[:, None] + 2 * step * np.linspace(-1, 1, GRID)).clip(low, high)
        step *= 4 / (GRID - 1)
    if best.max() > high - 1e-6:
        raise NotFitted("it did not converge: a time constant runs off beyond the visits")
    return np.exp(best)


def fit_course(days: Floats, values: Floats, subjects: np.ndarray | None = None) -> Course:
    """With `subjects`, each has their own level, so who came when does not shape the course."""
    known = np.isfinite(days) & np.isfinite(values)
    subject = np.unique(
        (np.zeros(len(days)) if subjects is None else subjects)[known], return_inverse=True
    )[1]
    days, values = days[known], values[known]
    visits = len(values) - len(set(subject))  # those that say anything of change
    distinct = len(set(days[np.bincount(subject)[subject] > 1]))
    if distinct < 2 or visits < 2:
        raise NotFitted("too few visits: a line takes three, on two or more days")
    if np.ptp(values) == 0:
        raise NotFitted("it is constant")
    t, y = days - days.min(), _centred(values[:, None], subject)[:, 0]
    courses, not_fitted, bic = {}, dict[str, str](), dict[str, float]()
    forms: tuple[Form, ...] = ("line", "exponential", "double_exponential")
    for terms, form in enumerate(forms):
        parameters = max(2 * terms, 1)
        try:
            if terms and (distinct <= parameters + 1 or visits <= parameters + 1):
                raise NotFitted(
                    f"too few visits: it takes {parameters + 3}, on {parameters + 2} days"
                )
            taus = _best_taus(t, y, subject, terms) if terms else np.empty(0)
        except NotFitted as why:
            not_fitted[form] = str(why)
            continue
        design = np.exp(-t[:, None] / taus) if terms else t[:, None]
        weights = np.linalg.lstsq(_centred(design, subject), y, rcond=None)[0]
        left = values - design @ weights
        # A floor, so that rounding error does not choose among exact fits.
        error = max(np.sum(_centred(left[:, None], subject) ** 2), 1e-9 * (y @ y), 1e-300)
        bic[form] = float(visits * np.log(error / visits) + parameters * np.log(visits + 1))
        level = float(np.mean(np.bincount(subject, left) / np.bincount(subject)))
        slope, amplitudes = (0.0, weights.tolist()) if terms else (float(weights[0]), [])
        courses[form] = Course(
            form, float(days.min()), level, slope, amplitudes, taus.tolist(), bic, not_fitted
        )
    return min(courses.values(), key=lambda course: bic[course.form])
