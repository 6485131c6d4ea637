"""The kernels of feature selection. Only training uses them."""

from typing import Any, Literal

import numpy as np

from edge.kernels import binding
from edge.kernels.binding import doubles, ffi, lib, work
from edge.trial import Floats

Classifier = Literal["kde", "knn", "lssvm"]
CLASSIFIERS = binding.enum_names("rn_classifier")
NEIGHBOURS: int = lib.RN_NEIGHBOURS
KDE_VARIANCES = lib.RN_WIDEST_VARIANCE / 2.0 ** np.arange(lib.RN_BANDWIDTHS)
_FAR = 1e9  # from a subject to themselves, so that they are left out


def _pointer(kind: str, array: np.ndarray) -> Any:
    return ffi.from_buffer(f"{kind}[]", array)


class SortedTable:
    """Every feature sorted once. A fold then gets its ranks in one pass, by passing over rows."""

    def __init__(self, values: np.ndarray, rng: np.random.Generator) -> None:
        """`values` has a row for each visit. Equal values are put in a random order."""
        self.rows, self.features = values.shape
        shuffled = rng.permutation(self.rows).astype(np.uint16)
        ordered = np.empty((self.features, self.rows), np.float32)
        order = np.empty(ordered.shape, np.uint16)
        self._arrays = _pointer("float", ordered), _pointer("uint16_t", order)
        self._table = ffi.new("struct rn_sorted *", (*self._arrays, self.features, self.rows))
        scratch = work(lib.rn_filter_work_bytes(self.rows))
        binding.table.sort_columns(
            doubles(values), _pointer("uint16_t", shuffled), self._table, *scratch
        )

    def rank_test(self, rows: np.ndarray, scores: np.ndarray) -> tuple[Floats, np.ndarray]:
        """For each feature, the z of its rank correlation with the rows' scores (with two classes,
        Mann-Whitney's), and how many of the rows have it. z is NaN where nothing varies."""
        score = np.full(self.rows, -1, np.float32)
        score[rows] = scores - np.min(scores)
        z, present = np.empty(self.features), np.empty(self.features, np.uint16)
        lib.rn_rank_test(
            self._table, _pointer("float", score), doubles(z), _pointer("uint16_t", present)
        )
        return z, present

    def information_test(
        self, rows: np.ndarray, is_control: np.ndarray, shuffles: np.ndarray, max_beaten: int
    ) -> tuple[np.ndarray, Floats]:
        """Which features at most `max_beaten` of the `shuffles` equal in information, and each
        one's sum of log2 distances. A shuffle is a row of labels, for the sorted values."""
        label = np.full(self.rows, -1, np.int8)
        label[rows] = is_control
        controls = int(is_control.sum())
        k = min(10, controls - 1, len(rows) - controls - 1)
        if k < 1 or shuffles.shape[1:] != rows.shape or (label >= 0).sum() != len(rows):
            raise ValueError("each class needs two rows, and each shuffle a label for every row")
        places = _pointer("uint16_t", np.argsort(~shuffles, kind="stable").astype(np.uint16))
        fields = places, len(shuffles), max_beaten, len(rows), controls, k
        observed, passed = np.empty(self.features), np.empty(self.features, bool)
        binding.table.information_filter(
            self._table,
            _pointer("int8_t", label),
            ffi.new("struct rn_permutations *", fields),
            *work(lib.rn_filter_work_bytes(len(rows))),
            doubles(observed),
            _pointer("bool", passed),
        )
        return passed, observed


class Subset:
    """The features chosen so far, kept as the squared distances between subjects.

    `target` is from 0 to 1. For classes it is 1 for the controls, who must come first.
    `weight` has a mean of 1. `width` and `ridge` are those of the LS-SVM.
    """

    def __init__(
        self, classifier: Classifier, target: Floats, weight: Floats, width: float, ridge: float
    ) -> None:
        n, controls = len(target), int(np.sum(target == 1))
        if classifier != "lssvm" and not 2 <= controls <= n - 2:
            raise ValueError("each class needs two subjects")
        self._n, self._stride = n, (n + 15) // 8 * 8  # a vector may start at any subject
        self._squared = self.padded(_FAR * np.eye(n))
        self._arrays = [
            _pointer("float", a) for a in (self._squared, *self.padded([target, weight]))
        ]
        fields = CLASSIFIERS.index(classifier), n, controls, self._stride, 1, width, ridge
        self._search = ffi.new("struct rn_search *", (*fields, *self._arrays))

    def padded(self, rows: Any) -> np.ndarray:
        """Rows with a value for each subject, as `score` and `add` take them."""
        out = np.zeros((len(rows), self._stride), np.float32)
        out[:, : self._n] = rows
        return out

    def score(self, candidates: np.ndarray) -> tuple[Floats, Floats]:
        """The leave-one-out accuracy and mean squared error, with each candidate added."""
        if candidates.dtype != np.float32 or candidates.shape[1:] != (self._stride,):
            raise ValueError("candidates must come from `padded`")
        accuracy, error = np.empty((2, len(candidates)))
        binding.table.score_candidates(
            self._search,
            _pointer("float", candidates),
            len(candidates),
            *work(lib.rn_search_work_bytes(self._n)),
            doubles(accuracy),
            doubles(error),
        )
        return accuracy, error

    def add(self, candidate: np.ndarray) -> None:
        self._squared += (candidate[: self._n, None] - candidate) ** 2
        self._search.dims += 1
