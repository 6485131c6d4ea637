"""Reads a cohort into a dataset: from its trial files, or from its table of features."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median_high

import numpy as np

from calibration.learning.progress import with_progress
from calibration.training.dataset import Dataset, check_visits, trains_on
from calibration.training.measured import MeasuredVisit, measure_visits
from edge.errors import InputError, naming
from edge.features import isometric, reach
from edge.features.from_files import FileOptions, Setting, common_setting
from edge.files.cohort import read_cohort
from edge.files.visits import Cohort, Visit
from edge.kernels.isometric import sensors_of
from edge.protocols import IsometricProtocol, ReachProtocol, load_protocol
from edge.trial import FILES_RIG

# A feature that reaches often lack would often cost a patient their score.
MAX_REACHES_LACKING = 0.05
# Where a reach starts and ends says more of the rig than of the person.
POSTURES = [f"{joint}_{when}_rad" for joint in ("shoulder", "elbow") for when in ("start", "end")]


def _setting_of_table(names: Sequence[str], options: FileOptions) -> Setting | None:
    """A table of our own features gives a model that a node can use."""
    if set(names) <= set(reach.NAMES):
        usual = load_protocol("free")
    elif isometric.are_features(names):
        usual = load_protocol("adl")
    elif options.protocol:
        raise InputError(f"its columns are not the features of protocol {options.protocol.name}")
    else:
        return None
    if options.protocol and options.protocol.feature_set != usual.feature_set:
        raise InputError(f"its features are not those of protocol {options.protocol.name}")
    return Setting(options.rig or FILES_RIG, options.protocol or usual)


def from_table(cohort: Cohort, options: FileOptions) -> Dataset:
    setting = _setting_of_table(cohort.names, options)
    data = Dataset(cohort.visits, cohort.names, cohort.values, setting)
    data.synthetic = any(visit.synthetic for visit in cohort.visits)
    data.dropped |= {"not a measurement": cohort.passed_over} if cohort.passed_over else {}
    if setting and isinstance(setting.protocol, IsometricProtocol):
        present = {s for name in {n.split(".")[2] for n in cohort.names} for s in sensors_of(name)}
        data.onset_sensors = isometric.onset_sensors(setting.protocol, present)
    elif setting and isinstance(setting.protocol, ReachProtocol):
        data.min_valid_trials = setting.protocol.min_valid_trials
    return data


def _common_setting(visits: Sequence[Visit], measured: Sequence[MeasuredVisit]) -> Setting:
    settings = (Setting(*m.setting) if m.setting else None for m in measured)
    setting = common_setting(zip(settings, (f"line {visit.line}" for visit in visits), strict=True))
    if setting is None:
        raise InputError(f"none of the trial files can be used; the first: {measured[0].why_not}")
    return setting


def _leave_out_stopped(measured: Sequence[MeasuredVisit]) -> None:
    """A false start would be the patient's first visit, which is the one that trains."""
    usual = median_high([m.steps_cued for m in measured if m.steps_cued] or [0])
    for m in measured:
        if 0 < m.steps_cued < usual / 2:
            m.blocks = []
            m.why_not = f"too_few_trials: it ended after {m.steps_cued} of {usual} efforts"


def _matrix(measured: Sequence[MeasuredVisit]) -> tuple[list[str], np.ndarray]:
    blocks = dict.fromkeys((b.prefix, b.names) for m in measured for b in m.blocks)
    columns: dict[str, int] = {}
    places = {
        (prefix, names): np.array(
            [columns.setdefault(prefix + n, len(columns)) for n in names.split()]
        )
        for prefix, names in blocks
    }
    values = np.full((len(measured), len(columns)), np.nan)
    for row, visit in zip(values, measured, strict=True):
        for block in visit.blocks:
            row[places[block.prefix, block.names]] = np.frombuffer(block.values)
    return list(columns), values


def from_files(
    visits: list[Visit], options: FileOptions, cache: Path | None, progress: bool
) -> Dataset:
    absent = [
        (v.line, trial.path) for v in visits for trial in v.trials if not trial.path.is_file()
    ]
    if absent:
        more = f", and {len(absent) - 1} more" * (len(absent) > 1)
        raise InputError(f"the file {absent[0][1]} is missing{more}")
    each = measure_visits(visits, options, cache)
    measured = with_progress("features", each, len(visits), progress)
    setting, left_out = _common_setting(visits, measured), dict[str, str]()
    _leave_out_stopped(measured)
    finders = Counter(block.onset_sensors for m in measured for block in m.blocks)
    usual = max(finders, key=finders.__getitem__, default=())
    for visit, m in zip(visits, measured, strict=True):
        visit.side = visit.side or m.side
        left_out |= m.bad_trials | ({visit.label(): m.why_not} if m.why_not else {})
        for block in (block for block in m.blocks if block.onset_sensors != usual):
            left_out[f"{visit.label()}, {block.prefix[:-1]}"] = "it has other onset sensors"
        m.blocks = [block for block in m.blocks if block.onset_sensors == usual]
    data = Dataset(visits, *_matrix(measured), setting, onset_sensors=usual, left_out=left_out)
    data.synthetic = any(v.synthetic for v in visits) or any(m.emulated for m in measured)
    data.reaches = (
        [m.reaches() for m in measured] if isinstance(setting.protocol, ReachProtocol) else None
    )
    if isinstance(setting.protocol, ReachProtocol) and data.reaches and data.names:
        counts = [len(own) for own, m in zip(data.reaches, measured, strict=True) if m.blocks]
        data.min_valid_trials = min(setting.protocol.min_valid_trials, *counts)
        lacking = np.isnan(np.concatenate(data.reaches)).mean(axis=0)
        data.drop("missing in many reaches", lacking > MAX_REACHES_LACKING)
        data.drop("set by the protocol", np.isin(data.names, POSTURES))
    return data


def load_dataset(path: Path, options: FileOptions, cache: Path | None, progress: bool) -> Dataset:
    cohort = read_cohort(path)
    with naming(path):
        check_visits([visit for visit in cohort.visits if visit.group is None or trains_on(visit)])
        data = (
            from_table(cohort, options)
            if cohort.names
            else from_files(cohort.visits, options, cache, progress)
        )
        data.tidy()
    return data
