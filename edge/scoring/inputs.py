"""The values that a model needs of an assessment, or what to repeat. Nothing is ever imputed."""

from collections.abc import Iterable, Sequence

from edge.features import isometric, reach
from edge.scoring.description import Description
from edge.trial import Measurement


class Withheld(Exception):
    """There is no score. The message reads `code: explanation`."""


def _lacks(name: str, trial: Measurement, feature: str) -> Withheld:
    which = trial.file or f"{trial.task}, attempt {trial.attempt}"
    why = trial.missing.get(feature, "its sensor was not recorded")
    return Withheld(f"missing_feature: the model needs `{name}`, but {why}; repeat {which}")


def of_reaches(
    valid: Sequence[Measurement], combined: reach.Combined | None, needed: int, names: Iterable[str]
) -> dict[str, float]:
    if combined is None or len(valid) < needed:
        raise Withheld(f"too_few_trials: {len(valid)} valid trials, and the model needs {needed}")
    inputs = {}
    for name in names:
        if (value := combined.features.get(name)) is None or combined.trials_with[name] < needed:
            raise _lacks(name, next(t for t in valid if t.features.get(name) is None), name)
        inputs[name] = value
    return inputs


def _of_effort(trials: Sequence[Measurement], name: str, onset_sensors: Sequence[str]) -> float:
    task, attempt, feature = isometric.split_name(name)
    step = f"{task}, attempt {attempt}"
    made = [trial for trial in trials if (trial.task, trial.attempt) == (task, attempt)]
    if not made:
        hint = "" if any(t.task for t in trials) else "; name files as glass-1.csv, or use a cohort"
        raise Withheld(f"too_few_trials: the model needs {step}, which is not there{hint}")
    if not any(trial.valid for trial in made):
        if made[-1].outcome == "unable":
            raise Withheld(f"unable: no effort at {step}, which the model needs")
        raise Withheld(f"missing_feature: repeat {step}, which has {made[-1].problems[0]}")
    alike = [trial for trial in made if trial.onset_sensors == list(onset_sensors)]
    if not alike:
        raise Withheld(
            f"missing_feature: the model finds the onset with {', '.join(onset_sensors) or 'none'} "
            f"as its `onset_sensors`, but {step} did not; repeat it"
        )
    tries = isometric.tries_of(alike).get((task, attempt), alike)
    if (value := isometric.best_of(tries).get(feature)) is None:
        raise _lacks(name, tries[0], feature)
    return value


def of_efforts(
    trials: Sequence[Measurement], onset_sensors: Sequence[str], names: Iterable[str]
) -> dict[str, float]:
    return {name: _of_effort(trials, name, onset_sensors) for name in names}


def lacks_needed(trial: Measurement, names: Iterable[str], description: Description) -> bool:
    """Whether the model needs something of this valid trial that it lacks."""
    if description.feature_set != "isometric":
        return False
    own = [name for name in names if isometric.split_name(name)[:2] == (trial.task, trial.attempt)]
    try:
        of_efforts([trial], description.onset_sensors, own)
    except Withheld:
        return True
    return False
