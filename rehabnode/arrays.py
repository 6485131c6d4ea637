"""Features of samples that are in memory already."""

import os
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from edge.errors import InputError
from edge.features import measure
from edge.files.disk import StrPath
from edge.kernels.reach import ldlj, sparc
from edge.protocols import load_protocol
from edge.trial import HAND, SENSORS, Measurement, Side, Signal, Trial

__all__ = ["isometric_features", "ldlj", "reach_features", "sparc"]


def _signal(time_s: ArrayLike, values: ArrayLike) -> Signal:
    return Signal(np.atleast_1d(np.asarray(time_s, np.float64)), np.asarray(values, np.float64))


def _checked(side: Side) -> Side:
    if side not in ("left", "right"):
        raise InputError(f"`side` must be left or right, not {side!r}")
    return side


def reach_features(
    time_s: ArrayLike,
    position_m: ArrayLike,
    *,
    target_m: Sequence[float] | None = None,
    cue_s: float | None = None,
    side: Side = "right",
    protocol: StrPath = "free",
) -> Measurement:
    """Measures one reach. `position_m` has a row of 2 or 3 coordinates for each time."""
    hand = _signal(time_s, position_m)
    target = None if target_m is None else tuple(target_m)
    if target is not None and (len(target),) != hand.values.shape[1:]:
        raise InputError("`target_m` needs as many coordinates as a row of `position_m`")
    trial = Trial({HAND: hand}, target, cue_s, _checked(side))
    return measure(trial, load_protocol(os.fspath(protocol)))


def isometric_features(
    time_s: ArrayLike | Mapping[str, ArrayLike],
    sensors: Mapping[str, ArrayLike],
    *,
    only: Iterable[str] | None = None,
    cue_s: float | None = None,
    rest: bool = True,
    side: Side = "right",
    protocol: StrPath = "adl",
) -> Measurement:
    """Measures one effort. Each sensor has a row of fx, fy, fz, tx, ty, tz for each time.

    `time_s` is one clock for all sensors, or one for each.
    """
    wanted = None if only is None else frozenset(only)
    if unknown := frozenset(sensors.keys() - SENSORS):
        raise InputError(f"{min(unknown)} is not one of the sensors: {', '.join(SENSORS)}")
    clocks = time_s if isinstance(time_s, Mapping) else dict.fromkeys(sensors, time_s)
    signals = {name: _signal(clocks.get(name, ()), values) for name, values in sensors.items()}
    trial = Trial(signals, cue_s=cue_s, side=_checked(side), rests=rest)
    return measure(trial, load_protocol(os.fspath(protocol)), wanted)
