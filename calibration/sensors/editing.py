"""Changes a calibration file. Every earlier version stays beside it."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import yaml

from edge.errors import InputError, field_error, naming
from edge.files.disk import write_durably
from edge.sensors import TwoLink
from edge.sources.calibrations import (
    ArmCalibration,
    Calibration,
    ForceCalibration,
    load_calibration,
)
from edge.trial import HAND, SENSORS


def _load(path: Path) -> Calibration:
    return load_calibration(path) if path.exists() else Calibration()


def _save(path: Path, before: Calibration, sensor: str, entry: dict[str, Any]) -> int:
    after = msgspec.to_builtins(before)
    after["version"] += 1
    after["sensors"][sensor] = entry
    try:
        after = msgspec.json.decode(msgspec.json.encode(msgspec.convert(after, Calibration)))
    except msgspec.ValidationError as error:
        raise field_error(error) from None
    with naming(path):
        if path.exists():
            write_durably(path.with_suffix(f".v{before.version}{path.suffix}"), path.read_bytes())
        text = yaml.safe_dump(after, sort_keys=False, default_flow_style=None, width=200)
        write_durably(path, text.encode())
    return before.version + 1


def set_force(path: Path, sensor: str, change: ForceCalibration) -> int:
    """A new matrix keeps the sensor's mount, and a new mount its matrix. Returns the version."""
    if sensor not in SENSORS:
        raise InputError(f"--sensor must be one of {', '.join(SENSORS)}")
    before = _load(path)
    own = before.sensors.get(sensor)
    if isinstance(own, ForceCalibration):
        mounted, mount = (change, own.mount) if change.matrix else (own, change.mount)
        change = msgspec.structs.replace(mounted, mount=mount)
    return _save(path, before, sensor, msgspec.to_builtins(change))


def set_offsets(path: Path, arm: TwoLink, counts: list[float], angles_rad: np.ndarray) -> int:
    """The links stood at these angles from +x when the encoders read `counts`."""
    if arm.relative_elbow:
        angles_rad = np.array([angles_rad[0], angles_rad[1] - angles_rad[0]])
    offsets = (angles_rad - 2 * np.pi * np.divide(counts, arm.counts_per_turn)) % (2 * np.pi)
    entry = ArmCalibration(method="links set to known angles", offset_rad=tuple(offsets.tolist()))
    return _save(path, _load(path), HAND, msgspec.to_builtins(entry))
