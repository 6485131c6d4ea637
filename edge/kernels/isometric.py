"""The isometric kernels, and the names of what they compute."""

from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from edge.errors import InputError
from edge.kernels import binding
from edge.kernels.binding import MISSING, STATUSES, Unmeasurable, doubles, ffi, lib, work
from edge.trial import AXES, SENSORS, Floats, Signal

_QUANTITIES = ("force", "torque", "velocity", "angular_velocity")
_MOMENTS = ("mean", "max", "sd", "skew", "kurtosis")
_OF_ANGLES = (*_MOMENTS, "max_dev", "ar_order", "ar1", "ar2", "ar3", "ar_noise")
_FITTED = (*AXES[:3], "force", *AXES[3:], "torque")


@cache
def catalogue() -> tuple[str, ...]:
    """Every feature of a trial, in the order of native/rehabnode.h."""
    angles = product(("xyz", "xy", "xz", "yz"), ("deviation", "step"), _QUANTITIES, _OF_ANGLES)
    of_sensor = [
        *(f"{quantity}.{plane}.{series}.{what}" for plane, series, quantity, what in angles),
        *(f"{quantity}.xyz.magnitude.{what}" for quantity, what in product(_QUANTITIES, _MOMENTS)),
        *(f"{channel}.fit.{what}" for channel, what in product(_FITTED, (*"arbs", "residual"))),
    ]
    of_pair = [f"{quantity}.{what}" for quantity, what in product(_QUANTITIES[:2], ("mi", "lag_s"))]
    return (
        *(f"{sensor}.{name}" for sensor, name in product(SENSORS, of_sensor)),
        *(f"{a}+{b}.{name}" for (a, b), name in product(combinations(SENSORS, 2), of_pair)),
    )


def sensors_of(name: str) -> list[str]:
    return name.partition(".")[0].split("+")


class _Selection(NamedTuple):
    flags: Any
    places: np.ndarray
    names: tuple[str, ...]
    template: dict[str, float | None]  # copying a dict is quicker than growing one


@lru_cache(maxsize=64)
def _select(present: frozenset[str], wanted: frozenset[str] | None) -> _Selection:
    if wanted and (unknown := wanted.difference(catalogue())):
        raise InputError(f"there is no feature named {min(unknown)}")
    owners = {*present, *(f"{a}+{b}" for a, b in product(present, present))}
    chosen = {
        name: place
        for place, name in enumerate(catalogue())
        if (wanted is None or name in wanted) and name.partition(".")[0] in owners
    }
    flags, places = np.zeros(len(catalogue()), np.uint8), np.array([*chosen.values()], np.intp)
    flags[places] = 1
    return _Selection(
        ffi.from_buffer("uint8_t[]", flags), places, (*chosen,), dict.fromkeys(chosen)
    )


class Sensor(NamedTuple):
    signal: Signal
    finds_onset: bool
    max_force_n: float
    max_torque_nm: float
    known_faults: Mapping[str, str]  # by axis


class ChannelFault(NamedTuple):
    sensor: str
    axis: str
    code: str
    at_s: float  # NaN where it is not known


class Effort(NamedTuple):
    """With a `refusal`, only `faults` means anything."""

    refusal: Unmeasurable | None
    faults: list[ChannelFault]
    features: dict[str, float | None]
    missing: dict[str, str]
    onset_s: float
    window_s: float


def _faults(out: Any) -> list[ChannelFault]:
    return [
        ChannelFault(sensor, axis, MISSING[check.fault], check.at_s)
        for sensor, checks in zip(SENSORS, out.channel, strict=True)
        for axis, check in zip(AXES, checks, strict=True)
        if check.fault
    ]


def effort(sensors: Mapping[str, Sensor], wanted: frozenset[str] | None, **fields: Any) -> Effort:
    """The `wanted` features, or all. `fields` are those of `struct rn_isometric_setup`."""
    selection = _select(frozenset(sensors), wanted)
    setup = ffi.new("struct rn_isometric_setup *", {**fields, "wanted": selection.flags})
    alive = []
    for name, ((time_s, values), finds_onset, max_n, max_nm, known) in sensors.items():
        if time_s.ndim != 1 or values.shape != (len(time_s), len(AXES)):
            raise InputError(
                f"{name}: expected n times and n rows of {', '.join(AXES)}, "
                f"got shapes {time_s.shape} and {values.shape}"
            )
        alive.append(pointers := (doubles(time_s), doubles(values)))
        faults = [MISSING.index(known.get(axis, "present")) for axis in AXES] if known else ()
        described = (True, finds_onset, *pointers, len(time_s), max_n, max_nm, faults)
        setup.sensor[SENSORS.index(name)] = described
    out = ffi.new("struct rn_isometric *")
    status = binding.table.isometric_features(setup, *work(lib.rn_isometric_work_bytes(setup)), out)
    found = _faults(out) if out.faulty_channels else []
    if status != lib.RN_OK:
        channel = f"{SENSORS[out.problem_sensor]}_{AXES[out.problem_axis]}"
        refusal = Unmeasurable(STATUSES[status], out.problem_at_s, out.problem_size, channel)
        return Effort(refusal, found, {}, {}, np.nan, 0.0)

    values = np.frombuffer(ffi.buffer(out.value))[selection.places]
    codes = np.frombuffer(ffi.buffer(out.missing), np.uint8)[selection.places]
    features = selection.template.copy()
    features.update(zip(selection.names, values.tolist(), strict=True))
    missing = {selection.names[i]: MISSING[codes[i]] for i in np.flatnonzero(codes).tolist()}
    features.update(dict.fromkeys(missing))
    return Effort(None, found, features, missing, out.onset_s, out.window_s)


def channel_fault(time_s: Floats, values: np.ndarray) -> str | None:
    """What is wrong with one channel, if anything."""
    n = len(time_s)
    span_s = (time_s[0], time_s[-1]) if n else (0.0, 0.0)
    check = lib.rn_check_channel(doubles(time_s), doubles(values), n, 1, *span_s)
    return MISSING[check.fault] if check.fault else None
