"""The filters, and the forward search."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtr

from calibration.learning.scaling import Scaling
from calibration.learning.table import Sample
from edge.kernels.learning import Classifier, Subset
from edge.trial import Floats

Filter = Literal["information", "fdr", "none"]

MIN_TO_FILTER = 100
MAX_MISSING = 0.1
FALSE_DISCOVERY_RATE = 0.1
ALPHA = 0.01
PERMUTATIONS = 999
MAX_SUBSET = 10
LEAST_GAIN = 0.01  # of the error of knowing nothing, for another feature to be worth having


class Ranking(NamedTuple):
    """The features that vary and are seldom missing, by falling correlation with the target."""

    columns: np.ndarray
    p_values: Floats

    @classmethod
    def of(cls, sample: Sample) -> "Ranking":
        single = sample.one_row_each()
        z, present = sample.table.sorted.rank_test(single.rows, single.target.astype(float))
        usable = np.flatnonzero(np.isfinite(z) & (present >= (1 - MAX_MISSING) * len(single.rows)))
        columns = usable[np.argsort(-np.abs(z[usable]), kind="stable")]
        return cls(columns, 2 * ndtr(-np.abs(z[columns])))

    def discoveries(self) -> np.ndarray:
        """By Benjamini and Hochberg's rule."""
        limits = FALSE_DISCOVERY_RATE * np.arange(1, len(self.columns) + 1) / len(self.columns)
        return self.columns[: np.flatnonzero(self.p_values <= limits).max(initial=-1) + 1]


def informative(sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """Whether each feature's mutual information with the class passes the permutation test."""
    single = sample.one_row_each()
    shuffles = rng.permuted(np.tile(single.target, (PERMUTATIONS, 1)), axis=1)
    max_beaten = round(ALPHA * (PERMUTATIONS + 1)) - 1
    return sample.table.sorted.information_test(single.rows, single.target, shuffles, max_beaten)[0]


def filtered(
    sample: Sample, ranking: Ranking, kind: Filter, rng: np.random.Generator
) -> np.ndarray:
    """The columns that go on to the search, in the ranking's order."""
    if kind == "none" or len(ranking.columns) < MIN_TO_FILTER:
        return ranking.columns
    if kind == "fdr":
        return ranking.discoveries()
    return ranking.columns[informative(sample, rng)[ranking.columns]]


class Search(NamedTuple):
    """The columns in the order chosen, and the leave-one-out figures after each."""

    columns: list[int]
    accuracy: list[float]
    error: list[float]


def forward_search(
    single: Sample,
    pool: np.ndarray,
    classifier: Classifier,
    *,
    as_paper: bool,
    to_the_end: bool = False,
) -> Search:
    """`single` comes from `one_row_each`. The paper searches on accuracy, here with the Brier score
    to break its many ties. Otherwise we search on that score alone, with logarithms of skewed
    features, until it stops falling."""
    target = single.target.astype(float)
    target = (target - target.min()) / (np.ptp(target) or 1)
    subset = Subset(classifier, target, single.weight, width=2.0, ridge=1.0)
    candidates = subset.padded(Scaling.fit(single.values(pool), logarithms=not as_paper)[1].T)
    found, taken = Search([], [], []), np.zeros(len(pool), bool)
    least_gain = LEAST_GAIN * float(np.cov(target, aweights=single.weight))
    for _ in range(min(MAX_SUBSET, len(pool))):
        if as_paper and not to_the_end and found.accuracy and found.accuracy[-1] > 1 - 1e-6:
            break  # no larger subset could be chosen
        accuracy, error = subset.score(candidates)
        best = np.lexsort((error, -accuracy.round(6) * as_paper, taken))[0]
        if not as_paper and found.error and found.error[-1] - error[best] < least_gain:
            break
        subset.add(candidates[best])
        taken[best] = True
        found.columns.append(int(pool[best]))
        found.accuracy.append(float(accuracy[best]))
        found.error.append(float(error[best]))
    return found
