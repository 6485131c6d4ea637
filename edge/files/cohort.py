"""A cohort CSV: who was assessed, when, and either their trial files or their features."""

import csv
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from edge.errors import InputError, naming
from edge.files.disk import decode, read_bytes
from edge.files.table import Table, column_key, is_blank
from edge.trial import Side

Group = Literal["control", "stroke"]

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


class Listed(NamedTuple):
    """A trial file, with what is known of it from outside."""

    path: Path
    task: str | None = None
    attempt: int | None = None


@dataclass
class Visit:
    """One assessment: one subject, one side, one visit."""

    subject: str
    line: int
    visit: str | None = None
    side: Side | None = None
    group: Group | None = None
    affected_side: Side | None = None
    day: float | None = None
    age: float | None = None
    sex: str | None = None
    node: str | None = None
    retest: bool | None = None
    synthetic: bool | None = None
    clinical: dict[str, float] = field(default_factory=dict)
    trials: list[Listed] = field(default_factory=list)

    def label(self) -> str:
        parts = (self.subject, self.visit and f"visit {self.visit}", self.side)
        return ", ".join(part for part in parts if part)


def _is_header(cells: list[str]) -> bool:
    return "subject" in map(column_key, cells)


def is_cohort(path: Path) -> bool:
    """Whether the file lists trials. One that cannot be read is left for its reader to refuse."""
    try:
        with path.open("rb") as file:
            start = file.read(16384).decode("utf-8-sig", "replace") if path.is_file() else ""
        table = Table.find(start, _is_header)
    except (OSError, InputError):
        return False
    return table is not None and "path" in table.header


def _row_values(table: Table) -> list[tuple[int, dict[str, Any]]]:
    """Each row's line, and its known, filled cells as typed values."""
    texts = {name: table.index(name) for name in (*_TEXTS, *_CHOICES) if name in table.header}
    numeric = [name for name in table.header if name in _NUMBERS or name.startswith("clinical_")]
    numbers = table.careful_numbers([table.index(name) for name in numeric])
    rows = []
    for (line, cells), row_numbers in zip(table.rows, numbers.tolist(), strict=True):
        if np.isinf(row_numbers).any():
            raise InputError(f"line {line}: a number is infinite")
        values = {n: v for n, v in zip(numeric, row_numbers, strict=True) if not math.isnan(v)}
        for name, column in texts.items():
            cell = re.sub(f"^'(?={_FORMULA})", "", cells[column])
            # "NA" may be someone's initials.
            if not cell or (is_blank(cell) and name != "subject"):
                continue
            if name in _CHOICES and cell.lower() not in _CHOICES[name]:
                allowed = ", ".join(_CHOICES[name])
                raise InputError(f"line {line}, column `{name}`: {cell!r} is not one of {allowed}")
            values[name] = _CHOICES[name][cell.lower()] if name in _CHOICES else cell
        rows.append((line, values))
    return rows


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
    attempt = values.pop("attempt", None)
    if attempt is not None and (attempt < 1 or attempt % 1):
        raise InputError(f"line {line}: `attempt` is {attempt:g}, not a whole number from 1")
    path = folder / values.pop("path").replace("\\", "/").replace("\0", "")
    return Listed(path, values.pop("task", None), attempt and int(attempt))


def read_cohort(path: Path) -> list[Visit]:
    with naming(path):
        table = Table.find(decode(read_bytes(path)), _is_header)
        if table is None or "path" not in table.header:
            raise InputError("no header with `subject` and `path` columns found")
        visits: dict[tuple[object, ...], Visit] = {}
        spelling: dict[str, str] = {}
        lines: dict[Path, int] = {}
        for line, values in _row_values(table):
            if "subject" not in values:
                raise InputError(f"line {line}: `subject` is empty")
            subject = values["subject"] = unicodedata.normalize("NFKC", values["subject"])
            # One person under two names would be tested on their own data.
            other = spelling.setdefault(subject.casefold().rstrip(".,;"), subject)
            if other != subject:
                raise InputError(
                    f"line {line}: subjects {subject} and {other} differ only in case or a dot"
                )
            listed = _listed(values, path.parent, line)
            if lines.setdefault(listed.path, line) != line:
                raise InputError(f"line {line} lists the same file as line {lines[listed.path]}")
            key = subject, values.get("visit"), values.get("side")
            visit = visits.setdefault(key, Visit(subject, line))
            _merge(visit, values, line)
            visit.trials.append(listed)
        if not visits:
            raise InputError("there are no rows under the header")
        return list(visits.values())


def write_cohort(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Never replaces a file, since people add their own columns to it."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and re.match(_FORMULA, cell) else cell

    if not rows:
        raise InputError("there are no trials to list")
    with naming(path), path.open("x", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(rows[0])
        writer.writerows(map(as_text, row.values()) for row in rows)
