"""Delimited text, as people and spreadsheets save it. Every CSV goes through here."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from edge.errors import InputError
from edge.kernels.decoding import parse_numbers
from edge.trial import Floats

MAX_PREAMBLE_LINES = 100
DELIMITERS = "\t;,"
BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none"})
_LINE = re.compile(r"([^\r\n]*)\r?\n?")
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.I | re.ASCII)


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """A column's name without its case, stray spaces or brackets: `X (mm)` is `x_mm`."""
    return re.sub(r"[\s()\[\]_]+", "_", name.lower()).strip("_")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in BLANKS


def _split(
    lines: Iterable[str], delimiter: str, first_line: int
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield first_line + reader.line_num - 1, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(f"line {first_line + reader.line_num - 1}: {error}") from None


@dataclass
class Table:
    header: list[str]
    body: str
    first_line: int
    delimiter: str
    keep_empty_rows: bool = False

    @classmethod
    def find(
        cls, text: str, starts_table: Callable[[list[str]], bool], *, headed: bool = True
    ) -> "Table | None":
        """The table that starts at the first line whose cells `starts_table` accepts."""
        position = 0
        for index in range(MAX_PREAMBLE_LINES):
            found = _LINE.match(text, position)
            assert found
            line, start, position = found[1], position, found.end()
            for delimiter in DELIMITERS if headed else DELIMITERS + " ":
                for _, cells in _split([line] * (delimiter in line), delimiter, index + 1):
                    if starts_table(cells):
                        header = [column_key(cell) if headed else "" for cell in cells]
                        body = text[position if headed else start :]
                        return cls(header, body, index + 1 + headed, delimiter)
        return None

    def index(self, name: str) -> int:
        if self.header.count(name) > 1:
            raise InputError(f"line {self.first_line - 1}: two columns are named `{name}`")
        return self.header.index(name)

    @cached_property
    def rows(self) -> list[tuple[int, list[str]]]:
        """Each row's line number, and as many cells as the header has."""
        width, rows = len(self.header), []
        for line, cells in _split(
            io.StringIO(self.body, newline=""), self.delimiter, self.first_line
        ):
            if not (any(cells) or (self.keep_empty_rows and len(cells) > 1)):
                continue
            if any(cells[width:]):
                raise InputError(
                    f"line {line} has {len(cells)} cells, but the table has {width} columns"
                    + (" (decimal commas need `;` between cells)" * (self.delimiter == ","))
                )
            rows.append((line, cells[:width] + [""] * (width - len(cells))))
        return rows

    def numbers(self, columns: Sequence[int]) -> Floats:
        """The given columns, a row each. An empty cell is NaN."""
        values = parse_numbers(self.body.encode(), self.delimiter, len(self.header), columns)
        if values is None:  # decimal commas, quotes or text: the slow way handles or names them
            return self.careful_numbers(columns)
        return values if self.keep_empty_rows else self._without_empty_rows(values, columns)

    def _without_empty_rows(self, values: Floats, columns: Sequence[int]) -> Floats:
        empty = np.isnan(values[:, 0]).any() and np.isnan(values).all(axis=1).any()
        return self.careful_numbers(columns) if empty else values

    def careful_numbers(self, columns: Sequence[int]) -> Floats:
        """As `numbers`, a cell at a time, with one row for each of `rows`."""
        values = np.full((len(self.rows), len(columns)), np.nan)
        marks: dict[str, str] = {}
        for row, (line, cells) in enumerate(self.rows):
            for slot, column in enumerate(columns):
                cell = cells[column].replace("\N{MINUS SIGN}", "-")
                if is_blank(cell):
                    continue
                if not is_number(cell):
                    name = self.header[column] or column + 1
                    raise InputError(f"line {line}, column `{name}`: {cell[:40]!r} is not a number")
                for mark in ".,":
                    if mark in cell and mark not in marks:
                        marks[mark] = f"{cell} on line {line}"
                values[row, slot] = float(cell.replace(",", "."))
        if len(marks) > 1:
            raise InputError(
                f"both decimal points ({marks['.']}) and commas ({marks[',']}) are used, "
                "so one may group thousands; save the numbers one way"
            )
        return values
