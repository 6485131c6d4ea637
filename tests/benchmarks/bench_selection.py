"""The paper's filter and forward search at the paper's size, on noise with six planted features."""

from functools import partial

import numpy as np
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier

from calibration.learning import selection
from tests.benchmarks.timing import side_by_side
from tests.reference import selection as reference
from tests.support.cohorts import noise, sample_of


def run():
    values, is_control = noise(0, 57, 57, 59_472, planted=6)
    shuffles = np.random.default_rng(1).permuted(
        np.tile(is_control, (selection.PERMUTATIONS, 1)), axis=1
    )

    def our_filter():
        return selection.informative(sample_of(values, is_control), np.random.default_rng(1))

    pool, sample = np.flatnonzero(our_filter()), sample_of(values, is_control)
    ours = partial(selection.forward_search, sample, as_paper=True, to_the_end=True)
    parts = {
        "filter": side_by_side(
            our_filter,
            partial(reference.information_filter, values, is_control, shuffles, 9),
            rounds=1,
        )
    }
    for classifier in ("kde", "knn", "lssvm"):
        baseline = partial(
            reference.forward_search, getattr(reference, classifier), values[:, pool], is_control
        )
        parts[classifier] = side_by_side(partial(ours, pool, classifier), baseline, rounds=3)
    yield "", np.sum([*parts.values()], axis=0).tolist()
    yield from parts.items()

    # The library takes half an hour over the whole search, so this is one step among 12 candidates.
    library = SequentialFeatureSelector(
        KNeighborsClassifier(5), n_features_to_select=1, cv=LeaveOneOut()
    )
    (library_s,) = side_by_side(partial(library.fit, values[:, pool[:12]], is_control), rounds=1)
    yield "scikit_learn_per_candidate", (parts["knn"][0] / (10 * len(pool)), library_s / 12)
