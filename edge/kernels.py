"""The only module that touches cffi. Everything else sees arrays, floats and names."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge._native import ffi, lib
from edge.errors import InputError
from edge.trial import Floats


def _enum_names(enum: str) -> tuple[str, ...]:
    elements = ffi.typeof(f"enum {enum}").elements
    return tuple(elements[i].removeprefix("RN_").lower() for i in range(len(elements)))


MAX_TRIAL_S: int = lib.RN_MAX_TRIAL_S
REACH_FEATURES = _enum_names("rn_reach_feature")[:-1]
_STATUSES = _enum_names("rn_status")
_MISSING = _enum_names("rn_missing")
_DOUBLES = ffi.typeof("double[]")

_kernels = lib.rn_kernels(False)


def use_kernels(choice: Literal["fastest", "portable"]) -> str:
    """Chooses the instruction set for this process, and returns its name."""
    global _kernels
    _kernels = lib.rn_kernels(choice == "portable")
    return str(ffi.string(_kernels.isa).decode())


class Unmeasurable(Exception):
    """A kernel refused a whole trial. `size` is in seconds or metres, as the code implies."""

    def __init__(self, code: str, at_s: float, size: float) -> None:
        super().__init__(code)
        self.code, self.at_s, self.size = code, at_s, size


class Reach(NamedTuple):
    features: dict[str, float | None]
    missing: dict[str, str]
    onset_s: float
    end_s: float
    starts_moving: bool
    ends_moving: bool
    target_at_start: bool


def _work(size: int) -> tuple[Any, int]:
    return ffi.from_buffer(np.empty(size, np.uint8)), size


def reach(time_s: ArrayLike, position_m: ArrayLike, **setup: Any) -> Reach:
    """All features of one reach. `setup` holds the fields of `struct rn_reach_setup`."""
    time_s = np.ascontiguousarray(time_s, np.float64)
    position_m = np.ascontiguousarray(position_m, np.float64)
    n = time_s.size
    if time_s.ndim != 1 or position_m.shape not in ((n, 2), (n, 3)):
        raise InputError(
            f"expected n times and n rows of 2 or 3 coordinates, "
            f"got shapes {time_s.shape} and {position_m.shape}"
        )
    times, out = ffi.from_buffer(_DOUBLES, time_s), ffi.new("struct rn_reach *")
    status = _kernels.reach_features(
        times,
        ffi.from_buffer(_DOUBLES, position_m),
        n,
        position_m.shape[1],
        ffi.new("struct rn_reach_setup *", setup),
        *_work(lib.rn_reach_work_bytes(times, n)),
        out,
    )
    if status != lib.RN_OK:
        raise Unmeasurable(_STATUSES[status], out.problem_at_s, out.problem_size)
    features = dict(zip(REACH_FEATURES, ffi.unpack(out.value, len(REACH_FEATURES)), strict=True))
    codes = zip(REACH_FEATURES, ffi.buffer(out.missing)[:], strict=True)
    missing = {name: _MISSING[code] for name, code in codes if code}
    features.update(dict.fromkeys(missing))
    return Reach(
        features,
        missing,
        out.onset_s,
        out.end_s,
        out.starts_moving,
        out.ends_moving,
        out.target_at_start,
    )


def _speed_profile(speed: ArrayLike) -> Floats:
    profile = np.ascontiguousarray(speed, np.float64)
    if profile.ndim != 1 or len(profile) < 5 or not 0 <= profile.min() < profile.max() < np.inf:
        raise InputError("a speed profile needs 5 or more finite values that vary, none negative")
    return profile


def sparc(speed: ArrayLike, rate_hz: float) -> float:
    """Spectral arc length of an evenly sampled speed profile, as it is given."""
    profile = _speed_profile(speed)
    if not 0 < rate_hz < np.inf:
        raise InputError(f"rate_hz must be positive, got {rate_hz}")
    work = _work(lib.rn_sparc_work_bytes(len(profile)))
    return float(_kernels.sparc(ffi.from_buffer(_DOUBLES, profile), len(profile), rate_hz, *work))


def ldlj(speed: ArrayLike) -> float:
    """Log dimensionless jerk of an evenly sampled speed profile, as it is given."""
    profile = _speed_profile(speed)
    return float(_kernels.ldlj(ffi.from_buffer(_DOUBLES, profile), len(profile)))


class BridgeScan(NamedTuple):
    """See `struct rn_bridge_scan`. Each row is counter, clock, flags, then the channels."""

    rows: NDArray[np.int32]
    consumed: int
    skipped: int
    other_channels: int
    other_version: int


def decode_bridge(data: bytes, channels: int) -> BridgeScan:
    # A row is smaller than its frame, so this many always suffice.
    rows = np.empty((len(data) // (4 * (3 + channels)) + 1, 3 + channels), np.int32)
    scan = lib.rn_bridge_decode(
        data, len(data), channels, ffi.from_buffer("int32_t[]", rows), len(rows)
    )
    return BridgeScan(
        rows[: scan.samples], scan.consumed, scan.skipped, scan.other_channels, scan.other_version
    )
