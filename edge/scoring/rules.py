"""The rules that decide whether an assessment gets a score. A wrong one is worse than none."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from edge.features import VERSIONS, isometric, reach
from edge.protocols import IsometricProtocol, Protocol
from edge.scoring.description import Description
from edge.scoring.inputs import Withheld, model_inputs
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


def _by_task(valid: Sequence[Measurement]) -> dict[str, dict[str, float | None]]:
    tasks = defaultdict(list)
    for trial in valid:
        if trial.task:
            tasks[trial.task].append(trial)
    return dict(zip(tasks, reach.combine_each([*tasks.values()]), strict=True)) if tasks else {}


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
    )
    try:
        check_ability(report.counts, protocol)
        if model is None:
            raise Withheld(NO_MODEL)
        check_suits(model.description, rig, protocol)
    except Withheld as why:
        report.withheld = str(why)
        return mark_model(report, model)
    lookup: Lookup = partial(model_inputs, trials, description=model.description)
    with suppress(Withheld):  # as a rule every head has its inputs, and once is enough
        every = lookup(model.features)
        lookup = lambda _: every  # noqa: E731
    return apply_model(report, model, lookup, prior)
