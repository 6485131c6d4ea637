"""The reach feature set: native/reach computes it, and docs/reach-features.md defines it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from edge.kernels import reach as kernels
from edge.kernels.binding import MAX_TRIAL_S, Unmeasurable
from edge.protocols import ReachProtocol
from edge.trial import HAND, Floats, Measurement, Trial

# Rises only when an existing feature's value changes, because that outdates every model.
VERSION = 1
NAMES = kernels.NAMES
HEADLINE = ("duration_s", "mv_m_s", "peak_speed_m_s", "npk", "sparc", "ldlj_4hz")
_COUNTS = frozenset({"npk", "cont_l", "cont_n", "npk_l_pos", "npk_l_neg", "npk_n_pos", "npk_n_neg"})
_IS_COUNT = np.isin(NAMES, [*_COUNTS])
_UNITS = {"_m_s": "m/s", "_rad": "rad", "_s": "s", "_m": "m"}
_every_feature = itemgetter(*NAMES)

_PROBLEMS = {
    "too_short": "the trial lasts {size:.3g} s; it needs 3 samples and 0.1 s",
    "too_long": f"the trial lasts {{size:.4g}} s; the limit is {MAX_TRIAL_S} s. "
    "Is time in seconds?",
    "bad_time": "time is missing, stands still or runs backwards after {at_s:.3f} s",
    "hole": "a position is missing at {at_s:.3f} s, in the movement",
    "gap": "no samples for {size:.3g} s after {at_s:.3f} s, in the movement; the limit is 0.05 s",
    "jump": "the position jumps {size:.3g} m at {at_s:.3f} s, which no hand could do. "
    "A glitch, or the wrong unit?",
    "too_far": "the hand gets {size:.3g} m from its start, which no arm could do. "
    "Is the unit wrong, such as millimetres in a metre column?",
    "target_too_far": "the target is {size:.3g} m from the start. Is its unit wrong?",
    "no_movement": "the hand did not move: it stayed within {size:.2g} m of its start",
}
_MISSING = {
    "no_peak": "the profile has no such peak",
    "one_peak": "there is only one submovement",
    "no_target": "there is no target",
    "no_cue": "there is no cue time",
    "before_cue": "the hand was moving before the cue",
    "no_jerk": "the speed is constant",
    "no_arm": "the protocol gives no shoulder position",
    "not_planar": "joint angles need a planar recording",
    "out_of_reach": "the hand is outside the reach of the protocol's arm",
}


def unit_of(name: str) -> str:
    """As UCUM writes it; empty for a feature that has none in its name."""
    return next((unit for end, unit in _UNITS.items() if name.endswith(end)), "")


def _setup(trial: Trial, protocol: ReachProtocol) -> dict[str, Any]:
    setup: dict[str, Any] = {"filter_hz": protocol.filter_hz, "left": trial.side == "left"}
    if trial.target_m is not None:
        setup.update(has_target=True, target_m=trial.target_m)
    if trial.cue_s is not None:
        setup.update(has_cue=True, cue_s=trial.cue_s)
    if arm := protocol.arm:
        setup.update(
            has_arm=True,
            shoulder_m=arm.shoulder_m,
            upper_arm_m=arm.upper_arm_m,
            forearm_m=arm.forearm_m,
        )
    return setup


def _reached(trial: Trial, protocol: ReachProtocol, error_m: float | None) -> bool:
    if error_m is None or trial.target_m is None or error_m <= protocol.target_radius_m:
        return True
    # The last centimetre may be crept, after the movement has ended.
    return math.dist(trial.signals[HAND].values[-1], trial.target_m) <= protocol.target_radius_m


def _run(trial: Trial, protocol: ReachProtocol) -> kernels.Reach | Measurement:
    try:
        return kernels.reach(*trial.signals[HAND], **_setup(trial, protocol))
    except Unmeasurable as why:
        return Measurement.refused(
            "unable" if why.code == "no_movement" else "fault",
            f"{why.code}: {_PROBLEMS[why.code].format(at_s=why.at_s, size=why.size)}",
        )


def measure(trial: Trial, protocol: ReachProtocol) -> Measurement:
    reach = _run(trial, protocol)
    return reach if isinstance(reach, Measurement) else _described(reach, trial, protocol)


def measure_with_pattern(trial: Trial, protocol: ReachProtocol) -> tuple[Measurement, Floats]:
    """Also gives its submovements, for the generative model."""
    reach = _run(trial, protocol)
    if isinstance(reach, Measurement):
        return reach, np.empty((0, 3))
    return _described(reach, trial, protocol), reach.pattern()


def _described(reach: kernels.Reach, trial: Trial, protocol: ReachProtocol) -> Measurement:
    notes = []
    if reach.starts_moving:
        notes.append("the recording starts in motion")
    if reach.ends_moving:
        notes.append("the recording ends in motion")
    if reach.target_at_start:
        notes.append("the target is where the hand starts, and is not used")
    reached = _reached(trial, protocol, reach.features["end_point_error_m"])
    return Measurement(
        valid=True,
        outcome="completed" if reached else "incomplete",
        problems=[],
        notes=notes,
        features=reach.features,
        missing={name: _MISSING[code] for name, code in reach.missing.items()},
        onset_s=reach.onset_s,
        end_s=reach.end_s,
    )


class Combined(NamedTuple):
    """Every feature's median over the trials that have it; for counts, its mean."""

    features: dict[str, float | None]
    trials_with: dict[str, int]
    by_task: dict[str, dict[str, float | None]]


def rows_of(trials: Sequence[Measurement]) -> Floats:
    """A row of features for each valid trial, with NaN where one is missing."""
    numbers = chain.from_iterable(_every_feature(trial.features) for trial in trials)
    return np.fromiter(numbers, float, len(trials) * len(NAMES)).reshape(-1, len(NAMES))


def _averages(groups: Floats) -> tuple[list[dict[str, float | None]], np.ndarray]:
    values = np.sort(groups, axis=1)  # what is missing goes last
    known = values == values
    count = known.sum(axis=1)
    group, feature = np.arange(len(values))[:, None], np.arange(len(NAMES))
    medians = (values[group, (count - 1) // 2, feature] + values[group, count // 2, feature]) / 2
    means = values.sum(axis=1, where=known) / np.maximum(count, 1)
    averages = np.where(_IS_COUNT, means, medians).astype(object)
    averages[count == 0] = None
    return [dict(zip(NAMES, row, strict=True)) for row in averages.tolist()], count


def combine(trials: Sequence[Measurement]) -> Combined:
    """Of one valid trial or more. A result waits for this, so all tasks are done in one pass."""
    rows, members = rows_of(trials), defaultdict[str, list[int]](list)
    (features,), count = _averages(rows[None])
    for row, trial in enumerate(trials):
        if trial.task:
            members[trial.task].append(row)
    by_task = {}
    if members:
        places = np.transpose([*zip_longest(*members.values(), fillvalue=len(rows))])
        padded = np.vstack([rows, np.full(len(NAMES), np.nan)])
        by_task = dict(zip(members, _averages(padded[places])[0], strict=True))
    return Combined(features, dict(zip(NAMES, count[0].tolist(), strict=True)), by_task)
