"""Nested validation: the whole recipe is fitted again without each fold of subjects."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import NamedTuple, TypeVar

import numpy as np

from calibration.learning import recipes
from calibration.learning.machines import ridge_logistic
from calibration.learning.progress import with_progress
from calibration.learning.recipes import Predictor, Recipe
from calibration.learning.scaling import Scaling
from calibration.learning.table import Sample
from edge.cores import on_all_cores
from edge.trial import Floats

T = TypeVar("T")
OUTER_FOLDS = 10


class Workers:
    """Runs jobs on all cores. Each job has its own random stream, so order changes nothing."""

    def __init__(self, seed: int, progress: bool) -> None:
        self.rng, self._progress = np.random.default_rng(seed), progress

    def stream(self) -> np.random.Generator:
        return np.random.default_rng(self.rng.integers(2**62))

    def run(self, label: str, jobs: Sequence[Callable[[np.random.Generator], T]]) -> list[T]:
        seeded = [partial(job, self.stream()) for job in jobs]
        return with_progress(label, on_all_cores(call, seeded), len(jobs), self._progress)


@dataclass
class Validated:
    """A predictor fitted on the whole sample, and what the same recipe said of each visit of the
    table while its subject was held out. Arrays have a row for each repeat of the folds."""

    sample: Sample
    predictor: Predictor
    held_out: Floats  # NaN where a selected feature was missing
    supported: np.ndarray
    baseline: Floats
    chosen: dict[int, float]  # the share of folds that chose each column
    methods: dict[str, float]


class _Fold(NamedTuple):
    predicted: Floats
    supported: np.ndarray
    baseline: Floats | float
    columns: np.ndarray
    method: str


def _baseline(sample: Sample, rows: np.ndarray) -> Floats:
    """Ridge logistic regression on every feature."""
    gram, cross = np.zeros((len(sample.rows),) * 2), np.zeros((len(rows), len(sample.rows)))
    for at in range(0, sample.table.values.shape[1], 2048):
        block = sample.table.values[:, at : at + 2048]
        scaling, points = Scaling.fit(block[sample.rows], logarithms=False)
        gram += points @ points.T
        cross += np.nan_to_num(scaling.apply(block[rows])) @ points.T
    return ridge_logistic(gram, sample.target, sample.weight, cross)


def _repeats(sample: Sample) -> int:
    """Small cohorts are quick, and their figures depend most on how the folds fall."""
    if sample.table.values.shape[1] > 1000:
        return 1
    subjects = len(set(sample.subject))
    return 5 if subjects <= 50 else 3 if subjects <= 100 and len(sample.rows) <= 300 else 1


def validate(label: str, sample: Sample, recipe: Recipe, crew: Workers) -> Validated:
    def fit_without(rows: np.ndarray, rng: np.random.Generator) -> _Fold:
        rest = sample[~np.isin(sample.rows, rows)]
        fitted = recipes.fit(rest, recipe, rng)
        baseline = _baseline(rest, rows) if sample.has_classes else np.nan
        return _Fold(
            fitted.predict(rows), fitted.supports(rows), baseline, fitted.columns, fitted.method
        )

    folds = [
        sample.folds(OUTER_FOLDS, crew.rng)[sample.table.subject] for _ in range(_repeats(sample))
    ]
    parts = [
        (i, np.flatnonzero(fold == k)) for i, fold in enumerate(folds) for k in np.unique(fold)
    ]
    whole = recipes.fit(sample, recipe, crew.stream())
    fitted = crew.run(label, [partial(fit_without, rows) for _, rows in parts])

    held_out, baseline = np.full((2, *np.shape(folds)), np.nan)
    supported = np.zeros(held_out.shape, bool)
    for place, fold in zip(parts, fitted, strict=True):
        held_out[place], supported[place], baseline[place] = fold[:3]

    def shares(items: list[T]) -> dict[T, float]:
        return {item: count / len(fitted) for item, count in Counter(items).most_common()}

    chosen = shares([column for fold in fitted for column in fold.columns.tolist()])
    methods = shares([fold.method for fold in fitted])
    return Validated(sample, whole, held_out, supported, baseline, chosen, methods)
