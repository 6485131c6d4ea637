"""The selection kernels against NumPy, SciPy and scikit-learn."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KernelDensity, KNeighborsClassifier, NearestNeighbors

from edge.kernels.learning import KDE_VARIANCES, SortedTable, Subset
from tests.reference import selection as reference

pytestmark = pytest.mark.usefixtures("each_kernel_set")


def table(controls, patients, features, seed=0):
    is_control = np.arange(controls + patients) < controls
    values = np.random.default_rng(seed).normal(size=(len(is_control), features))
    values[:, :3] += 1.5 * is_control[:, None]
    return values, is_control


def balanced(is_control):
    return 0.5 / np.where(is_control, is_control.mean(), 1 - is_control.mean())


def scores(classifier, values, is_control, chosen):
    """Of each other column, added to the first `chosen`."""
    subset = Subset(classifier, is_control.astype(float), balanced(is_control), 2.0, 1.0)
    candidates = subset.padded(values.T)
    for candidate in candidates[:chosen]:
        subset.add(candidate)
    return subset.score(candidates[chosen:])


@pytest.mark.parametrize("classifier", ["kde", "knn", "lssvm"])
@pytest.mark.parametrize(("controls", "patients"), [(3, 4), (8, 8), (17, 30), (57, 57), (70, 13)])
@pytest.mark.parametrize("chosen", [0, 4])
def test_candidates_score_as_in_numpy(classifier, controls, patients, chosen):
    values, is_control = table(controls, patients, 24)
    base = ((values[:, None, :chosen] - values[:, :chosen]) ** 2).sum(axis=2) + 1e9 * np.eye(
        len(values)
    )
    expected = reference.score_candidates(
        getattr(reference, classifier),
        base,
        values.T[chosen:],
        is_control * 1.0,
        balanced(is_control),
        chosen + 1,
    )
    np.testing.assert_allclose(scores(classifier, values, is_control, chosen), expected, atol=2e-5)


def kde_by_scikit_learn(values, is_control):
    def log_density(members, variance, row):
        others = values[members & (np.arange(len(values)) != row)]
        return KernelDensity(bandwidth=variance**0.5).fit(others).score(values[[row]])

    densities = []
    for members in (is_control, ~is_control):
        best = max(
            KDE_VARIANCES,
            key=lambda v, m=members: sum(log_density(m, v, r) for r in np.flatnonzero(m)),
        )
        densities.append([log_density(members, best, row) for row in range(len(values))])
    return special.expit(np.subtract(*densities))


def lssvm_by_refitting(values, is_control):
    kernel = np.exp(-((values[:, None] - values) ** 2).sum(axis=2) / (2 * values.shape[1]))
    decisions = []
    for rest, (row,) in LeaveOneOut().split(values):
        system = np.pad(
            kernel[np.ix_(rest, rest)] + np.diag(1 / balanced(is_control)[rest]),
            (0, 1),
            constant_values=1,
        )
        system[-1, -1] = 0
        decisions.append(
            np.r_[kernel[row, rest], 1] @ np.linalg.solve(system, np.r_[is_control[rest], 0])
        )
    return np.clip(decisions, 0, 1)


def knn_by_scikit_learn(values, is_control):
    return cross_val_predict(
        KNeighborsClassifier(5), values, is_control, cv=LeaveOneOut(), method="predict_proba"
    )[:, 1]


@pytest.mark.parametrize(
    ("classifier", "independent"),
    [("kde", kde_by_scikit_learn), ("lssvm", lssvm_by_refitting), ("knn", knn_by_scikit_learn)],
)
def test_each_classifier_agrees_with_an_independent_one(classifier, independent):
    values, is_control = table(12, 12 if classifier == "knn" else 9, 4)
    miss = independent(values, is_control) - is_control
    expected = np.mean([np.abs(miss) < 0.5, miss**2] * balanced(is_control), axis=1)
    np.testing.assert_allclose(
        np.ravel(scores(classifier, values, is_control, 3)), expected, atol=1e-5
    )


def filter_of(values, is_control, count=199, max_beaten=9):
    rng = np.random.default_rng(1)
    shuffles = rng.permuted(np.tile(is_control, (count, 1)), axis=1)
    rows = np.arange(len(values))
    return *SortedTable(values, rng).information_test(
        rows, is_control, shuffles, max_beaten
    ), shuffles


@pytest.mark.parametrize(("controls", "patients"), [(30, 41), (5, 20)])
def test_the_filter_passes_what_numpy_passes(controls, patients):
    values, is_control = table(controls, patients, 403)
    passed, _, shuffles = filter_of(values, is_control)
    expected = reference.information_filter(values, is_control, shuffles, 9, min(10, controls - 1))
    np.testing.assert_array_equal(passed, expected)


def test_the_filters_statistic_is_kraskovs_sum_of_distances():
    values, is_control = table(30, 41, 5)
    for column, observed in zip(values.T, filter_of(values, is_control)[1], strict=True):
        classes = (column[side, None] / np.ptp(column) for side in (is_control, ~is_control))
        distances = [
            NearestNeighbors(n_neighbors=10).fit(x).kneighbors()[0][:, -1] for x in classes
        ]
        assert observed == pytest.approx(np.log2(np.concatenate(distances)).sum(), abs=1e-3)


@pytest.mark.parametrize("kind", ["smooth", "counts", "holes"])
def test_ties_and_holes_keep_the_filters_level_and_power(kind):
    values, is_control = table(57, 57, 3000)
    if kind == "counts":
        values = np.rint(values).clip(-1, 2)
    elif kind == "holes":
        values[np.random.default_rng(2).random(values.shape) < 0.05] = np.nan
    values[:, -1], values[:, -2] = 7, np.nan
    passed = filter_of(values, is_control, 999, 49)[0]
    assert passed[:3].all() and not passed[-2:].any()
    assert passed[3:].mean() == pytest.approx(0.05, abs=0.025)


def test_the_rank_test_is_mann_whitneys_within_the_given_rows():
    values, is_control = table(30, 41, 6)
    values[:, 1], values[::9, 2], values[:, 5] = np.rint(values[:, 1]), np.nan, 3
    rows = np.arange(5, 60)
    z, present = SortedTable(values, np.random.default_rng(0)).rank_test(
        rows, is_control[rows] * 1.0
    )
    groups = (values[rows][side, :5] for side in (is_control[rows], ~is_control[rows]))
    expected = stats.mannwhitneyu(
        *groups, use_continuity=False, method="asymptotic", nan_policy="omit"
    )
    np.testing.assert_allclose(2 * special.ndtr(-np.abs(z[:5])), expected.pvalue)
    assert np.isnan(z[5])
    np.testing.assert_array_equal(present, np.isfinite(values[rows]).sum(axis=0))
