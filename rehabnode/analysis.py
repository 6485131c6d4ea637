"""Features and scores from files: what `rehabnode analyse` does."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import msgspec

from edge.errors import InputError
from edge.features.from_files import FileOptions, MeasuredFile, common_setting, measure_assessments
from edge.files.cohort import Listed, Visit, is_cohort, read_cohort
from edge.files.disk import StrPath
from edge.scoring.model import Model
from edge.scoring.report import Report
from edge.scoring.rules import count_trials, report_on
from edge.trial import Origin, Side


class Analysis(Report, kw_only=True, omit_defaults=True):
    """Of one assessment. A cohort's lists all its trials, and has each visit in `assessments`."""

    rig: str | None
    protocol: str | None
    side: Side | None
    origins: list[Origin] | None = None  # of the node's recordings
    subject: str | None = None
    visit: str | None = None
    assessments: list["Analysis"] | None = None


def _without_score(files: Sequence[MeasuredFile], why: str) -> Analysis:
    trials = [file.measurement for file in files]
    return Analysis(
        trials=trials,
        counts=count_trials(trials),
        features={},
        by_task={},
        score=None,
        withheld=why,
        factors=None,
        against_controls={},
        model=None,
        synthetic=False,
        rig=None,
        protocol=None,
        side=None,
    )


def _assessment(
    files: Sequence[MeasuredFile], model: Model | None, prior: float | None
) -> Analysis:
    try:
        setting = common_setting(files)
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


def _visits(paths: list[Path]) -> list[Visit] | None:
    if not paths:
        raise InputError("no files given")
    cohorts = [path for path in paths if is_cohort(path)]
    if cohorts and len(paths) > 1:
        raise InputError(f"{cohorts[0]}: a cohort must be analysed by itself")
    return read_cohort(cohorts[0]) if cohorts else None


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
    if prior is not None and not 0 < prior < 1:
        raise InputError(f"`prior` must be between 0 and 1, not {prior}")
    if side not in (None, "left", "right"):
        raise InputError(f"`side` must be left or right, not {side!r}")
    if not (model is None or isinstance(model, Model)):
        model = Model.load(Path(model))
    options = FileOptions.load(protocol, rig, column_map)
    if model:
        options = replace(options, wanted=model.trial_features)
    paths = [Path(files)] if isinstance(files, str | PathLike) else list(map(Path, files))
    visits = _visits(paths)
    if visits is None:
        # A file named twice would count as two trials.
        unique = {path.resolve(): Listed(path) for path in paths}.values()
        return _assessment(next(measure_assessments([([*unique], side)], options)), model, prior)

    measured = list(measure_assessments(((v.trials, v.side or side) for v in visits), options))
    assessments = [
        msgspec.structs.replace(_assessment(files, model, prior), subject=v.subject, visit=v.visit)
        for v, files in zip(visits, measured, strict=True)
    ]
    if len(assessments) == 1:
        return msgspec.structs.replace(assessments[0], assessments=assessments)
    whole = _without_score(
        [file for files in measured for file in files],
        "several_assessments: each has its own score, in `assessments`",
    )
    whole.assessments = assessments
    whole.model, whole.synthetic = assessments[0].model, any(a.synthetic for a in assessments)
    return whole
