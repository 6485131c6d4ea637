"""Fits a sensor's matrix to known loads, and judges each load by a fit that has not seen it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from edge.errors import InputError, naming
from edge.files.disk import decode, read_bytes
from edge.files.table import Table
from edge.files.writing import number_lines
from edge.trial import AXES, Floats
from edge.units import STANDARD_GRAVITY_M_S2

LOAD_COLUMNS = [f"{axis}_{'n' if axis[0] == 'f' else 'nm'}" for axis in AXES]
COLUMNS = [*LOAD_COLUMNS, *(f"gauge_{gauge}" for gauge in range(1, 7))]
MAX_ERROR = 0.05  # of the largest force, or torque
# The least that the loads must reach in any direction, as a part of the largest.
MIN_SPAN = 0.05


class Load(NamedTuple):
    down: str  # the sensor's axis that points down, such as -z
    at_m: Floats
    load: Floats


class Fit(msgspec.Struct):
    """Errors are parts of the largest force or torque, by axis."""

    matrix: list[list[float]]
    loads: int
    rms_error: dict[str, float]
    max_error: dict[str, float]
    crosstalk: dict[str, float | None]  # the most that an axis showed while it had no load


def plan(mass_kg: float, lever_m: float) -> Iterator[Load]:
    """With each axis down in turn, the weight hangs on the axis and then beside it."""
    for axis in (2, 0, 1):
        for sign in (-1, 1):
            force_n = sign * mass_kg * STANDARD_GRAVITY_M_S2 * np.eye(3)[axis]
            for at_m in lever_m * np.vstack([np.zeros(3), np.delete(np.eye(3), axis, 0)]):
                down = "-+"[sign > 0] + "xyz"[axis]
                yield Load(down, at_m, np.concatenate([force_n, np.cross(at_m, force_n)]) + 0.0)


def table_text(rows: Floats) -> str:
    return ",".join(COLUMNS) + "\n" + number_lines(rows)


def read_table(path: Path) -> Floats:
    with naming(path):
        text = decode(read_bytes(path, 2**20))
        table = Table.find(text, lambda cells: "fx" in "".join(cells).lower() and len(cells) > 6)
        if table is None or (absent := [name for name in COLUMNS if name not in table.header]):
            raise InputError(f"it needs the columns {', '.join(absent if table else COLUMNS)}")
        rows = table.numbers([table.index(name) for name in COLUMNS])
        if not (filled := np.isfinite(rows).all(axis=1)).all():
            raise InputError(f"line {table.line_of(int(filled.argmin()))} lacks a number")
        return rows


def _check_span(scaled: Floats) -> None:
    _, reach, directions = np.linalg.svd(np.pad(scaled, ((0, 6), (0, 0))))
    if (weak := reach < MIN_SPAN).any():
        axes = np.array(AXES)[np.abs(directions[weak]).max(axis=0) > 0.3]
        raise InputError(
            f"the loads do not span the axes: add some that tell {', '.join(axes)} apart"
        )


def fit(rows: Floats) -> Fit:
    """A row is a load, and what it added to each gauge's counts."""
    loads, counts = rows[:, :6], rows[:, 6:]
    largest = np.abs(loads).reshape(-1, 2, 3).max(axis=(0, 2), initial=1e-12).repeat(3)
    scaled = loads / largest
    _check_span(scaled)
    # The counts are the noisy side, so they are fitted, and the fit is inverted.
    response = np.linalg.lstsq(scaled, counts, rcond=None)[0]
    if np.linalg.cond(response) > 1e4:
        raise InputError("the gauges do not tell the six axes apart; is one dead, or read twice?")
    leverage = (np.linalg.qr(scaled)[0] ** 2).sum(axis=1)
    if leverage.max() > 0.99:
        raise InputError(
            f"no other load checks load {leverage.argmax() + 1}; add one that is like it"
        )
    inverse = np.linalg.inv(response)
    errors = np.abs(counts @ inverse - scaled) / (1 - leverage[:, None])
    if errors.max() > MAX_ERROR:
        worst = (errors * np.sqrt(1 - leverage[:, None])).max(axis=1).argmax()
        raise InputError(
            f"load {worst + 1} is {errors[worst].max():.0%} off what the others predict, in "
            f"{AXES[errors[worst].argmax()]}; check its mass, place and direction"
        )
    idle = (errors[unloaded, axis] for axis, unloaded in enumerate(np.abs(scaled.T) < 1e-3))
    return Fit(
        matrix=(inverse * largest).T.tolist(),
        loads=len(rows),
        rms_error=dict(zip(AXES, np.sqrt((errors**2).mean(axis=0)).tolist(), strict=True)),
        max_error=dict(zip(AXES, errors.max(axis=0).tolist(), strict=True)),
        crosstalk={a: float(e.max()) if len(e) else None for a, e in zip(AXES, idle, strict=True)},
    )
