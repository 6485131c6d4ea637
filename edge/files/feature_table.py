"""The features of a cohort that has a row for each assessment."""

import re
from collections.abc import Sequence

import numpy as np

from edge.errors import InputError
from edge.files.table import Table, is_blank, is_number
from edge.files.visits import Cohort, Visit
from edge.trial import Floats

MAX_VALUE = 1e30  # selection works in single floats
# Numbers that say who or when. Rows are often sorted by group, so a model would learn from them.
_IDENTIFIER = re.compile(r"|unnamed:_\d+|index|row|id|.*_id|date|.*_date|year")


def check_duplicates(visits: Sequence[Visit], values: Floats) -> None:
    """Equal rows are a copy, unless their few values could be equal by chance."""
    seen: dict[int, Visit] = {}
    for visit, row in zip(visits, values, strict=True):
        other = seen.setdefault(hash(row.tobytes()), visit)
        distinct = len(set(row[np.isfinite(row) & (row % 1 != 0)])) if other is not visit else 0
        if distinct >= (1 if other.label() == visit.label() else 5):
            raise InputError(
                f"duplicate rows: lines {other.line} and {visit.line} have the same features"
            )


def _notes(table: Table, columns: list[int]) -> set[int]:
    """The columns that have text and no number at all. In any other, text is a mistake."""
    has_text: set[int] = set()
    for _, cells in table.rows(range(len(table.header))):
        columns = [column for column in columns if not is_number(cells[column])]
        has_text.update(column for column in columns if not is_blank(cells[column]))
        if not columns:
            break
    return has_text.intersection(columns)


def read_features(table: Table, candidates: list[int], visits: list[Visit]) -> Cohort:
    columns = [i for i in candidates if not _IDENTIFIER.fullmatch(table.header[i])]
    columns = sorted(set(columns) - _notes(table, columns))
    if not columns:
        raise InputError("it has neither a `path` column nor any numeric features")
    table.check_unique(columns)
    names, values = [table.titles[column] for column in columns], table.numbers(columns)
    if len(huge := np.argwhere((values > MAX_VALUE) | (values < -MAX_VALUE))):
        row, column = huge[0]
        raise InputError(f"line {visits[row].line}, column `{names[column]}`: it is too large")
    check_duplicates(visits, values)
    passed_over = (table.titles[column] for column in sorted(set(candidates).difference(columns)))
    return Cohort(visits, names, values, [title for title in passed_over if title])
