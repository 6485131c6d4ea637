import numpy as np
import pytest
from statsmodels.multivariate.factor import Factor

import rehabnode
from calibration.training import factors
from calibration.training.factors import NotFitted, find_factors
from edge.kernels.generation import PARAMETERS

AMONG = np.array([[1, -0.5, 0.4], [-0.5, 1, -0.2], [0.4, -0.2, 1]])


def planted(markers, seed=0, rows=4000):
    """Each of the ten parameters loads on the factor that `markers` gives it."""
    rng = np.random.default_rng(seed)
    loadings = np.eye(3)[markers] * rng.uniform(0.82, 0.93, (10, 1))
    scores = rng.multivariate_normal(np.zeros(3), AMONG, rows)
    noise = rng.normal(size=(rows, 10)) * np.sqrt(1 - (loadings**2).sum(axis=1))
    return scores @ loadings.T + noise, loadings, scores


AS_IN_THE_PAPER = [0, 1, 0, 1, 1, 0, 2, 2, 2, 0]


@pytest.mark.parametrize("seed", range(5))
def test_planted_correlated_factors_come_back_with_their_names(seed):
    values, loadings, scores = planted(AS_IN_THE_PAPER, seed)
    found = find_factors(values, PARAMETERS)
    order = [*map(found.names.index, ["inefficiency", "speed", "inaccuracy"])]
    assert len(found.names) == 3
    np.testing.assert_allclose(found.loadings[:, order], loadings, atol=0.08)
    np.testing.assert_allclose(found.factor_correlation[np.ix_(order, order)], AMONG, atol=0.07)
    assert np.corrcoef((values @ found.weights[:, order]).T, scores.T).diagonal(3).min() > 0.9


def test_a_name_that_the_loadings_do_not_earn_is_not_given():
    found = find_factors(planted([0, 0, 1, 1, 2, 2, 0, 1, 0, 2])[0], PARAMETERS)
    assert found.names == ["factor_1", "factor_2", "factor_3"]


def test_the_common_variance_is_that_of_statsmodels():
    correlation = np.corrcoef(planted(AS_IN_THE_PAPER)[0].T)
    ours = factors.maximum_likelihood(correlation, 3)
    theirs = Factor(corr=correlation, n_factor=3, method="ml", nobs=4000).fit().loadings
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-4)


def test_what_cannot_be_analysed_is_named(monkeypatch):
    values = planted(AS_IN_THE_PAPER)[0]
    with pytest.raises(NotFitted, match="too few reaches: there are 30"):
        find_factors(values[:30], PARAMETERS)
    with pytest.raises(NotFitted, match="singular: npk, cont_l determine"):
        find_factors(values[:, [0, 1, 2, 3, 4, 2, 6, 7, 8, 9]], PARAMETERS)
    with pytest.raises(NotFitted, match="no factor explains"):
        find_factors(np.random.default_rng(0).normal(size=(4000, 10))[:, :3], PARAMETERS[:3])
    minimize = factors.optimize.minimize
    monkeypatch.setattr(
        factors.optimize, "minimize", lambda *a, **k: minimize(*a, **k, options={"maxiter": 1})
    )
    with pytest.raises(NotFitted, match="did not converge"):
        find_factors(values, PARAMETERS)


@pytest.mark.parametrize("singular", [False, True])
def test_a_bad_parameter_spoils_no_more_than_the_factors(singular):
    values, _, scores = planted(AS_IN_THE_PAPER, rows=60)
    values[:, 3] = values[:, 0] if singular else 1
    cohort = rehabnode.cohort_of(
        values, np.where(scores[:, 0] < 0, "control", "stroke"), names=PARAMETERS
    )
    summary, model, _ = rehabnode.train(cohort)
    report = rehabnode.score(model, dict(zip(PARAMETERS, values[0], strict=True)))
    assert report.score is not None
    assert (report.factors is None) == singular
    assert (
        "singular" in summary.factors.why_not
        if singular
        else summary.factors.constant == ["sigma_s"]
    )


def test_real_subjects_get_factors_and_one_parts_the_groups(data):
    summary, model, _ = rehabnode.train(data / "drinking/cohort.csv")
    assessments = rehabnode.analyse(data / "drinking/cohort.csv", model=model).assessments
    scores = np.array([a.factors["inefficiency"] for a in assessments])
    controls, patients = scores[:20], scores[20:]
    assert (controls.mean(), controls.std(ddof=1)) == pytest.approx((0, 1), abs=1e-4)
    assert np.mean(patients[:, None] > controls) == pytest.approx(
        summary.factors.auc["inefficiency"]
    )
    assert summary.factors.auc["inefficiency"] >= 0.8
    assert model.description.bands == {}
    far = rehabnode.score(model, assessments[0].features | {"sigma_s": 50.0})
    assert (far.factors, far.factors_withheld[:15]) == (None, "outside_support")
