"""The rules that decide whether an assessment gets a score. A wrong one is worse than none."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from edge.features import VERSIONS, isometric, reach
from edge.protocols import IsometricProtocol, Protocol
from edge.scoring.description import Description
from edge.scoring.inputs import Withheld, of_efforts, of_reaches
from edge.scoring.model import Model
from edge.scoring.report import Counts, Report
from edge.scoring.scores import Lookup, apply_model, mark_model
from edge.trial import SPOILED, Measurement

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
    reaches = reach.combine(valid) if valid and not efforts else None
    report = Report(
        trials=list(trials),
        counts=count_trials(trials),
        features=reaches.features if reaches else isometric.combine(valid),
        by_task=reaches.by_task if reaches else {},
    )
    try:
        check_ability(report.counts, protocol)
        if model is None:
            raise Withheld(NO_MODEL)
        check_suits(model.description, rig, protocol)
    except Withheld as why:
        report.withheld = str(why)
        return mark_model(report, model)
    lookup: Lookup
    if efforts:
        lookup = partial(of_efforts, trials, model.description.onset_sensors)
    else:
        lookup = partial(of_reaches, valid, reaches, model.description.min_valid_trials)
    return apply_model(report, model, lookup, prior)
