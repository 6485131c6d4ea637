"""The rules that decide whether an assessment gets a score. A wrong one is worse than none."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from edge.features import reach
from edge.protocols import Protocol
from edge.scoring.model import Description, Model, Support
from edge.scoring.report import Counts, Report, Score, Standing
from edge.trial import SPOILED, Floats, Measurement

NO_MODEL = "no_model: there is no model, so only features are given"


class Withheld(Exception):
    """There is no score. The message reads `code: explanation`."""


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
    if description.feature_version != reach.VERSION:
        raise Withheld(
            f"wrong_model: the model has `feature_version` {description.feature_version}, and this "
            f"release computes version {reach.VERSION}; train it again"
        )
    settings = protocol.measurement_settings()
    differing = [name for name in settings if settings[name] != description.settings.get(name)]
    if differing:
        raise Withheld(
            f"wrong_model: the model is for protocol {description.protocol}; protocol "
            f"{protocol.name} as used here differs in `{'`, `'.join(differing)}`"
        )


def _model_inputs(trials: Sequence[Measurement], model: Model) -> dict[str, float]:
    needed = model.description.min_valid_trials
    valid = [trial for trial in trials if trial.valid]
    if len(valid) < needed:
        raise Withheld(f"too_few_trials: {len(valid)} valid trials, and the model needs {needed}")
    inputs = {}
    for name, value in reach.combine(valid, model.features, needed).items():
        if value is None:
            trial = next(trial for trial in valid if trial.features.get(name) is None)
            which = trial.file or f"{trial.task}, attempt {trial.attempt}"
            why = trial.missing.get(name, "this release does not compute it")
            raise Withheld(f"missing_feature: the model needs `{name}`, but {why}; repeat {which}")
        inputs[name] = value
    return inputs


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


def report_on(
    trials: Sequence[Measurement],
    rig: str,
    protocol: Protocol,
    model: Model | None = None,
    prior: float | None = None,
) -> Report:
    """Scores one assessment. The node and `analyse` both call this."""
    valid = [trial for trial in trials if trial.valid]
    tasks = defaultdict(list)
    for trial in valid:
        if trial.task:
            tasks[trial.task].append(trial)
    report = Report(
        trials=list(trials),
        counts=count_trials(trials),
        features=reach.combine(valid) if valid else {},
        by_task={task: reach.combine(members) for task, members in tasks.items()},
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
        inputs = _model_inputs(trials, model)
        report.against_controls = _standings(inputs, model)
        report.score = score_features(inputs, model, prior)
    except Withheld as why:
        report.withheld = str(why)
    return report
