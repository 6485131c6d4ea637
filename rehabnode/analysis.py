"""Features and scores from files: what `rehabnode analyse` does."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import msgspec

from edge.cores import on_all_cores
from edge.errors import InputError
from edge.features.from_files import FileOptions, MeasuredFile, common_setting, measure_files
from edge.files.cohort import is_cohort, read_cohort
from edge.files.disk import StrPath
from edge.files.table import column_key
from edge.files.visits import Cohort, Listed
from edge.scoring.model import Model
from edge.scoring.report import Report
from edge.scoring.rules import count_trials, report_on
from edge.scoring.scores import mark_model, report_on_features
from edge.trial import Origin, Side


class Analysis(Report, kw_only=True):
    """Of one assessment. A cohort's lists all its trials, and has each visit in `assessments`."""

    rig: str | None = None
    protocol: str | None = None
    side: Side | None = None
    origins: list[Origin] | None = None  # of the node's recordings
    subject: str | None = None
    visit: str | None = None
    assessments: list["Analysis"] | None = None


def _without_score(files: Sequence[MeasuredFile], why: str) -> Analysis:
    trials = [file.measurement for file in files]
    return Analysis(
        trials=trials, counts=count_trials(trials), features={}, by_task={}, withheld=why
    )


def _assessment(
    files: Sequence[MeasuredFile], model: Model | None, prior: float | None
) -> Analysis:
    try:
        setting = common_setting((file.setting, file.measurement.file) for file in files)
    except InputError as error:
        return _without_score(files, f"mixed_files: {error}")
    if setting is None:
        return _without_score(files, "too_few_trials: no file could be read")
    sides = {file.side for file in files if file.side}
    if len(sides) > 1:
        return _without_score(files, "mixed_files: the files are of both arms")
    report = report_on([file.measurement for file in files], *setting, model, prior)
    return Analysis(
        **msgspec.structs.asdict(report),
        rig=setting.rig,
        protocol=setting.protocol.name,
        side=sides.pop() if sides else None,
        origins=sorted({file.origin for file in files if file.origin}) or None,
    )


def _cohort(paths: list[Path], mapped: bool) -> Cohort | None:
    if not paths:
        raise InputError("no files given")
    cohorts = [path for path in paths if is_cohort(path, or_table=not mapped)]
    if cohorts and len(paths) > 1:
        raise InputError(f"{cohorts[0]}: a cohort must be analysed by itself")
    return read_cohort(cohorts[0]) if cohorts else None


def _loaded(model: Model | StrPath) -> Model:
    return model if isinstance(model, Model) else Model.load(model)


def _check_prior(prior: float | None) -> None:
    if prior is not None and not 0 < prior < 1:
        raise InputError(f"`prior` must be between 0 and 1, not {prior}")


def score(
    model: Model | StrPath, features: Mapping[str, float | None], *, prior: float | None = None
) -> Analysis:
    """Scores one assessment's named features. It cannot check how they were measured."""
    _check_prior(prior)
    return Analysis(**msgspec.structs.asdict(report_on_features(features, _loaded(model), prior)))


def _score_table(cohort: Cohort, model: Model | None, prior: float | None) -> list[Analysis]:
    if model is None:
        raise InputError("this is a table of features already; give a model to score it with")
    unread = {column_key(title): title for title in cohort.passed_over}
    if title := next(filter(None, map(unread.get, map(column_key, model.features))), None):
        raise InputError(f"the model needs `{title}`, but that column has text and no plain number")
    columns = {column_key(name): column for column, name in enumerate(cohort.names)}
    needed = {name: columns[key] for name in model.features if (key := column_key(name)) in columns}
    rows = cohort.values[:, [*needed.values()]].tolist()
    return [score(model, dict(zip(needed, row, strict=True)), prior=prior) for row in rows]


def analyse(
    files: StrPath | Iterable[StrPath],
    *,
    protocol: StrPath | None = None,
    model: Model | StrPath | None = None,
    column_map: StrPath | None = None,
    side: Side | None = None,
    rig: str | None = None,
    prior: float | None = None,
) -> Analysis:
    """Each file is one trial of one assessment, or a single cohort CSV lists several assessments.

    A file that cannot be read gives an invalid trial with the cause, and the others go on.
    """
    _check_prior(prior)
    if side not in (None, "left", "right"):
        raise InputError(f"`side` must be left or right, not {side!r}")
    model = None if model is None else _loaded(model)
    options = FileOptions.load(protocol, rig, column_map)
    if model:
        options = replace(options, wanted=model.trial_features)
    paths = [Path(files)] if isinstance(files, str | PathLike) else list(map(Path, files))
    cohort = _cohort(paths, column_map is not None)
    if cohort is None:
        # A file named twice would count as two trials.
        unique = {path.resolve(): Listed(path) for path in paths}.values()
        return _assessment(measure_files([*unique], side, options), model, prior)

    visits, measured = cohort.visits, []
    if cohort.names:
        assessments = _score_table(cohort, model, prior)
    else:
        each = on_all_cores(lambda v: measure_files(v.trials, v.side or side, options), visits)
        assessments = []
        for own in each:
            measured += own
            assessments.append(_assessment(own, model, prior))
    for assessment, visit in zip(assessments, visits, strict=True):
        assessment.subject, assessment.visit = visit.subject, visit.visit
    if len(assessments) == 1:
        return msgspec.structs.replace(assessments[0], assessments=assessments)
    why = "several_assessments: each has its own score, in `assessments`"
    whole = _without_score(measured, why)
    whole.assessments = assessments
    return mark_model(whole, model)
