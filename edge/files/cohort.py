"""A cohort CSV: who was assessed, when, and either their trial files or their features."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from edge.errors import InputError, naming
from edge.files.columns import KNOWN_COLUMNS
from edge.files.disk import decode, read_bytes
from edge.files.feature_table import read_features
from edge.files.table import Table, column_key, is_blank, number_lines
from edge.files.visits import Cohort, Listed, Visit
from edge.trial import Floats

MAX_COHORT_BYTES = 2**30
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
# A spreadsheet would run text that starts so. It is written after an apostrophe, and read without.
_FORMULA = "'*[-+=@]"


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
    rows = list(table.rows([*map(table.index, texts + numeric)]))
    numbers = table.numbers_of([(line, cells[len(texts) :]) for line, cells in rows], numeric)
    typed = []
    for (line, cells), row_numbers in zip(rows, numbers.tolist(), strict=True):
        if np.isinf(row_numbers).any():
            raise InputError(f"line {line}: a number is infinite")
        values = {n: v for n, v in zip(numeric, row_numbers, strict=True) if not math.isnan(v)}
        for name, cell in zip(texts, cells, strict=False):
            cell = re.sub(f"^'(?={_FORMULA})", "", cell.strip())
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
    other = spellings.setdefault(subject.casefold().rstrip(".,;"), subject)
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


def _listed(values: dict[str, Any], folder: Path, line: int) -> Listed:
    if "path" not in values:
        raise InputError(f"line {line}: `path` is empty")
    attempt = values.get("attempt")
    if attempt is not None and (attempt < 1 or attempt % 1):
        raise InputError(f"line {line}: `attempt` is {attempt:g}, not a whole number from 1")
    path = folder / values["path"].replace("\\", "/").replace("\0", "")
    return Listed(path, values.get("task"), attempt and int(attempt))


def _visits(table: Table, folder: Path) -> list[Visit]:
    visits: dict[tuple[object, ...], Visit] = {}
    spellings: dict[str, str] = {}
    lines: dict[Path, int] = {}
    for line, values in _row_values(table):
        subject, has_files = _subject(values, spellings, line), "path" in table.header
        when = values.get("visit", values.get("day") if has_files else line)
        visit = visits.setdefault((subject, when, values.get("side")), Visit(subject, line))
        if has_files:
            visit.trials.append(listed := _listed(values, folder, line))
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
        table = Table.find(decode(read_bytes(path, MAX_COHORT_BYTES)), _is_header)
        if table is None:
            raise InputError("no header with a `subject` column found")
        visits = _visits(table, path.parent)
        if "path" in table.header:
            return Cohort(visits, [], np.empty((len(visits), 0)), [])
        described = {*_TEXTS, *_CHOICES, *filter(_is_number_column, table.header)}
        others = [column for column, name in enumerate(table.header) if name not in described]
        return read_features(table, others, visits)


@lru_cache(maxsize=4096)  # a long export says the same few things in every row
def _as_text(cell: str) -> str:
    return f"'{cell}" if re.match(_FORMULA, cell) else cell


def _cells(row: Iterable[object]) -> list[object]:
    return [_as_text(cell) if isinstance(cell, str) else cell for cell in row]


def write_rows(path: Path, rows: Iterable[Mapping[str, object]], if_none: str) -> int:
    """As they come, under the first one's names. Never replaces a file, since people add their own
    columns to it. Returns their count."""
    rows, count = iter(rows), 0
    if (first := next(rows, None)) is None:
        raise InputError(if_none)
    with naming(path), path.open("x", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(_cells(first))
        for row in chain([first], rows):
            writer.writerow(_cells(row.values()))
            count += 1
    return count


def write_cohort(path: Path, rows: Iterable[Mapping[str, object]]) -> int:
    return write_rows(path, rows, "there are no trials to list")


def write_feature_table(
    path: Path, visits: Sequence[Visit], names: Sequence[str], values: Floats
) -> None:
    rows = [
        vars(v) | {f"clinical_{name}": score for name, score in v.clinical.items()} for v in visits
    ]
    filled = (name for row in rows for name, value in row.items() if value is not None)
    known = [name for name in dict.fromkeys(filled) if name not in ("line", "clinical", "trials")]
    with naming(path), path.open("x", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(_cells([*known, *names]))
        for row, numbers in zip(rows, values, strict=True):
            csv.writer(start := io.StringIO()).writerow(_cells(map(row.get, known)))
            file.write(start.getvalue().removesuffix("\r\n") + "," + number_lines(numbers[None]))
