"""What training finds, and what it must not find."""

import os

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import rehabnode
from calibration.training import train as training
from calibration.training.loading import from_table
from edge.features.from_files import FileOptions
from edge.scoring.scores import posterior
from tests.support.cohorts import cohort, noise
from tests.support.sizes import sized


def named(row):
    return {f"f{i}": value for i, value in enumerate(row)}


def test_real_drinking_reaches_its_auc(data):
    summary = rehabnode.train(data / "drinking/cohort.csv").summary
    assert summary.exported
    assert summary.nested.auc >= 0.88
    assert summary.scored >= 0.95


def test_a_plain_kde_on_six_fixed_features_tells_real_patients_from_controls(data):
    fixed = ["duration_s", "mv_m_s", "peak_speed_m_s", "npk", "sparc", "ldlj_4hz"]
    summary = rehabnode.train(
        data / "drinking/cohort.csv", features=fixed, classifier="kde"
    ).summary
    assert summary.selected == fixed
    assert summary.nested.auc >= 0.75


def test_real_fingers_give_an_estimate_with_an_honest_interval(data):
    figures = rehabnode.train(data / "fingers/features.csv").summary.clinical["fma"]
    assert figures.estimate_r >= 0.83
    assert figures.posterior_r > 0.5
    assert list(figures.posterior_r_by_day) == ["7", "28", "84", "168", "364"]
    assert 0.85 <= figures.coverage_more_impaired <= figures.coverage <= 0.95
    assert 5 < figures.smallest_real_difference < 10


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize("visits", [1, 3])
def test_noise_gives_no_model(recipe, visits):
    own, is_control = noise(visits, 57, 57, sized(2000, 59_472))
    # Visits resemble one another, so a split by row would find every subject again.
    values = own.repeat(visits, axis=0)
    values += 0.1 * np.random.default_rng(9).standard_normal(values.shape)
    subjects = np.arange(114).repeat(visits)
    trained = rehabnode.train(
        cohort(values, is_control.repeat(visits), subjects=subjects), recipe=recipe
    )
    print(recipe, visits, trained.summary.nested, trained.summary.apparent)
    assert (trained.summary.exported, trained.model) == (False, None)
    assert trained.summary.nested.accuracy == pytest.approx(0.5, abs=0.13)
    assert max(trained.summary.by_subset_size["kde"]) > 0.7  # the paper's figure is fooled


def test_at_most_one_shuffled_cohort_in_twenty_exports():
    values, is_control = noise(0, 12, 14, 8, planted=3)
    rng = np.random.default_rng(0)
    shuffled = (cohort(values, rng.permutation(is_control)) for _ in range(sized(8, 200)))
    exported = [rehabnode.train(each).summary.exported for each in shuffled]
    print(f"{sum(exported)} of {len(exported)} exported")
    assert np.mean(exported) <= 0.05


def test_planted_features_are_found():
    summary = rehabnode.train(cohort(*noise(0, 57, 57, sized(5000, 59_472), 6, effect=1.3))).summary
    print(summary.selected, summary.nested)
    assert len(set(summary.selected) & set(named(range(6)))) >= 5
    assert len(summary.selected) <= 10
    assert summary.nested.auc > 0.93


def test_weak_correlated_features_do_as_well_as_in_an_rbf_svm():
    gaps = []
    for seed in range(sized(1, 10)):
        factors, is_control = noise(seed, 50, 50, 10, planted=10, effect=0.5)
        rng = np.random.default_rng(seed + 100)
        values = 0.3 * factors @ rng.normal(size=(10, 150)) + rng.normal(size=(100, 150))
        svm, folds = (
            make_pipeline(StandardScaler(), SVC()),
            StratifiedKFold(10, shuffle=True, random_state=0),
        )
        decisions = cross_val_predict(svm, values, is_control, cv=folds, method="decision_function")
        gaps.append(
            rehabnode.train(cohort(values, is_control)).summary.nested.auc
            - roc_auc_score(is_control, decisions)
        )
    print(f"mean AUC less the SVM's: {np.mean(gaps):+.3f}")
    assert np.mean(gaps) > -0.03


@pytest.mark.parametrize("classifier", ["lssvm", "kde"])
def test_with_unequal_groups_neutral_evidence_gives_the_prior(classifier):
    midway = []
    for seed in range(20):
        table = cohort(*noise(seed, 15, 60, 2, planted=2, effect=1.5))
        model = rehabnode.train(table, classifier=classifier, features=["f0", "f1"]).model
        midway.append(
            [rehabnode.score(model, named([0, 0]), prior=p).score.p_normal for p in (0.2, 0.5)]
        )
    assert np.mean(midway, axis=0) == pytest.approx([0.2, 0.5], abs=0.06)


