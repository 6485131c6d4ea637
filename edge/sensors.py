"""Calibrations: how a source's raw channels become a signal in SI units."""

import hashlib
from collections.abc import Mapping
from typing import Annotated

import msgspec
import numpy as np

from edge.trial import Floats, Metres

Channel = Annotated[int, msgspec.Meta(ge=0, le=252)]
Length = Annotated[float, msgspec.Meta(gt=0.01, le=2)]
Radians = Annotated[float, msgspec.Meta(ge=-7, le=7)]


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


class AlreadySi(msgspec.Struct, tag="si", frozen=True, forbid_unknown_fields=True):
    """Channels that were in SI units when the node got them, as from a replayed file."""

    channels: Annotated[tuple[Channel, ...], msgspec.Meta(min_length=1)]

    def convert(self, raw: np.ndarray) -> Floats:
        return raw[:, self.channels].astype(np.float64)


Sensor = TwoLink | AlreadySi


def calibration_id(sensors: Mapping[str, Sensor]) -> str:
    return hashlib.sha256(msgspec.json.encode(sensors, order="sorted")).hexdigest()[:12]
