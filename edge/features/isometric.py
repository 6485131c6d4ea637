"""The isometric feature set: computed in native/isometric, defined in docs/isometric-features.md"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, lru_cache

from edge.kernels import isometric as kernels
from edge.kernels.binding import MAX_TRIAL_S
from edge.protocols import IsometricProtocol
from edge.trial import FINGERS, SENSORS, Measurement, Trial

# Rises only when an existing feature's value changes, because that outdates every model.
VERSION = 1
FILE_REST_S = 0.25
MIN_FULL_WINDOW_S = 2.0
_HEADLINE = (
    "force.xyz.magnitude.max",
    "force.xyz.deviation.mean",
    "force.xyz.step.mean",
    "force.mi",
)

# In N and N m. Beyond these, the unit is wrong.
_FINGER_LIMITS, _BODY_LIMITS = (1000.0, 50.0), (5000.0, 1000.0)

_REFUSALS = {
    "too_short": "the trial lasts {size:.3g} s; it needs 0.3 s, and more than its rest",
    "too_long": f"the trial lasts {{size:.4g}} s; the limit is {MAX_TRIAL_S} s. "
    "Is time in seconds?",
    "bad_time": "time is missing, stands still or runs backwards after {at_s:.3f} s",
    "too_strong": "{channel} is {size:.4g} at {at_s:.3f} s, which no person could do. "
    "Is the unit wrong, such as N mm in a N m column?",
    "gap": "{channel} lost samples at {at_s:.3f} s, so the onset cannot be placed",
    "no_rest": "the force is not at rest before the cue, so it has no baseline. "
    "If the file has no rest, say `rest: false` in a column map",
    "no_effort": "no effort: the force never rose {size:.2g} N above its resting level",
}
# What a channel's fault is called in a problem, and what is said of the channel.
_FAULTS = {
    "missing_channel": ("missing_channel", "has no samples"),
    "lost_samples": ("gap", "lost samples"),
    "saturated": ("saturated", "is clipped, or frozen at its extreme"),
    "frozen": ("frozen", "does not change"),
}
_MISSING = {
    "missing_channel": "a channel is missing",
    "lost_samples": "a channel has a gap",
    "saturated": "a channel is saturated",
    "frozen": "a channel is frozen",
    "short_window": "the window is too short",
    "constant": "the series is constant",
    "no_direction": "the mean vector is zero",
}


def onset_sensors(protocol: IsometricProtocol, present: Collection[str]) -> tuple[str, ...]:
    named = protocol.onset_sensors or [s for s in FINGERS if s in present] or present
    return tuple(sensor for sensor in SENSORS if sensor in named)


def _problems(faults: Iterable[kernels.ChannelFault]) -> list[str]:
    grouped = defaultdict(list)
    for fault in faults:
        grouped[fault.sensor, fault.code].append(fault)
    problems = []
    for (sensor, code), members in grouped.items():
        (name, what), at_s = _FAULTS[code], min(fault.at_s for fault in members)
        when = "" if math.isnan(at_s) or code == "missing_channel" else f", from {at_s:.2f} s"
        problems.append(f"{name}: {sensor} {' '.join(f.axis for f in members)} {what}{when}")
    return problems


def _span(trial: Trial, names: Sequence[str], protocol: IsometricProtocol) -> dict[str, float]:
    clocks = [time_s for name in names if len(time_s := trial.signals[name].time_s)]
    start_s = min((float(time_s[0]) for time_s in clocks), default=0.0)
    end_s = max((float(time_s[-1]) for time_s in clocks), default=0.0)
    rest_s = FILE_REST_S if trial.rests else 0.0
    if trial.rests and trial.cue_s is not None and trial.cue_s - start_s >= FILE_REST_S:
        start_s = max(start_s, trial.cue_s - protocol.rest_s)
        rest_s = trial.cue_s - start_s
    return {"start_s": start_s, "rest_s": rest_s, "end_s": trial.end_s or end_s}


def measure(
    trial: Trial, protocol: IsometricProtocol, wanted: frozenset[str] | None
) -> Measurement:
    names: list[str] = [name for name in protocol.sensors if name in trial.signals]
    finders = onset_sensors(protocol, names)
    if absent := [name for name in finders or protocol.sensors if name not in names]:
        return Measurement.refused("fault", f"missing_channel: there is no {', '.join(absent)}")
    sensors = {
        name: kernels.Sensor(
            trial.signals[name],
            name in finders,
            *(_FINGER_LIMITS if name in FINGERS else _BODY_LIMITS),
            trial.channel_faults.get(name, {}),
        )
        for name in names
    }
    span = _span(trial, names, protocol)
    effort = kernels.effort(
        sensors, wanted, onset_floor_n=protocol.onset_floor_n, left=trial.side == "left", **span
    )
    problems = _problems(effort.faults)
    forces = [f for f in effort.faults if f.sensor in finders and f.axis.startswith("f")]
    if why := effort.refusal:
        text = _REFUSALS[why.code].format(at_s=why.at_s, size=why.size, channel=why.channel)
        # Inability is only claimed of sensors that could have shown an effort.
        refused = Measurement.refused(
            "unable" if why.code == "no_effort" and not forces else "fault", f"{why.code}: {text}"
        )
        refused.problems += problems
        return refused
    if effort.window_s < MIN_FULL_WINDOW_S:
        problems.append(
            f"short_window: the window is too short, at {effort.window_s:.2f} s from onset; "
            f"all features need {MIN_FULL_WINDOW_S:g} s"
        )
    valid = len(effort.missing) < len(effort.features) or not problems
    blind = {fault.sensor for fault in forces if fault.code in ("missing_channel", "frozen")}
    return Measurement(
        valid=valid,
        outcome="fault" if not valid else "partial" if problems else "completed",
        problems=problems,
        notes=[],
        features=effort.features,
        missing={name: _MISSING[code] for name, code in effort.missing.items()},
        onset_s=effort.onset_s,
        end_s=span["end_s"],
        onset_sensors=[name for name in finders if name not in blind] if trial.rests else [],
    )


def split_name(name: str) -> tuple[str, int, str]:
    """An assessment's feature as its task, its attempt, and the trial's feature."""
    task, attempt, feature = name.split(".", 2)
    return task, int(attempt), feature


@cache
def _catalogue() -> frozenset[str]:
    return frozenset(kernels.catalogue())


def are_features(names: Iterable[str]) -> bool:
    """Whether all are named as an assessment's features are."""
    catalogue = _catalogue()
    parts = (name.split(".", 2) for name in names)
    return all(len(p) == 3 and p[1].isdecimal() and p[2] in catalogue for p in parts)


