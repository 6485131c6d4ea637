"""Trials in delimited text: with our column names, or with a column map."""

from functools import lru_cache

import numpy as np

from edge.errors import InputError, naming
from edge.files.columns import KNOWN_COLUMNS, Column, ColumnMap, trial_from_columns, unit_hint
from edge.files.table import Table, column_key, is_blank, is_number
from edge.trial import Trial

_QUANTITIES = {quantity for quantity, _ in KNOWN_COLUMNS.values()}


@lru_cache(maxsize=16)  # a cohort's files are all alike
def _known_columns(header: tuple[str, ...]) -> dict[str, int]:
    known = [name for name in header if name in KNOWN_COLUMNS]
    # Passing over `z` or `z_in` would measure another movement than the one recorded.
    unread = _QUANTITIES - {KNOWN_COLUMNS[name][0] for name in known} - {"cue"}
    for name in header:
        if name in KNOWN_COLUMNS and known.count(name) > 1:
            raise InputError(f"two columns are named `{name}`")
        if name not in known and (name in unread or name.rpartition("_")[0] in unread - {"time"}):
            raise InputError(unit_hint([name]))
    return {name: header.index(name) for name in known}


def _own_columns(text: str) -> tuple[Table, dict[str, int]]:
    def is_header(cells: list[str]) -> bool:
        keys = map(column_key, cells)
        return sum(key in KNOWN_COLUMNS or key in _QUANTITIES for key in keys) > 1

    table = Table.find(text, is_header)
    if table is None:
        raise InputError(f"no header found: {unit_hint([])}; other layouts need a column map")
    with naming(f"line {table.first_line - 1}"):
        return table, dict(_known_columns(tuple(table.header)))


def _mapped_columns(text: str, wanted: dict[str, Column]) -> tuple[Table, dict[str, int]]:
    names = {column_key(column) for column in wanted.values() if isinstance(column, str)}
    numbers = [column for column in wanted.values() if isinstance(column, int)]
    width = max(numbers, default=0)

    def is_header(cells: list[str]) -> bool:
        return len(cells) >= width and names <= set(map(column_key, cells))

    def is_data(cells: list[str]) -> bool:
        return (
            len(cells) >= width
            and any(map(is_number, cells))
            and all(is_number(cells[n - 1]) or is_blank(cells[n - 1]) for n in numbers)
        )

    table = Table.find(text, is_header) if names else Table.find(text, is_data, headed=False)
    if table is None:
        lacking = f"the columns {', '.join(sorted(names))}" if names else f"{width} or more numbers"
        raise InputError(f"no line has {lacking}, as the column map asks")
    return table, {
        name: column - 1 if isinstance(column, int) else table.index(column_key(column))
        for name, column in wanted.items()
    }


def parse_delimited(text: str, column_map: ColumnMap | None) -> Trial:
    column_map = column_map or ColumnMap()
    if column_map.skip_rows:
        kept = text.splitlines()[column_map.skip_rows :]
        text = "\n".join([""] * column_map.skip_rows + kept)  # keeps the line numbers
    if column_map.columns:
        table, places = _mapped_columns(text, column_map.wanted())
    else:
        table, places = _own_columns(text)
        places |= {
            name: column - 1 if isinstance(column, int) else _named(table, column)
            for name, column in column_map.wanted().items()
        }
    clocks = [name for name in places if name.startswith("time_")]
    # With no clock, rows are the clock: an empty one is a lost sample, not a blank line.
    table.keep_empty_rows = not clocks

    values = table.numbers(list(places.values()))
    if not len(values):
        raise InputError("there are no samples under the header")
    columns = dict(zip(places, values.T, strict=True))
    for clock in clocks:
        _check_clock(table, columns[clock])
    return trial_from_columns(columns, column_map)


def _named(table: Table, column: str) -> int:
    if column_key(column) not in table.header:
        raise InputError(f"no column is named `{column}`, as the column map asks")
    return table.index(column_key(column))


def _check_clock(table: Table, clock: np.ndarray) -> None:
    """The kernel would refuse these too, but only here is the line known."""
    if not np.isfinite(clock).all():
        raise InputError(f"line {table.line_of(int(np.isfinite(clock).argmin()))} has no time")
    stalls = np.flatnonzero(clock[1:] <= clock[:-1])
    if len(stalls):
        before, after = clock[stalls[0] : stalls[0] + 2]
        how = "runs backwards" if after < before else "stands still"
        line = table.line_of(int(stalls[0]) + 1)
        raise InputError(f"line {line}: time {how}, from {before:.12g} to {after:.12g}")
