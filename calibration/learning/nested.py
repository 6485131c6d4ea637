"""Nested validation: the whole recipe is fitted again without each fold of subjects."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from calibration.learning import recipes
from calibration.learning.machines import ridge_logistic
from calibration.learning.recipes import Predictor, Recipe
from calibration.learning.scaling import Scaling
from calibration.learning.table import Sample
from edge.trial import Floats

T = TypeVar("T")
OUTER_FOLDS = 10


class Workers:
    """Runs jobs on all cores. Each job has its own random stream, so order changes nothing."""

    def __init__(self, pool: ThreadPoolExecutor, seed: int, progress: bool) -> None:
        self._pool, self._progress = pool, progress
        self.rng = np.random.default_rng(seed)

    def run(self, label: str, jobs: Sequence[Callable[[np.random.Generator], T]]) -> list[T]:
        streams = [np.random.default_rng(seed) for seed in self.rng.integers(2**62, size=len(jobs))]
        done = self._pool.map(lambda job, rng: job(rng), jobs, streams)
        return list(
            tqdm(done, label, len(jobs), leave=False, disable=None if self._progress else True)
        )


@contextmanager
def workers(seed: int, progress: bool) -> Iterator[Workers]:
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        # BLAS would round differently for each number of threads.
        with threadpool_limits(1):
            yield Workers(pool, seed, progress)
    finally:
        pool.shutdown(cancel_futures=True)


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
    def fit_without(rows: np.ndarray, rng: np.random.Generator) -> tuple[Predictor, Any]:
        rest = sample[~np.isin(sample.rows, rows)]
        baseline = _baseline(rest, rows) if sample.has_classes and len(rows) else np.nan
        return recipes.fit(rest, recipe, rng), baseline

    folds = [
        sample.folds(OUTER_FOLDS, crew.rng)[sample.table.subject] for _ in range(_repeats(sample))
    ]
    parts = [
        (i, np.flatnonzero(fold == k)) for i, fold in enumerate(folds) for k in np.unique(fold)
    ]
    jobs = [partial(fit_without, rows) for rows in [np.empty(0, int), *(rows for _, rows in parts)]]
    (whole, _), *fitted = crew.run(label, jobs)

    held_out, baseline = np.full((2, *np.shape(folds)), np.nan)
    supported = np.zeros(held_out.shape, bool)
    for (repeat, rows), (predictor, log_odds) in zip(parts, fitted, strict=True):
        held_out[repeat, rows], baseline[repeat, rows] = predictor.predict(rows), log_odds
        supported[repeat, rows] = predictor.supports(rows)

    def shares(items: list[T]) -> dict[T, float]:
        return {item: count / len(fitted) for item, count in Counter(items).most_common()}

    chosen = shares([column for predictor, _ in fitted for column in predictor.columns.tolist()])
    methods = shares([predictor.method for predictor, _ in fitted])
    return Validated(sample, whole, held_out, supported, baseline, chosen, methods)
