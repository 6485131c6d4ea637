"""A cohort CSV: who was assessed, when, and either their trial files or their features."""

import math
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np

from edge.errors import InputError, naming
from edge.files.columns import KNOWN_COLUMNS
from edge.files.disk import read_bytes
from edge.files.feature_table import read_features
from edge.files.paths import find_files
from edge.files.table import Table, column_key, is_blank, text_of
from edge.files.visits import Cohort, Listed, Visit, spelling_of
from edge.files.writing import FORMULA

MAX_COHORT_BYTES = 2**30
MAX_COHORT_LINES = 500_000
_SIDES = {"left": "left", "l": "left", "right": "right", "r": "right"}
_YES_NO = dict.fromkeys(("1", "yes", "y", "true"), True) | dict.fromkeys(
    ("0", "no", "n", "false"), False
)
_CHOICES: dict[str, dict[str, Any]] = {
    "group": {"control": "control", "stroke": "stroke"},
    "side": _SIDES,
    "affected_side": _SIDES,
    "retest": _YES_NO,
    "synthetic": _YES_NO,
}
_TEXTS = ("subject", "visit", "sex", "node", "path", "task")
_NUMBERS = ("day", "age", "attempt")


def _is_header(cells: list[str]) -> bool:
    return "subject" in map(column_key, cells)


def is_cohort(path: Path, or_table: bool) -> bool:
    """A file that cannot be read is left for the reader of trials to refuse."""
    try:
        with path.open("rb") as file:
            start = file.read(4096).decode("utf-8-sig", "replace") if path.is_file() else ""
        table = Table.find(start, _is_header)
    except (OSError, InputError):
        return False
    if table is None or "path" in table.header:
        return table is not None
    return or_table and KNOWN_COLUMNS.keys().isdisjoint(table.header)


def _is_number_column(name: str) -> bool:
    return name in _NUMBERS or name.startswith("clinical_")


def _row_values(table: Table) -> list[tuple[int, dict[str, Any]]]:
    """Each row's line, and its known, filled cells as typed values."""
    texts = [name for name in (*_TEXTS, *_CHOICES) if name in table.header]
    numeric = [name for name in table.header if _is_number_column(name)]
    read = table.rows if "path" in table.header else table.first_cells
    rows = list(read([*map(table.index, texts + numeric)]))
    numbers = table.numbers_of([(line, cells[len(texts) :]) for line, cells in rows], numeric)
    if len(infinite := np.argwhere(np.isinf(numbers))):
        raise InputError(f"line {rows[infinite[0, 0]][0]}: a number is infinite")
    typed = []
    for (line, cells), row_numbers in zip(rows, numbers.tolist(), strict=True):
        values = {n: v for n, v in zip(numeric, row_numbers, strict=True) if not math.isnan(v)}
        for name, cell in zip(texts, cells, strict=False):
            cell = cell.strip()
            cell = cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell
            # "NA" may be someone's initials.
            if not cell or (is_blank(cell) and name != "subject"):
                continue
            if name in _CHOICES and cell.lower() not in _CHOICES[name]:
                allowed = ", ".join(_CHOICES[name])
                raise InputError(f"line {line}, column `{name}`: {cell!r} is not one of {allowed}")
            values[name] = _CHOICES[name][cell.lower()] if name in _CHOICES else cell
        typed.append((line, values))
    return typed


def _subject(values: dict[str, Any], spellings: dict[str, str], line: int) -> str:
    if "subject" not in values:
        raise InputError(f"line {line}: `subject` is empty")
    subject = values["subject"] = unicodedata.normalize("NFKC", values["subject"])
    # One person under two names would be tested on their own data.
    other = spellings.setdefault(spelling_of(subject), subject)
    if other != subject:
        raise InputError(
            f"line {line}: subjects {subject} and {other} differ only in case or a dot"
        )
    return subject


def _merge(visit: Visit, values: dict[str, Any], line: int) -> None:
    for name, value in values.items():
        holder = visit.clinical if name.startswith("clinical_") else vars(visit)
        key = name.removeprefix("clinical_")
        if holder.get(key) not in (None, value):
            raise InputError(
                f"line {line}: `{name}` is {value}, but line {visit.line} has {holder[key]} for "
                f"the same subject, visit and side"
            )
        holder[key] = value


def _listed(values: dict[str, Any], path: Path, line: int) -> Listed:
    if "path" not in values:
        raise InputError(f"line {line}: `path` is empty")
    attempt = values.get("attempt")
    if attempt is not None and (attempt < 1 or attempt % 1):
        raise InputError(f"line {line}: `attempt` is {attempt:g}, not a whole number from 1")
    return Listed(path, values.get("task"), attempt and int(attempt))


def _visits(table: Table, folder: Path) -> list[Visit]:
    visits: dict[tuple[object, ...], Visit] = {}
    spellings: dict[str, str] = {}
    lines: dict[Path, int] = {}
    rows = _row_values(table)
    paths = find_files(folder, [values.get("path", "") for _, values in rows])
    for (line, values), path in zip(rows, paths, strict=True):
        subject, has_files = _subject(values, spellings, line), "path" in table.header
        when = values.get("visit", values.get("day") if has_files else line)
        visit = visits.setdefault((subject, when, values.get("side")), Visit(subject, line))
        if has_files:
            visit.trials.append(listed := _listed(values, path, line))
            if lines.setdefault(listed.path, line) != line:
                raise InputError(
                    f"duplicate rows: line {line} lists the same file as line {lines[listed.path]}"
                )
        elif visit.line != line:
            raise InputError(
                f"duplicate rows: lines {visit.line} and {line} are both of {visit.label()}"
            )
        _merge(
            visit, {k: v for k, v in values.items() if k not in ("path", "task", "attempt")}, line
        )
    if not visits:
        raise InputError("there are no rows under the header")
    for visit in visits.values():
        if visit.group == "stroke":  # a left side must be mirrored, even if only this says so
            visit.side = visit.side or visit.affected_side
    return list(visits.values())


def read_cohort(path: Path) -> Cohort:
    with naming(path):
        text = text_of(read_bytes(path, MAX_COHORT_BYTES), MAX_COHORT_LINES)
        table = Table.find(text, _is_header)
        if table is None:
            raise InputError("no header with a `subject` column found")
        visits = _visits(table, path.parent)
        if "path" in table.header:
            return Cohort(visits, [], np.empty((len(visits), 0)), [])
        described = {*_TEXTS, *_CHOICES, *filter(_is_number_column, table.header)}
        others = [column for column, name in enumerate(table.header) if name not in described]
        return read_features(table, others, visits)
