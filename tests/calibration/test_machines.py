import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KernelDensity

from calibration.learning import machines, selection
from tests.reference import selection as reference
from tests.support.cohorts import noise, sample_of


def test_leaving_a_subject_out_in_closed_form_equals_refitting():
    rng, subject = np.random.default_rng(0), np.array([0, 1, 1, 2, 3, 1, 3, 4, 5, 6, 6])
    points, target, weight = rng.normal(size=(11, 2)), rng.normal(size=11), rng.uniform(0.5, 2, 11)
    kernel = np.exp(-machines.squared_distances(points, points))
    errors = machines.lssvm_path(kernel, np.array([0.3]), target, weight, subject)[2][0]
    for held in (subject == number for number in range(7)):
        system = np.pad(
            kernel[~held][:, ~held] + np.diag(0.3 / weight[~held]), (0, 1), constant_values=1
        )
        system[-1, -1] = 0
        *weights, bias = np.linalg.solve(system, np.r_[target[~held], 0])
        np.testing.assert_allclose(
            errors[held], target[held] - kernel[held][:, ~held] @ weights - bias
        )


def test_the_kde_is_scikit_learns():
    points, is_control = noise(0, 15, 25, 3, planted=2)
    kde, new = machines.Kde.fit(points, is_control), noise(1, 3, 3, 3)[0]
    control, stroke = (
        KernelDensity(bandwidth=variance**0.5).fit(points[side]).score_samples(new)
        for side, variance in zip((is_control, ~is_control), kde.variances, strict=True)
    )
    np.testing.assert_allclose(kde.predict(new), control - stroke)


@pytest.mark.parametrize("features", [4, 200])
def test_the_baseline_is_scikit_learns_ridge_logistic_regression(features):
    (points, is_control), new = noise(0, 15, 25, features, planted=2), noise(1, 3, 3, features)[0]
    found = machines.ridge_logistic(
        points @ points.T, is_control, sample_of(points, is_control).weight, new @ points.T
    )
    fitted = LogisticRegression(class_weight="balanced", tol=1e-10, max_iter=9999).fit(
        points, is_control
    )
    np.testing.assert_allclose(found, fitted.decision_function(new), atol=1e-4)


@pytest.mark.parametrize("classifier", ["kde", "knn", "lssvm"])
def test_the_papers_search_takes_the_references_steps(classifier):
    values, is_control = noise(0, 22, 27, 30, planted=4)
    found = selection.forward_search(
        sample_of(values, is_control), np.arange(30), classifier, as_paper=True, to_the_end=True
    )
    columns, accuracy = reference.forward_search(getattr(reference, classifier), values, is_control)
    assert found.accuracy[:3] == pytest.approx(accuracy[:3])
    assert classifier == "knn" or found.columns == columns  # k-NN's votes tie, and rounding picks


def test_folds_share_the_classes_evenly():
    sample = sample_of(*noise(0, 20, 40, 1))
    fold = sample.folds(10, np.random.default_rng(0))
    assert np.bincount(fold[:20]).tolist() == [2] * 10
    assert np.bincount(fold[20:]).tolist() == [4] * 10
