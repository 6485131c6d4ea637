"""Column names with their units, column maps, and how named columns become a trial."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from edge.errors import InputError
from edge.files.table import column_key
from edge.trial import AXES, HAND, SENSORS, Floats, Signal, Trial

_LENGTH = {"m": 1.0, "cm": 1e-2, "mm": 1e-3}
_TIME = {"s": 1.0, "ms": 1e-3, "us": 1e-6}
_FORCE = {"n": 1.0}
_TORQUE = {"nm": 1.0, "nmm": 1e-3}
_CHANNELS = {sensor: [f"{sensor}_{axis}" for axis in AXES] for sensor in SENSORS}
_UNITS = {
    "time": _TIME,
    "cue": _TIME,
    **{prefix + axis: _LENGTH for prefix in ("", "target_") for axis in "xyz"},
    **{f"{s}_{axis}": _FORCE if axis[0] == "f" else _TORQUE for s in SENSORS for axis in AXES},
}

# Each name that a column may have: the quantity in it, and the factor that gives SI units.
KNOWN_COLUMNS = {
    f"{quantity}_{unit}": (quantity, factor)
    for quantity, units in _UNITS.items()
    for unit, factor in units.items()
}

Column = Annotated[int, msgspec.Meta(ge=1)] | str


class RowTest(msgspec.Struct, forbid_unknown_fields=True):
    """Picks the first row in which a column has a value."""

    column: Column
    equals: float


class ColumnMap(msgspec.Struct, forbid_unknown_fields=True):
    """Says where a foreign file keeps each column: by header name, or by number from 1."""

    columns: dict[str, Column] = {}
    rate_hz: Annotated[float, msgspec.Meta(ge=20, le=100_000)] | None = None
    skip_rows: Annotated[int, msgspec.Meta(ge=0, le=10_000)] = 0
    target_row: RowTest | None = None
    cue_row: RowTest | None = None
    rest: bool = True  # whether an effort's file starts at rest

    def __post_init__(self) -> None:
        if len(spelt := {column_key(k): v for k, v in self.columns.items()}) < len(self.columns):
            raise ValueError("`columns` names one column twice")
        self.columns = spelt
        for name in self.columns:
            if name not in KNOWN_COLUMNS:
                raise ValueError(f"`columns.{name}` is unknown; {unit_hint([name])}")
        if self.rate_hz and any(KNOWN_COLUMNS[name][0] == "time" for name in self.columns):
            raise ValueError("give `rate_hz` or a time column, not both")

    def wanted(self) -> dict[str, Column]:
        tests = {"target_row": self.target_row, "cue_row": self.cue_row}
        return self.columns | {name: test.column for name, test in tests.items() if test}


def load_map(path: Path) -> ColumnMap:
    from edge.files.settings import load_settings  # YAML is slow to import

    column_map: ColumnMap = load_settings(path, ColumnMap)
    return column_map


def unit_hint(names: Iterable[str]) -> str:
    for name in names:
        quantity = name if name in _UNITS else name.rpartition("_")[0]
        if quantity in _UNITS and name not in KNOWN_COLUMNS:
            choices = ", ".join(f"`{quantity}_{unit}`" for unit in _UNITS[quantity])
            return f"`{name}` needs one of these units: {choices}"
    return "a trial needs `time_s`, and `x_m` and `y_m` or channels such as `thumb_fx_n`"


def _in_si_units(columns: Mapping[str, Floats]) -> dict[str, Floats]:
    quantities = {}
    for name in sorted(columns.keys() & KNOWN_COLUMNS.keys()):
        quantity, factor = KNOWN_COLUMNS[name]
        if quantity in quantities:
            raise InputError(f"`{quantity}` is given twice, in different units")
        quantities[quantity] = columns[name] if factor == 1 else columns[name] * factor
    return quantities


def _first_row(columns: Mapping[str, Floats], name: str, test: RowTest) -> int:
    rows = np.flatnonzero(columns[name] == test.equals)
    if not len(rows):
        raise InputError(f"no row has {test.equals:g} in column {test.column}, as `{name}` asks")
    return int(rows[0])


def _constant(quantities: Mapping[str, Floats], quantity: str, rows: slice) -> float | None:
    if quantity not in quantities:
        return None
    low, high = (end.reduce(quantities[quantity][rows]) for end in (np.fmin, np.fmax))
    if low < high:
        raise InputError(
            f"`{quantity}` changes within the file, but a file is one trial; "
            f"split it, or name the row to read in a column map"
        )
    return float(low) if low == high else None


def _target(
    quantities: Mapping[str, Floats], rows: slice
) -> tuple[tuple[float, ...] | None, tuple[str, ...]]:
    """With any note on it."""
    x, y, z = (_constant(quantities, f"target_{axis}", rows) for axis in "xyz")
    if x is None and y is None:
        return None, ()
    if x is None or y is None:
        raise InputError("a target needs both its x and its y")
    if "z" not in quantities:
        return (x, y), ()
    if z is not None:
        return (x, y, z), ()
    heights_m = quantities["z"][np.isfinite(quantities["z"])]
    note = "the target has no z, and is taken to be at the height of the start"
    return (x, y, *heights_m[:1].tolist()), (note,)


def _hand(quantities: dict[str, Floats], time_s: Floats) -> dict[str, Signal]:
    if not {"x", "y"} <= quantities.keys():
        return {}
    if "z" in quantities and np.isnan(quantities["z"]).all():
        del quantities["z"]
    position_m = np.column_stack([quantities[axis] for axis in "xyz" if axis in quantities])
    return {HAND: Signal(time_s, position_m)}


def _sensors(quantities: Mapping[str, Floats], time_s: Floats) -> dict[str, Signal]:
    signals: dict[str, Signal] = {}
    for sensor, names in _CHANNELS.items():
        if not quantities.keys().isdisjoint(names):
            values = np.empty((len(time_s), len(AXES)))
            for axis, name in enumerate(names):
                values[:, axis] = quantities.get(name, np.nan)
            # A row that is empty for a whole sensor is no sample of it: it may be a slower one.
            sampled = ~np.isnan(values).all(axis=1) if np.isnan(values[:, 0]).any() else slice(None)
            signals[sensor] = Signal(time_s[sampled], values[sampled])
    return signals


def trial_from_columns(
    columns: Mapping[str, Floats], column_map: ColumnMap, notes: tuple[str, ...] = ()
) -> Trial:
    """`columns` holds what `column_map.wanted()` names, in the file's own units."""
    quantities = _in_si_units(columns)
    if "time" in quantities:
        time_s = np.ascontiguousarray(quantities["time"])
    elif column_map.rate_hz:
        time_s = np.arange(len(next(iter(columns.values())))) / column_map.rate_hz
        notes = (*notes, f"read at {column_map.rate_hz:g} Hz, as the column map says")
    else:
        raise InputError("there is no `time_s` column, and no `rate_hz` in a column map")
    signals = _hand(quantities, time_s) | _sensors(quantities, time_s)
    if not signals:
        raise InputError(unit_hint([]))

    every_row = target_rows = slice(None)
    if column_map.target_row:
        row = _first_row(columns, "target_row", column_map.target_row)
        target_rows = slice(row, row + 1)
    if column_map.cue_row:
        cue_s: float | None = float(time_s[_first_row(columns, "cue_row", column_map.cue_row)])
    else:
        cue_s = _constant(quantities, "cue", every_row)
    target_m, more = _target(quantities, target_rows)
    return Trial(signals, target_m, cue_s, notes=notes + more, rests=column_map.rest)
