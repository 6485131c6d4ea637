"""From a sample to a predictor: all the choices that nested validation has to repeat."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import expit

from calibration.learning import selection
from calibration.learning.machines import Kde, Lssvm, fit_lssvm, platt, squared_distances
from calibration.learning.scaling import Scaling
from calibration.learning.selection import Filter, Ranking
from calibration.learning.table import Sample
from edge.trial import Floats

MAX_INPUTS = 500
MAX_POOL = 100
MAX_SEARCH_SUBJECTS = 160
INNER_FOLDS = 5
# Another set of features must beat the usual one by this many standard errors, and by this part
# of the error of knowing nothing. In small cohorts, a free choice would follow noise.
MARGIN_SE, MARGIN_PART = 1.5, 0.02
SUPPORT_SLACK = 1.1


@dataclass(frozen=True)
class Recipe:
    name: Literal["default", "paper"] = "default"
    filter: Filter | None = None  # None takes the recipe's own
    classifier: Literal["kde", "lssvm"] | None = None
    fixed: tuple[int, ...] = ()  # columns to use as they are, with no selection
    # Ten features at most, where each may cost a sensor or a task and is a way to lose a score.
    compact: bool = False


def support_limit(points: Floats, subject: np.ndarray) -> float:
    """From the farthest that any training subject is from all the others."""
    squared = squared_distances(points, points)
    squared[subject == subject[:, None]] = np.inf
    # Counts tie, so that everyone may have a twin.
    return max(SUPPORT_SLACK * float(squared.min(axis=1).max()) ** 0.5, 0.5)


@dataclass
class Predictor:
    """Predicts a log likelihood ratio of control over stroke, or a clinical score."""

    method: str
    sample: Sample
    columns: np.ndarray
    scaling: Scaling
    machine: Kde | Lssvm
    # Of each subject of the sample, left out of the last fit but not of the selection before it.
    apparent: Floats

    def _points(self, rows: np.ndarray) -> Floats:
        return self.scaling.apply(self.sample.table.values[np.ix_(rows, self.columns)])

    def predict(self, rows: np.ndarray, *, impute: bool = False) -> Floats:
        """NaN where a feature is missing."""
        points = self._points(rows)
        lacking = np.isnan(points).any(axis=1) & (not impute)
        return np.where(lacking, np.nan, self.machine.predict(np.nan_to_num(points)))

    @cached_property
    def max_distance(self) -> float:
        return support_limit(self.machine.points, self.sample.subject)

    def supports(self, rows: np.ndarray) -> np.ndarray:
        nearest = squared_distances(self._points(rows), self.machine.points).min(axis=1)
        return nearest <= self.max_distance**2


def fit_columns(sample: Sample, columns: np.ndarray, recipe: Recipe, method: str) -> Predictor:
    as_paper = recipe.name == "paper"
    if sample.has_classes and (recipe.classifier or ("kde" if as_paper else "lssvm")) == "kde":
        sample = sample.one_row_each()
        scaling, points = Scaling.fit(sample.values(columns), logarithms=not as_paper)
        kde = Kde.fit(points, sample.target)
        return Predictor(f"KDE on {method}", sample, columns, scaling, kde, kde.held_out())
    scaling, points = Scaling.fit(sample.values(columns), logarithms=not as_paper)
    machine, held_out = fit_lssvm(
        points, sample.target.astype(float), sample.weight, sample.subject
    )
    if sample.has_classes:
        slope, intercept = platt(held_out, sample.target, sample.weight)
        if slope < 0.1:  # with no signal, held-out decisions run against the truth
            slope, intercept = 0.1, -0.05
        machine, held_out = machine.rescaled(slope, intercept), slope * held_out + intercept
    kind = "LS-SVM" if sample.has_classes else "kernel ridge regression"
    return Predictor(f"{kind} on {method}", sample, columns, scaling, machine, held_out)


def _seldom_lacking(sample: Sample, columns: np.ndarray) -> np.ndarray:
    """Most rows must have every one of a model's features, since scoring imputes none."""
    missing = np.isnan(sample.values(columns))
    order = np.argsort(missing.sum(axis=0), kind="stable")
    lacking = np.logical_or.accumulate(missing[:, order], axis=1).mean(axis=0)
    return columns[np.sort(order[: max((lacking <= selection.MAX_MISSING).sum(), 1)])]


