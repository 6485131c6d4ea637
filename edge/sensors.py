"""Calibrations: how a source's raw channels become a signal in SI units."""

import hashlib
from collections.abc import Mapping
from typing import Annotated

import msgspec
import numpy as np

from edge.kernels.isometric import channel_fault
from edge.trial import AXES, Floats, Metres

Channel = Annotated[int, msgspec.Meta(ge=0, le=252)]
Length = Annotated[float, msgspec.Meta(gt=0.01, le=2)]
Radians = Annotated[float, msgspec.Meta(ge=-7, le=7)]
_SIX = msgspec.Meta(min_length=6, max_length=6)
SixChannels = Annotated[tuple[Channel, ...], _SIX]
SixValues = Annotated[tuple[float, ...], _SIX]
Matrix = Annotated[tuple[SixValues, ...], _SIX]

# A hand that moves this far on one link cannot hold the other within a count.
_ONE_LINK_M = 0.03


def check_matrix(matrix: Matrix) -> None:
    if not np.isfinite(matrix).all() or np.linalg.matrix_rank(matrix) < 6:
        raise ValueError("`matrix` must be finite and invertible")


def check_gauges(
    channels: SixChannels, matrix: Matrix | None, limits_counts: tuple[int, int] | None
) -> None:
    if len(set(channels)) < 6:
        raise ValueError("`channels` names one channel twice")
    if matrix:
        check_matrix(matrix)
    if limits_counts and limits_counts[0] >= limits_counts[1]:
        raise ValueError("`limits_counts` must be the lowest count, then the highest")


class TwoLink(msgspec.Struct, tag="two_link", frozen=True, forbid_unknown_fields=True):
    """A planar robot arm with an encoder on each link. Pairs are (shoulder, elbow).

    As on an InMotion2, both angles count from the fixed x axis unless `relative_elbow` is set.
    """

    channels: tuple[Channel, Channel]
    link_m: tuple[Length, Length]
    counts_per_turn: tuple[int, int]  # negative where the encoder counts clockwise
    offset_rad: tuple[Radians, Radians]
    base_m: tuple[Metres, Metres]
    relative_elbow: bool = False

    def __post_init__(self) -> None:
        if not all(256 <= abs(counts) <= 2**32 for counts in self.counts_per_turn):
            raise ValueError("`counts_per_turn` must be from 256 to 2^32, or minus that")
        if self.channels[0] == self.channels[1]:
            raise ValueError("`channels` names one channel twice")

    def convert(self, raw: np.ndarray) -> Floats:
        angle_rad = raw[:, self.channels] * (2 * np.pi / np.array(self.counts_per_turn))
        angle_rad += self.offset_rad
        if self.relative_elbow:
            angle_rad[:, 1] += angle_rad[:, 0]
        # Not a matrix product, whose rounding would depend on how the stream was batched.
        links_m = np.stack([np.cos(angle_rad), np.sin(angle_rad)], axis=1) * self.link_m
        position_m: Floats = links_m[..., 0] + links_m[..., 1] + self.base_m
        return position_m

    def frozen_link(self, raw: np.ndarray) -> str | None:
        """The arc that a dead encoder draws would pass for a poor reach."""
        travel = [np.ptp(raw[:, channel]) for channel in self.channels if len(raw) > 1]
        if all(travel):
            return None
        moved = np.linalg.norm(np.ptp(self.convert(raw), axis=0)) > _ONE_LINK_M
        return ("shoulder", "elbow")[np.argmin(travel)] if moved else None


class SixAxis(msgspec.Struct, tag="six_axis", frozen=True, forbid_unknown_fields=True):
    """A force/torque sensor. `matrix` has a row for each of fx to tz, in N or N m per count."""

    channels: SixChannels
    matrix: Matrix
    limits_counts: tuple[int, int]  # a channel that gets to either is saturated
    zero_counts: SixValues | msgspec.UnsetType = msgspec.UNSET  # once it has been tared

    def __post_init__(self) -> None:
        check_gauges(self.channels, self.matrix, self.limits_counts)

    def convert(self, raw: np.ndarray) -> Floats:
        counts = raw[:, self.channels]
        if self.zero_counts is not msgspec.UNSET:
            counts = counts - self.zero_counts
        return counts @ np.transpose(self.matrix)

    def faults(self, time_s: Floats, raw: np.ndarray) -> dict[str, str]:
        """By axis. The matrix would mix a gauge's fault into values that still look alive."""
        faults: dict[str, str] = {}
        for gauge, counts in enumerate(raw[:, self.channels].T):
            low, high = self.limits_counts
            clipped = ((counts <= low) | (counts >= high)).any()
            fault = "saturated" if clipped else channel_fault(time_s, counts)
            if fault in ("saturated", "frozen"):
                faults |= {a: fault for a, row in zip(AXES, self.matrix, strict=True) if row[gauge]}
        return faults


class AlreadySi(msgspec.Struct, tag="si", frozen=True, forbid_unknown_fields=True):
    """Channels that were in SI units when the node got them, as from a replayed file."""

    channels: Annotated[tuple[Channel, ...], msgspec.Meta(min_length=1)]

    def convert(self, raw: np.ndarray) -> Floats:
        return raw[:, self.channels].astype(np.float64)


Sensor = TwoLink | SixAxis | AlreadySi


def calibration_id(sensors: Mapping[str, Sensor]) -> str:
    return hashlib.sha256(msgspec.json.encode(sensors, order="sorted")).hexdigest()[:12]
