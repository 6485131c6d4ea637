"""Applies a model to an assessment's features: support, prior, estimates and standing."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from edge.scoring.description import FACTORS, POSTERIOR, Head
from edge.scoring.inputs import Withheld
from edge.scoring.model import Model
from edge.scoring.report import Counts, Report, Score, Standing
from edge.trial import Floats

# Gives the named features, or raises `Withheld`.
Lookup = Callable[[Sequence[str]], Mapping[str, float]]
R = TypeVar("R", bound=Report)


def posterior(log_likelihood_ratio: float, prior: float) -> float:
    """Bayes' rule, in a form that cannot overflow."""
    log_odds = log_likelihood_ratio + math.log(prior / (1 - prior))
    return math.exp(-np.logaddexp(0.0, -log_odds))


def _outside_support(head: Head, standardised: Floats) -> Withheld:
    if impairment := head.impairment:
        offset = standardised.clip(-1e6, 1e6) - impairment.control_centre
        along = offset @ impairment.axis
        if along > impairment.worst_patient and along > 0.7 * np.linalg.norm(offset):
            return Withheld(
                "outside_support: more impaired than anyone that the model was trained on"
            )
    return Withheld(
        "outside_support: unlike anyone that the model was trained on; check the sensors, and that "
        "the task was done as asked"
    )


def _evaluate(model: Model, name: str, head: Head, features: Mapping[str, float]) -> list[float]:
    # Standardised here in float64: inside the float32 graph that would cost accuracy.
    standardised = np.array([i.standardise(features[i.name]) for i in head.inputs])
    values, distance = model.evaluate(name, standardised)
    # Far from everyone, the class with the wider kernel would win with certainty.
    if not distance <= head.max_distance:
        raise _outside_support(head, standardised)
    return values


def _score(model: Model, features: Mapping[str, float], lookup: Lookup, prior: float) -> Score:
    control, stroke = _evaluate(model, POSTERIOR, model.description.posterior, features)
    score = Score(posterior(control - stroke, prior), control - stroke, prior)
    for name, estimator in model.description.estimators.items():
        try:
            own = lookup(estimator.head.features)
            (value,) = _evaluate(model, f"estimate.{name}", estimator.head, own)
            score.estimates[name] = estimator.interval.around(value)
        except Withheld as why:
            score.estimates[name], score.estimates_withheld[name] = None, str(why)
    return score


def _standing(value: float, controls: Sequence[float]) -> Standing:
    """`controls` are evenly spaced quantiles. A count stands amid its equals."""
    last, near = len(controls) - 1, 1e-4 * abs(value)
    below, above = bisect_left(controls, value - near), bisect_right(controls, value + near)
    if below < above:
        rank = (below + above - 1) / 2
    elif 0 < below <= last:
        rank = below - (controls[below] - value) / (controls[below] - controls[below - 1])
    else:
        rank = min(below, last)
    median = (controls[last // 2] + controls[(last + 1) // 2]) / 2
    return Standing(value, median, 100 * rank / max(last, 1))


def _standings(head: Head, features: Mapping[str, float]) -> dict[str, Standing]:
    return {i.name: _standing(features[i.name], i.controls) for i in head.inputs if i.controls}


def mark_model(report: R, model: Model | None) -> R:
    if model:
        report.model, report.synthetic = model.id, model.description.synthetic
        report.cautions = list(model.description.cautions)
    return report


def apply_model(report: R, model: Model, lookup: Lookup, prior: float | None) -> R:
    head = model.description.posterior
    try:
        report.against_controls = _standings(head, features := lookup(head.features))
        prior = model.description.prior if prior is None else prior
        report.score = _score(model, features, lookup, prior)
    except Withheld as why:
        report.withheld = str(why)
    if factors := model.description.factors:
        try:
            values = _evaluate(model, FACTORS, factors.head, lookup(factors.head.features))
            report.factors = dict(zip(factors.names, values, strict=True))
        except Withheld as why:
            report.factors_withheld = str(why)
    return mark_model(report, model)


def report_on_features(
    features: Mapping[str, float | None], model: Model, prior: float | None
) -> Report:
    """Scores features that were computed elsewhere, so it cannot check how they were measured."""
    numbers = np.array([features.get(name) for name in model.features], float).tolist()
    given = {
        n: v if math.isfinite(v) else None for n, v in zip(model.features, numbers, strict=True)
    }

    def lookup(names: Sequence[str]) -> dict[str, float]:
        found = {name: value for name in names if (value := given[name]) is not None}
        if lacking := [name for name in names if name not in found]:
            raise Withheld(f"missing_feature: the model needs `{lacking[0]}`")
        return found

    report = Report(trials=[], counts=Counts(0, 0, 0, 0, 0, 0), features=given, by_task={})
    return apply_model(report, model, lookup, prior)