def _feature_sets(
    sample: Sample, recipe: Recipe, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """The candidates, the usual one first: all features if they are few, else the significant."""
    patients = sample[~sample.table.is_control[sample.rows]]
    if not sample.has_classes and len(set(patients.one_row_each().target)) > 1:
        sample = patients  # what parts controls from patients need not tell patients apart
    ranking = Ranking.of(sample)
    ranked = ranking.columns if len(ranking.columns) else np.zeros(1, int)
    kind = recipe.filter if recipe.filter and sample.has_classes else "fdr"
    pool = selection.filtered(sample, ranking, kind, rng)
    if len(pool) < selection.MAX_SUBSET:
        pool = ranked[: selection.MAX_SUBSET]
    single = sample.one_row_each(MAX_SEARCH_SUBJECTS)
    search = selection.forward_search(single, pool[:MAX_POOL], "lssvm", as_paper=False)
    most = selection.MAX_SUBSET if recipe.compact else MAX_INPUTS
    sets = {
        "all features" if len(ranked) <= most else "the strongest features": ranked[:most],
        "the significant features": ranked[: np.clip(len(ranking.discoveries()), 1, most)],
        "a forward search": np.array(search.columns),
    }
    usual = list(sets)[len(ranked) > most]
    return {name: _seldom_lacking(sample, sets[name]) for name in [usual, *sets]}


def _inner_predictions(
    sample: Sample, recipe: Recipe, rng: np.random.Generator
) -> dict[str, Floats]:
    fold = sample.folds(INNER_FOLDS, rng)[sample.subject]
    predictions: dict[str, Floats] = {}
    for held in (fold == number for number in np.unique(fold)):
        rest, done = sample[~held], {}
        for name, columns in _feature_sets(rest, recipe, rng).items():
            if (key := frozenset(columns.tolist())) not in done:
                done[key] = fit_columns(rest, columns, recipe, name).predict(
                    sample.rows[held], impute=True
                )
            predictions.setdefault(name, np.full(len(fold), np.nan))[held] = done[key]
    return predictions


def _choose(sample: Sample, sets: dict[str, np.ndarray], inner: dict[str, Floats]) -> str:
    usual = next(iter(sets))
    if usual not in inner:
        return usual
    as_target = expit if sample.has_classes else np.asarray
    losses = {k: sample.weight * (as_target(v) - sample.target) ** 2 for k, v in inner.items()}
    subject = np.unique(sample.subject, return_inverse=True)[1]
    of_knowing_nothing = float(np.cov(sample.target, aweights=sample.weight))

    def surplus(name: str) -> float:
        gains = np.bincount(subject, losses[usual] - losses[name]) / len(subject)
        needed = max(MARGIN_SE * gains.std() * len(gains) ** 0.5, MARGIN_PART * of_knowing_nothing)
        return 0 if name == usual else gains.sum() - needed

    return max(losses, key=surplus)


def _default(sample: Sample, recipe: Recipe, rng: np.random.Generator) -> Predictor:
    sets, inner = _feature_sets(sample, recipe, rng), _inner_predictions(sample, recipe, rng)
    # Near a limit on the number of features, inner folds may have had other candidates.
    inner = {k: v for k, v in inner.items() if k in sets and np.isfinite(v).all()}
    chosen = _choose(sample, sets, inner)
    predictor = fit_columns(sample, sets[chosen], recipe, chosen)
    selected = chosen != "all features" and chosen in inner
    if selected and sample.has_classes and isinstance(predictor.machine, Lssvm):
        # Features that were selected on these subjects make even their left-out decisions too sure.
        slope = platt(inner[chosen], sample.target, sample.weight)[0]
        predictor.machine = predictor.machine.rescaled(float(np.clip(slope, 0.05, 1)), 0)
    return predictor


def paper_pool(sample: Sample, kind: Filter | None, rng: np.random.Generator) -> np.ndarray:
    ranking = Ranking.of(sample)
    pool = selection.filtered(sample, ranking, kind or "information", rng)
    return pool if len(pool) else np.r_[ranking.columns, 0][:1]


def _paper(sample: Sample, recipe: Recipe, rng: np.random.Generator) -> Predictor:
    single, pool = sample.one_row_each(), paper_pool(sample, recipe.filter, rng)
    search = selection.forward_search(single, pool, recipe.classifier or "kde", as_paper=True)
    size = 1 + int(np.argmax(np.round(search.accuracy, 6)))
    return fit_columns(single, np.array(search.columns[:size]), recipe, "the paper's search")


def fit(sample: Sample, recipe: Recipe, rng: np.random.Generator) -> Predictor:
    if not sample.has_classes:
        return _default(sample, Recipe(compact=recipe.compact), rng)  # the paper has no estimate
    if recipe.fixed:
        return fit_columns(sample, np.array(recipe.fixed), recipe, "the given features")
    return (_paper if recipe.name == "paper" else _default)(sample, recipe, rng)
