"""The table of features, a part of it to learn from, and folds that never part a subject's rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.kernels.learning import SortedTable
from edge.trial import Floats


class FeatureTable:
    def __init__(
        self, values: Floats, subject: np.ndarray, is_control: np.ndarray, rng: np.random.Generator
    ) -> None:
        """A row of `values` for each visit, with NaN where missing. Subjects are numbered."""
        self.values, self.subject, self.is_control = values, subject, is_control
        self.sorted = SortedTable(values, rng)


@dataclass(frozen=True)
class Sample:
    """Some rows and their targets: True for a control, or else a clinical score."""

    table: FeatureTable
    rows: np.ndarray
    target: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Sample":
        return Sample(self.table, self.rows[chosen], self.target[chosen])

    @property
    def has_classes(self) -> bool:
        return self.target.dtype == bool

    @cached_property
    def subject(self) -> np.ndarray:
        return self.table.subject[self.rows]

    @cached_property
    def weight(self) -> Floats:
        """With a mean of 1. Subjects weigh the same, and so do classes, or else the cohort's ratio
        of controls to patients would enter as a second prior."""
        weight = 1 / np.bincount(self.subject)[self.subject]
        if self.has_classes:
            weight /= np.bincount(self.target, weight)[self.target.astype(int)]
        return weight / weight.mean()

    def values(self, columns: np.ndarray) -> Floats:
        return self.table.values[np.ix_(self.rows, columns)]

    def one_row_each(self, at_most: int | None = None) -> "Sample":
        """Each subject's first row, highest targets first. With a limit, evenly thinned."""
        first = np.unique(self.subject, return_index=True)[1]
        first = first[np.argsort(-self.target[first].astype(float), kind="stable")]
        if at_most is None or len(first) <= at_most:
            return self[first]
        parts = np.split(first, [self.target[first].sum()]) if self.has_classes else [first]
        size = at_most // len(parts)
        return self[
            np.concatenate(
                [p[np.unique(np.linspace(0, len(p) - 1, size, dtype=int))] for p in parts]
            )
        ]

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A fold for each subject of the table, with the targets spread evenly over them."""
        single = self.one_row_each()
        order = np.lexsort((rng.random(len(single.rows)), single.target))
        fold = rng.integers(count, size=self.table.subject.max() + 1)
        fold[single.subject[order]] = np.arange(len(order)) % count
        return fold
