"""A node's calibration file, which `rehabnode calibrate` writes. See docs/calibration.md."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from edge.files.settings import load_settings
from edge.sensors import Matrix, Radians, check_matrix
from edge.trial import Floats, Metres

Degrees = Annotated[float, msgspec.Meta(ge=-360, le=360)]


class _Entry(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    pass


class Mount(_Entry):
    """The platform's frame as seen from the sensor: its origin, then turns about x, y and z."""

    displacement_m: tuple[Metres, Metres, Metres] = (0, 0, 0)
    rotation_deg: tuple[Degrees, Degrees, Degrees] = (0, 0, 0)

    def matrix(self) -> Floats:
        """F' = R F and M' = R (M - D x F), as ATI's tool transform."""
        rotation = np.eye(3)
        for axis, angle_rad in enumerate(np.radians(self.rotation_deg)):
            about = np.cross(np.eye(3)[axis], np.eye(3))
            turn = np.eye(3) + np.sin(angle_rad) * about + (1 - np.cos(angle_rad)) * about @ about
            rotation = turn @ rotation
        lever = np.cross(self.displacement_m, np.eye(3))
        return np.block([[rotation, np.zeros((3, 3))], [rotation @ lever, rotation]])


class ForceCalibration(_Entry, tag="six_axis"):
    method: str = ""
    matrix: Matrix | None = None  # to N and N m, in the sensor's own frame
    per: Literal["count", "volt"] = "count"
    limits_v: tuple[float, float] | None = None  # where the sensor's amplifier saturates
    mount: Mount | None = None

    def __post_init__(self) -> None:
        if self.matrix:
            check_matrix(self.matrix)


class ArmCalibration(_Entry, tag="two_link"):
    offset_rad: tuple[Radians, Radians]
    method: str = ""


class Calibration(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    format: Literal[1] = 1
    version: Annotated[int, msgspec.Meta(ge=0)] = 0  # rises with each change
    sensors: dict[str, ForceCalibration | ArmCalibration] = {}


def load_calibration(path: Path) -> Calibration:
    calibration: Calibration = load_settings(path, Calibration)
    return calibration
