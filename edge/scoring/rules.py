"""The rules that decide whether an assessment gets a score. A wrong one is worse than none."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from edge.features import VERSIONS, isometric, reach
from edge.protocols import IsometricProtocol, Protocol
from edge.scoring.inputs import Withheld, model_inputs
from edge.scoring.model import Description, Model, Support
from edge.scoring.report import Counts, Report, Score, Standing
from edge.trial import SPOILED, Floats, Measurement

NO_MODEL = "no_model: there is no model, so only features are given"


def count_trials(trials: Sequence[Measurement]) -> Counts:
    outcomes = Counter(trial.outcome for trial in trials)
    tries = Counter((trial.task, trial.attempt) for trial in trials if trial.attempt)
    return Counts(
        attempted=len(trials),
        valid=sum(trial.valid for trial in trials),
        completed=outcomes["completed"],
        unable=outcomes["unable"],
        spoiled=sum(outcomes[outcome] for outcome in SPOILED),
        repeated=tries.total() - len(tries),
    )


def check_ability(counts: Counts, protocol: Protocol) -> None:
    """The trials that a very impaired person did manage would flatter them."""
    tried = counts.valid + counts.unable
    if counts.unable > protocol.max_unable_fraction * tried:
        raise Withheld(f"unable: unable to perform {counts.unable} of {tried} trials")


def check_suits(description: Description, rig: str, protocol: Protocol) -> None:
    if description.rig != rig:
        raise Withheld(f"wrong_model: the model is for `rig` {description.rig}, not {rig}")
    if description.feature_set != protocol.feature_set:
        raise Withheld(
            f"wrong_model: the model is for protocol {description.protocol}, whose `feature_set` "
            f"is {description.feature_set}, not {protocol.feature_set}"
        )
    if description.feature_version != VERSIONS[protocol.feature_set]:
        raise Withheld(
            f"wrong_model: the model has `feature_version` {description.feature_version}, and this "
            f"release computes version {VERSIONS[protocol.feature_set]}; train it again"
        )
    settings = protocol.measurement_settings()
    differing = [name for name in settings if settings[name] != description.settings.get(name)]
    if differing:
        raise Withheld(
            f"wrong_model: the model is for protocol {description.protocol}; protocol "
            f"{protocol.name} as used here differs in `{'`, `'.join(differing)}`"
        )


def _check_support(support: Support, standardised: Floats, distance: float) -> None:
    """Far from everyone, the class with the wider kernel would win with certainty."""
    if distance <= support.max_distance:
        return
    offset = standardised.clip(-1e6, 1e6) - support.control_centre
    along = offset @ support.impairment_axis
    if along > support.worst_patient and along > 0.7 * np.linalg.norm(offset):
        raise Withheld("outside_support: more impaired than anyone that the model was trained on")
    raise Withheld(
        "outside_support: unlike anyone that the model was trained on; check the sensors, and that "
        "the task was done as asked"
    )


def posterior(log_likelihood_ratio: float, prior: float) -> float:
    """Bayes' rule, in a form that cannot overflow."""
    log_odds = log_likelihood_ratio + math.log(prior / (1 - prior))
    return math.exp(-np.logaddexp(0.0, -log_odds))


def score_features(features: Mapping[str, float], model: Model, prior: float | None) -> Score:
    standardised = model.standardise(features)
    evidence = model.evaluate(standardised)
    _check_support(model.description.support, standardised, evidence.distance)
    prior = model.description.prior if prior is None else prior
    return Score(
        posterior(evidence.log_likelihood_ratio, prior), evidence.log_likelihood_ratio, prior
    )


def _standings(features: Mapping[str, float], model: Model) -> dict[str, Standing]:
    standings = {}
    for feature in model.description.inputs:
        value, controls = features[feature.name], np.array(feature.controls)
        levels = np.linspace(0, 100, len(controls))
        tied = levels[controls == value]  # counts tie, and stand in the middle of their equals
        percentile = tied.mean() if len(tied) else np.interp(value, controls, levels)
        standings[feature.name] = Standing(value, float(np.median(controls)), float(percentile))
    return standings


def _by_task(valid: Sequence[Measurement]) -> dict[str, dict[str, float | None]]:
    tasks = defaultdict(list)
    for trial in valid:
        if trial.task:
            tasks[trial.task].append(trial)
    return {task: reach.combine(members) for task, members in tasks.items()}


def report_on(
    trials: Sequence[Measurement],
    rig: str,
    protocol: Protocol,
    model: Model | None = None,
    prior: float | None = None,
) -> Report:
    """Scores one assessment. The node and `analyse` both call this."""
    valid = [trial for trial in trials if trial.valid]
    efforts = isinstance(protocol, IsometricProtocol)
    report = Report(
        trials=list(trials),
        counts=count_trials(trials),
        features=isometric.combine(valid) if efforts or not valid else reach.combine(valid),
        by_task={} if efforts else _by_task(valid),
        score=None,
        withheld=None,
        factors=None,
        against_controls={},
        model=model.id if model else None,
        synthetic=model is not None and model.description.synthetic,
    )
    try:
        check_ability(report.counts, protocol)
        if model is None:
            raise Withheld(NO_MODEL)
        check_suits(model.description, rig, protocol)
        inputs = model_inputs(trials, model.features, model.description)
        report.against_controls = _standings(inputs, model)
        report.score = score_features(inputs, model, prior)
    except Withheld as why:
        report.withheld = str(why)
    return report
