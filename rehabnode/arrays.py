"""Features of samples that are in memory already."""

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from edge.errors import InputError
from edge.features import measure
from edge.files.disk import StrPath
from edge.kernels import ldlj, sparc
from edge.protocols import load_protocol
from edge.trial import HAND, Measurement, Side, Signal, Trial

__all__ = ["ldlj", "reach_features", "sparc"]


def _signal(time_s: ArrayLike, values: ArrayLike) -> Signal:
    return Signal(np.asarray(time_s, np.float64), np.asarray(values, np.float64))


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
