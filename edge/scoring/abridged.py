"""Cuts a report down to what a result holds."""

from collections.abc import Collection

import msgspec

from edge.features import headline
from edge.scoring.model import Model
from edge.scoring.report import Report
from edge.trial import Measurement


def _narrowed(trial: Measurement, names: Collection[str]) -> Measurement:
    features = trial.features
    return msgspec.structs.replace(
        trial,
        features={name: features[name] for name in names if name in features},
        missing={name: why for name, why in trial.missing.items() if name in names},
    )


def abridge(report: Report, model: Model | None) -> None:
    """Each trial was published whole when it ended; a result keeps the main features."""
    needed = model.features if model else []
    fullest = max((trial.features for trial in report.trials), key=len, default={})
    names = dict.fromkeys(
        [*headline(fullest), *needed, *sorted((model and model.trial_features) or ())]
    )
    report.trials = [_narrowed(trial, names) for trial in report.trials]
    report.by_task = {
        task: {name: features[name] for name in names if name in features}
        for task, features in report.by_task.items()
    }
    if not report.by_task:  # efforts, whose catalogue would take megabytes
        report.features = {name: report.features.get(name) for name in needed}
