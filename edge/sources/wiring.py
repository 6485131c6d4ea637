"""Sensors as node.yaml describes them, and how that, the device and a calibration combine."""

import math
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from edge.errors import InputError
from edge.sensors import Matrix, SixAxis, SixChannels, TwoLink, check_gauges
from edge.sources.calibrations import ArmCalibration, ForceCalibration

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e12)]
_NO_LIMITS = (-(2**31), 2**31 - 1)


class Scale(NamedTuple):
    """What a device itself says of its channels."""

    si_per_count: tuple[float, ...] | None = None
    volts_per_count: tuple[float, ...] | None = None
    counts_at_0_v: float = 0.0
    limits_counts: tuple[int, int] | None = None


class Encoders(TwoLink, tag="two_link", frozen=True):
    # Such encoders count from wherever they were homed, so `offset_rad` is the home pose.
    incremental: bool = False
    counter_modulus: Annotated[int, msgspec.Meta(ge=256, le=2**32)] = 2**32

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_turns = not any(self.counter_modulus % counts for counts in self.counts_per_turn)
        if not (self.incremental or whole_turns or self.counter_modulus == 2**32):
            raise ValueError("a counter that wraps within a turn needs `incremental: true`")

    def calibrated(self, own: ArmCalibration | ForceCalibration | None, scale: Scale) -> TwoLink:
        arm = TwoLink(*(getattr(self, name) for name in TwoLink.__struct_fields__))
        if isinstance(own, ArmCalibration):
            return msgspec.structs.replace(arm, offset_rad=own.offset_rad)
        return arm


class Gauges(msgspec.Struct, tag="six_axis", forbid_unknown_fields=True, kw_only=True):
    channels: SixChannels = (0, 1, 2, 3, 4, 5)
    matrix: Matrix | None = None
    limits_counts: tuple[int, int] | None = None
    # For a calibration in volts, where the device does not say.
    volts_per_count: Positive | None = None
    counts_at_0_v: float | None = None
    attenuation: Positive = 1.0  # of the sensor's volts, before the ADC

    def __post_init__(self) -> None:
        check_gauges(self.channels, self.matrix, self.limits_counts)

    def calibrated(self, own: ArmCalibration | ForceCalibration | None, scale: Scale) -> SixAxis:
        """Raises `InputError` if nothing says what its counts mean."""
        own = own if isinstance(own, ForceCalibration) else ForceCalibration()
        low, high = self.limits_counts or scale.limits_counts or _NO_LIMITS
        if own.matrix and own.per == "volt":
            volts = self._volts_per_count(scale)
            matrix = np.array(own.matrix) * volts
            if own.limits_v:
                zero = scale.counts_at_0_v if self.counts_at_0_v is None else self.counts_at_0_v
                lowest, highest = zero + np.array(own.limits_v) / volts.max()
                low, high = max(low, math.ceil(lowest)), min(high, math.floor(highest))
        elif own.matrix or self.matrix:
            matrix = np.array(own.matrix or self.matrix)
        elif scale.si_per_count:
            matrix = np.diag(np.take(scale.si_per_count, self.channels))
        else:
            raise InputError("has no calibration")
        if own.mount:
            matrix = own.mount.matrix() @ matrix
        return SixAxis(self.channels, tuple(map(tuple, matrix.tolist())), (low, high))

    def _volts_per_count(self, scale: Scale) -> np.ndarray:
        if self.volts_per_count:
            return np.full(6, self.volts_per_count * self.attenuation)
        if scale.volts_per_count:
            return np.take(scale.volts_per_count, self.channels) * self.attenuation
        raise InputError("is calibrated in volts, and needs `volts_per_count`")
