"""The reach kernels."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from msgspec.structs import asdict
from numpy.typing import ArrayLike

from edge.errors import InputError
from edge.kernels import binding
from edge.kernels.binding import MISSING, STATUSES, Unmeasurable, doubles, ffi, lib, work
from edge.trial import Floats

if TYPE_CHECKING:
    from edge.protocols import Arm

NAMES = binding.enum_names("rn_reach_feature")[:-1]


class Reach(NamedTuple):
    features: dict[str, float | None]
    missing: dict[str, str]
    onset_s: float
    end_s: float
    starts_moving: bool
    ends_moving: bool
    target_at_start: bool
    raw: Any

    def pattern(self) -> Floats:
        """A row for each speed peak: its time as a part of the duration, its height and sigma."""
        rows = np.frombuffer(ffi.buffer(self.raw.pattern)).reshape(-1, 3)
        return rows[: int(self.features["npk"] or 0)].copy()


def reach(time_s: ArrayLike, position_m: ArrayLike, **setup: Any) -> Reach:
    """All features of one reach. `setup` holds the fields of `struct rn_reach_setup`."""
    time_s = np.asarray(time_s, np.float64)
    position_m = np.asarray(position_m, np.float64)
    n = time_s.size
    if time_s.ndim != 1 or position_m.shape not in ((n, 2), (n, 3)):
        raise InputError(
            f"expected n times and n rows of 2 or 3 coordinates, "
            f"got shapes {time_s.shape} and {position_m.shape}"
        )
    times, out = doubles(time_s), ffi.new("struct rn_reach *")
    status = binding.table.reach_features(
        times,
        doubles(position_m),
        n,
        position_m.shape[1],
        ffi.new("struct rn_reach_setup *", setup),
        *work(lib.rn_reach_work_bytes(times, n)),
        out,
    )
    if status != lib.RN_OK:
        raise Unmeasurable(STATUSES[status], out.problem_at_s, out.problem_size)
    features = dict(zip(NAMES, ffi.unpack(out.value, len(NAMES)), strict=True))
    codes = zip(NAMES, ffi.buffer(out.missing)[:], strict=True)
    missing = {name: MISSING[code] for name, code in codes if code}
    features.update(dict.fromkeys(missing))
    return Reach(
        features,
        missing,
        out.onset_s,
        out.end_s,
        out.starts_moving,
        out.ends_moving,
        out.target_at_start,
        out,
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
    scratch = work(lib.rn_sparc_work_bytes(len(profile)))
    return float(binding.table.sparc(doubles(profile), len(profile), rate_hz, *scratch))


def ldlj(speed: ArrayLike) -> float:
    """Log dimensionless jerk of an evenly sampled speed profile, as it is given."""
    profile = _speed_profile(speed)
    return float(binding.table.ldlj(doubles(profile), len(profile)))


def joint_angles(hand_m: Floats, arm: "Arm") -> Floats:
    """A row of shoulder and elbow angle for each planar position; NaN out of the arm's reach."""
    angles_rad, setup = np.empty((len(hand_m), 2)), ffi.new("struct rn_reach_setup *", asdict(arm))
    lib.rn_joint_angles(
        doubles(hand_m.reshape(angles_rad.shape)), len(hand_m), setup, doubles(angles_rad)
    )
    return angles_rad
