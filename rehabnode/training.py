"""Training from a cohort's file or from arrays: what `rehabnode train` does."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from calibration.outputs import write_outputs
from calibration.training.loading import from_table, load_dataset
from calibration.training.train import Choices, Summary
from calibration.training.train import train as train_dataset
from edge.errors import InputError, field_error
from edge.features.from_files import FileOptions
from edge.files.disk import StrPath, check_writable
from edge.files.feature_table import check_duplicates
from edge.files.visits import Cohort, Visit
from edge.scoring.model import Model


class Trained(NamedTuple):
    summary: Summary
    model: Model | None  # None if it was no better than chance
    report: Path | None


def cohort_of(
    features: ArrayLike,
    groups: Sequence[str],
    *,
    names: Sequence[str] | None = None,
    subjects: Sequence[object] | None = None,
    days: ArrayLike | None = None,
    clinical: Mapping[str, ArrayLike] | None = None,
) -> Cohort:
    """A cohort for `train`, with a row of `features` for each visit and NaN where missing."""
    values = np.array(features, float)
    if values.ndim != 2 or not values.size or np.isinf(values).any():
        raise InputError("`features` must be a table of finite numbers, with a row for each visit")
    count = len(values)
    names = [f"f{i}" for i in range(values.shape[1])] if names is None else [*map(str, names)]
    if len(set(names)) != len(names) or len(names) != values.shape[1]:
        raise InputError("`names` must name each column once")
    subjects = range(count) if subjects is None else subjects
    numbers = {"days": np.full(count, np.nan) if days is None else days, **(clinical or {})}
    for name, column in {"groups": groups, "subjects": subjects, **numbers}.items():
        if np.asarray(column).shape != (count,):
            raise InputError(f"`{name}` must have a value for each of the {count} rows")
    visits = []
    for row, (subject, group) in enumerate(zip(subjects, groups, strict=True)):
        if group not in ("control", "stroke"):
            raise InputError(f"`groups` must hold control or stroke, not {group!r}")
        own = {name: float(np.asarray(column, float)[row]) for name, column in numbers.items()}
        own = {name: value for name, value in own.items() if np.isfinite(value)}
        kind: Any = str(group)
        visits.append(
            Visit(str(subject), row + 1, group=kind, day=own.pop("days", None), clinical=own)
        )
    check_duplicates(visits, values)
    return Cohort(visits, names, values, [])


def train(
    cohort: StrPath | Cohort,
    out: StrPath | None = None,
    *,
    protocol: StrPath | None = None,
    rig: str | None = None,
    column_map: StrPath | None = None,
    progress: bool = False,
    notify: Callable[[str], None] = lambda _: None,
    **choices: Any,
) -> Trained:
    """Trains on a cohort CSV, or on what `cohort_of` gives. Writes files only if given `out`.

    `choices`: `recipe`, `filter`, `classifier`, `features`, `impaired_below`, `prior`, `seed`.
    """
    try:
        chosen = msgspec.convert(choices, Choices)
    except msgspec.ValidationError as error:
        raise field_error(error) from None
    options, folder = FileOptions.load(protocol, rig, column_map), Path(out) if out else None
    if folder:
        check_writable(folder)
    if isinstance(cohort, str | PathLike):
        data = load_dataset(Path(cohort), options, folder and folder / "cache", progress)
    else:
        data = from_table(cohort, options)
        data.tidy()
    for line in data.dropped_lines():
        notify(f"features not used, as {line}")
    for who, why in data.left_out.items():
        notify(f"left out {who}: {why}")
    training = train_dataset(data, chosen, progress)
    model = Model(training.model_bytes) if training.model_bytes else None
    training.summary.model = model.id if model else None
    return Trained(training.summary, model, write_outputs(training, folder) if folder else None)
