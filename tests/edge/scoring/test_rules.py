import msgspec
import numpy as np
import pytest

import rehabnode
from edge.errors import InputError
from edge.protocols import load_protocol
from edge.scoring.model import Model
from edge.scoring.rules import report_on
from edge.scoring.scores import posterior
from edge.trial import Measurement

CLOCK = load_protocol("clock")
UNABLE = Measurement.refused("unable", "no_movement: still")
FAULT = Measurement.refused("fault", "gap: lost")


@pytest.fixture
def model(clock_model):
    return Model.load(clock_model)


def trials_of(clock_cohort, subject):
    files = sorted((clock_cohort.parent / subject).iterdir())
    return rehabnode.analyse(files, protocol="clock").trials


@pytest.fixture
def control(clock_cohort):
    return trials_of(clock_cohort, "C001")


def test_a_control_and_a_patient_are_told_apart(clock_cohort, control, model):
    report = report_on(control, "robot", CLOCK, model)
    assert report.synthetic
    assert report.score.p_normal > 0.5
    assert report_on(trials_of(clock_cohort, "P012"), "robot", CLOCK, model).score.p_normal < 0.1


def test_the_prior_multiplies_the_odds(control, model):
    assert posterior(0, 0.2) == pytest.approx(0.2)
    assert posterior(np.log(3), 0.25) == pytest.approx(0.5)
    assert (posterior(-1e9, 0.5), posterior(1e9, 0.5)) == (0, 1)
    score = report_on(control, "robot", CLOCK, model, prior=0.01).score
    assert (score.prior, score.p_normal) == (0.01, posterior(score.log_likelihood_ratio, 0.01))


def test_a_model_for_another_rig_protocol_or_version_is_refused(control, model):
    assert "`rig` robot" in report_on(control, "other", CLOCK, model).withheld
    assert "`tasks`" in report_on(control, "robot", load_protocol("free"), model).withheld
    filtered = msgspec.structs.replace(CLOCK, filter_hz=5)
    assert "`filter_hz`" in report_on(control, "robot", filtered, model).withheld
    model.description = msgspec.structs.replace(model.description, feature_version=0)
    assert "`feature_version` 0" in report_on(control, "robot", CLOCK, model).withheld


def test_frequent_inability_withholds_the_score_and_faults_do_not(control, model):
    report = report_on(control + [UNABLE] * 6, "robot", CLOCK, model)
    assert (report.score, report.withheld) == (None, "unable: unable to perform 6 of 22 trials")
    assert report_on(control + [FAULT] * 6, "robot", CLOCK, model).score


def test_too_few_valid_trials_withhold_the_score(control, model):
    assert report_on(control[:11], "robot", CLOCK, model).withheld.startswith("too_few_trials")


def test_a_missing_feature_is_never_imputed(control, model):
    for trial in control[3:]:
        trial.features[model.features[0]] = None
    withheld = report_on(control, "robot", CLOCK, model).withheld
    assert withheld.startswith("missing_feature")
    assert withheld.endswith(f"repeat {control[3].file}")


def test_input_far_from_everyone_gets_no_score(control, model):
    for trial in control:
        trial.features[model.features[0]] = 1e4
    report = report_on(control, "robot", CLOCK, model)
    assert report.score is None
    assert report.withheld.startswith("outside_support")


def test_damage_anywhere_in_a_model_is_refused(clock_model):
    data = clock_model.read_bytes()
    for at in range(0, len(data), 41):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            with pytest.raises(InputError):
                Model(damaged)