def tries_of(trials: Iterable[Measurement]) -> dict[tuple[str, int], list[Measurement]]:
    """The valid tries at each task and attempt. First comes the latest of the cleanest."""
    tries = defaultdict(list)
    for trial in reversed([*trials]):
        if trial.valid and trial.task and trial.attempt:
            tries[trial.task, trial.attempt].append(trial)
    return {step: sorted(tries[step], key=lambda t: len(t.problems)) for step in reversed(tries)}


def best_of(tries: Sequence[Measurement]) -> dict[str, float | None]:
    """Each feature from the best try that has it."""
    features = tries[0].features
    for trial in tries[1:]:
        features = trial.features | {k: v for k, v in features.items() if v is not None}
    return features


@lru_cache(maxsize=32)
def _prefixed(prefix: str, names: tuple[str, ...]) -> list[str]:
    """Cached, so that a cohort's assessments share their 61,344 names."""
    return [prefix + name for name in names]


def combine(trials: Iterable[Measurement]) -> dict[str, float | None]:
    """An assessment's features: its trials', each after `<task>.<attempt>.`."""
    combined: dict[str, float | None] = {}
    for (task, attempt), tries in tries_of(trials).items():
        features = best_of(tries)
        names = _prefixed(f"{task}.{attempt}.", tuple(features))
        combined.update(zip(names, features.values(), strict=True))
    return combined


def headline(names: Collection[str]) -> list[str]:
    """A few of a trial's features for people to read: of its first sensor, and its first pair."""
    found = (next((n for n in names if n.partition(".")[2] == end), None) for end in _HEADLINE)
    return [name for name in found if name] if len(names) > 6 else list(names)
