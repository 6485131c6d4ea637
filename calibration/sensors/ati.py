"""ATI's `.cal` files, which hold a matrix from volts to loads in the file's own units."""

from xml.etree import ElementTree

import numpy as np

from edge.errors import InputError
from edge.sources.calibrations import ForceCalibration, Mount
from edge.trial import AXES, Floats
from edge.units import metres, newton_metres, newtons

_SATURATED = 0.995  # of the output range, as ATI judges it


def _numbers(element: ElementTree.Element, name: str, count: int, default: str = "") -> Floats:
    try:
        values = np.array(element.get(name, default).split(), float)
    except ValueError:
        values = np.empty(0)
    if len(values) != count or not np.isfinite(values).all():
        raise InputError(f"`{name}` of a `{element.tag}` is not {count} number{'s' * (count > 1)}")
    return values


def _rows(sheet: ElementTree.Element, tag: str) -> Floats:
    by_axis = {row.get("Name", "").lower(): row for row in sheet.findall(tag)}
    if sorted(by_axis) != sorted(AXES) or len(sheet.findall(tag)) != len(AXES):
        raise InputError(f"it needs one `{tag}` for each of Fx to Tz")
    rows = [by_axis[axis] for axis in AXES]
    # Only ATI's internal `Axis` rows are scaled.
    scales = [_numbers(row, "scale", 1, "1") if tag == "Axis" else np.ones(1) for row in rows]
    if not np.all(scales):
        raise InputError("an `Axis` has a `scale` of 0")
    return np.array([_numbers(row, "values", 6) for row in rows]) / scales


def _basic_transform(sheet: ElementTree.Element) -> Floats:
    transform = sheet.find("BasicTransform")
    if transform is None:
        return np.eye(6)
    names = ("Dx", "Dy", "Dz", "Rx", "Ry", "Rz")
    values = np.concatenate([_numbers(transform, name, 1, "0") for name in names])
    in_radians = sheet.get("AngleUnits", "").lower().startswith("rad")
    angles_deg = np.degrees(values[3:]) if in_radians else values[3:]
    return Mount(
        displacement_m=tuple(values[:3] * metres(sheet.get("DistUnits", ""))),
        rotation_deg=tuple(angles_deg),
    ).matrix()


def _chosen(sheets: list[ElementTree.Element], part: str | None) -> ElementTree.Element:
    matches = [sheet for sheet in sheets if part in (None, sheet.get("PartNumber"))]
    if len(matches) != 1:
        parts = ", ".join(sheet.get("PartNumber", "?") for sheet in sheets)
        raise InputError(f"choose one of its calibrations with --part: {parts}")
    return matches[0]


def parse_ati(data: bytes, part: str | None = None) -> ForceCalibration:
    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"it is not valid XML: {error}") from None
    if root.tag != "FTSensor" or root.find("Calibration") is None:
        raise InputError(
            "it is not an ATI calibration: there is no `FTSensor` with a `Calibration`"
        )
    sheet = _chosen(root.findall("Calibration"), part)
    to_si = [newtons(sheet.get("ForceUnits", "")), newton_metres(sheet.get("TorqueUnits", ""))]
    units = np.repeat(to_si, 3)[:, None]
    if sheet.find("UserAxis") is None:
        matrix = _basic_transform(sheet) @ (units * _rows(sheet, "Axis"))
    else:
        matrix = units * _rows(sheet, "UserAxis")
    half_v = float(_numbers(sheet, "OutputRange", 1, "20")[0]) / 2
    middle_v = 0.0 if sheet.get("OutputBipolar", "True").lower() == "true" else half_v
    method = f"ATI {root.get('Serial')} {sheet.get('PartNumber')} of {sheet.get('CalDate')}"
    if sheet.find("Thermistor") is not None:
        method += ", without its software temperature compensation"
    return ForceCalibration(
        method=method,
        matrix=tuple(map(tuple, matrix.tolist())),
        per="volt",
        limits_v=(middle_v - _SATURATED * half_v, middle_v + _SATURATED * half_v),
    )
