import numpy as np
import pytest
from scipy import optimize

import rehabnode
from calibration.training.courses import fit_course
from calibration.training.factors import NotFitted

DAYS = np.array([0, 0.5, 1, 2, 3, 5, 7, 10, 14, 21, 28, 35, 42])
PLANTED = {
    "line": (lambda t: 5 - 0.07 * t, []),
    "exponential": (lambda t: 1 + 4 * np.exp(-t / 6), [6]),
    "double_exponential": (lambda t: 1 + 2 * np.exp(-t / 0.8) + 3 * np.exp(-t / 14), [0.8, 14]),
}


@pytest.mark.parametrize("form", PLANTED)
def test_bic_picks_the_planted_form_and_finds_its_time_constants(form):
    curve, taus = PLANTED[form]
    courses = []
    for seed in range(40):
        rng, subjects = np.random.default_rng(seed), np.arange(10).repeat(len(DAYS))
        days = np.tile(DAYS, 10)
        values = curve(days) + rng.normal(0, 2, 10)[subjects] + rng.normal(0, 0.15, len(days))
        values[rng.random(len(days)) < 0.2] = np.nan  # missed visits
        courses.append(fit_course(21 + days, values, subjects))
    right = [course for course in courses if course.form == form]
    assert len(right) >= 36
    assert np.median([course.taus_days for course in right], axis=0) == pytest.approx(taus, rel=0.1)


def test_one_patients_course_is_scipys_least_squares():
    values = PLANTED["exponential"][0](DAYS) + np.random.default_rng(0).normal(0, 0.1, len(DAYS))
    course = fit_course(DAYS, values)
    expected, _ = optimize.curve_fit(
        lambda t, c, a, tau: c + a * np.exp(-t / tau), DAYS, values, (1, 4, 6)
    )
    assert [course.level, *course.amplitudes, *course.taus_days] == pytest.approx(
        expected, rel=1e-3
    )
    assert course.at(DAYS) == pytest.approx(values, abs=0.3)


def test_what_cannot_be_fitted_is_named():
    with pytest.raises(NotFitted, match="too few visits"):
        fit_course(DAYS[:2], np.array([1.0, 2.0]))
    with pytest.raises(NotFitted, match="constant"):
        fit_course(DAYS, np.ones(len(DAYS)))
    assert "too few visits" in fit_course(DAYS[:4], DAYS[:4] ** 2).not_fitted["exponential"]
    assert "did not converge" in fit_course(DAYS, DAYS**2).not_fitted["exponential"]


def test_real_patients_give_the_model_an_expected_band(data):
    summary, model, _ = rehabnode.train(data / "fingers/features.csv")
    band = model.description.bands["estimate.fma"]
    assert band.days == (7, 28, 84, 168, 364)
    assert all(
        low <= mid <= high for low, mid, high in zip(band.low, band.median, band.high, strict=True)
    )
    assert band.median[-1] > band.median[0] + 5
    courses = summary.courses["estimate.fma"]
    assert courses.by_group["stroke"].form == "exponential"
    assert courses.comparisons.first_to_last < 0.001