def severity_cohort(seed, patients, controls=20):
    rng = np.random.default_rng(seed)
    fma = np.r_[np.full(controls, 66), rng.uniform(5, 62, patients).round()]
    lost = (66 - fma[:, None]) / 20
    values = lost * [1, -1, 0.5, 0, 0, 0] + rng.normal(size=(len(fma), 6)) * (0.2 + 0.2 * lost)
    return values, fma == 66, fma


def test_intervals_cover_new_patients_also_the_more_impaired():
    covered, lower = [], []
    for seed in range(sized(2, 20)):
        values, is_control, fma = severity_cohort(seed, 120)
        model = rehabnode.train(cohort(values, is_control, clinical={"fma": fma})).model
        for row, _, true in zip(*severity_cohort(1000 + seed, 500, 0), strict=True):
            score = rehabnode.score(model, named(row)).score
            if score and (estimate := score.estimates["fma"]):
                assert 0 <= estimate.low <= estimate.value <= estimate.high <= 66
                covered.append(estimate.low <= true <= estimate.high)
                lower.append(true < 33)
    print("covered, and in the lower half:", np.mean(covered), np.mean(covered, where=lower))
    assert len(covered) >= 0.95 * 500 * sized(2, 20)
    assert np.mean(covered) == pytest.approx(0.9, abs=0.05)
    assert np.mean(covered, where=lower) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("classifier", ["lssvm", "kde"])
def test_the_model_is_small_and_agrees_with_float64(classifier):
    values, is_control, fma = severity_cohort(0, 57, 57)
    data = from_table(cohort(values, is_control, clinical={"fma": fma}), FileOptions())
    trained = training.train(
        data, training.Choices(classifier=classifier, features=tuple(data.names))
    )
    print(len(trained.model_bytes), "bytes")
    assert len(trained.model_bytes) < 16_000
    model, predictor = rehabnode.Model(trained.model_bytes), trained.posterior.predictor
    estimator = trained.estimates["fma"].validated.predictor
    for row in values + np.random.default_rng(0).normal(0, 0.05, values.shape):
        score = rehabnode.score(model, named(row)).score
        ratio, estimate = (
            p.machine.predict(p.scaling.apply(row[None, p.columns]))[0]
            for p in (predictor, estimator)
        )
        assert score.p_normal == pytest.approx(posterior(ratio, 0.5), abs=1e-4)
        assert score.estimates["fma"].value == pytest.approx(np.clip(estimate, 0, 66), abs=0.01)


def test_beyond_the_support_the_reason_tells_worse_from_unlike():
    model = rehabnode.train(
        cohort(*noise(0, 30, 30, 2, planted=2, effect=3)), features=["f0", "f1"]
    ).model
    assert "more impaired than anyone" in rehabnode.score(model, named([-9, -9])).withheld
    assert "unlike anyone" in rehabnode.score(model, named([9, -9])).withheld
    assert "`f1`" in rehabnode.score(model, named([0, np.nan])).withheld


def test_a_seed_gives_the_same_model_on_one_core_as_on_all():
    table, cores = cohort(*noise(0, 30, 30, 1200, planted=4, effect=2)), os.sched_getaffinity(0)
    on_all = rehabnode.train(table, seed=5).summary
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert rehabnode.train(table, seed=5).summary == on_all
    finally:
        os.sched_setaffinity(0, cores)
    assert on_all.model is not None
    assert rehabnode.train(table, seed=6).summary.model != on_all.model


def test_confounding_is_flagged_in_the_model():
    table = cohort(*noise(0, 20, 20, 3, planted=3, effect=2))
    for i, visit in enumerate(table.visits):
        visit.age, visit.sex, visit.node = 30.0 + i, "fm"[i % 2], "lab" if i < 18 else "ward"
    trained = rehabnode.train(table, features=["f0"])
    assert [name for name, c in trained.summary.confounds.items() if c.flagged] == ["age", "node"]
    assert len(rehabnode.score(trained.model, named([0])).cautions) == 2


def test_patients_train_with_their_first_visit_or_those_under_a_threshold():
    first, is_control = noise(0, 15, 15, 2, planted=2, effect=4)
    recovered = noise(1, 15, 0, 2, planted=2, effect=4)[0]
    values, groups = np.vstack([recovered, first]), np.r_[np.zeros(15, bool), is_control]
    visits = {
        "subjects": np.r_[15:30, 0:30],
        "clinical": {"fma": np.r_[[64] * 15, [66] * 15, [20] * 15]},
    }
    by_day = cohort(values, groups, days=np.r_[[90] * 15, [7] * 30], **visits)
    assert rehabnode.train(by_day).summary.nested.auc > 0.99
    assert (
        rehabnode.train(
            cohort(values, groups, **visits), impaired_below=("fma", 50)
        ).summary.nested.auc
        > 0.99
    )
