"""Cuts a report down to what a result holds."""

from collections.abc import Set
from typing import TypeVar

import msgspec

from edge.features import headline
from edge.scoring.model import Model
from edge.scoring.report import Report

T = TypeVar("T")


def _only(values: dict[str, T], names: Set[str]) -> dict[str, T]:
    if len(values) > 2 * len(names):
        return {name: values[name] for name in names if name in values}
    kept = values.copy()  # far quicker than to grow one
    for name in values.keys() - names:
        del kept[name]
    return kept


def abridge(report: Report, model: Model | None) -> None:
    """Each trial was published whole when it ended; a result keeps the main features."""
    needed = model.features if model else []
    fullest = max((trial.features for trial in report.trials), key=len, default={})
    names = dict.fromkeys(
        [*headline(fullest), *needed, *sorted((model and model.trial_features) or ())]
    ).keys()
    report.trials = [
        msgspec.structs.replace(
            trial, features=_only(trial.features, names), missing=_only(trial.missing, names)
        )
        for trial in report.trials
    ]
    report.by_task = {task: _only(features, names) for task, features in report.by_task.items()}
    if not report.by_task:  # efforts, whose catalogue would take megabytes
        report.features = {name: report.features.get(name) for name in needed}
