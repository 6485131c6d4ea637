"""Delimited text, as people and spreadsheets save it. Every CSV goes through here."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from string import whitespace

import numpy as np

from edge.errors import InputError
from edge.files.disk import decode
from edge.kernels.decoding import parse_numbers
from edge.trial import Floats

MAX_PREAMBLE_LINES = 100
MAX_LINE_CHARACTERS = 2**23
_MANY_COLUMNS = 200
DELIMITERS = "\t;,"
BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none"})
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.I | re.ASCII)
_SEPARATORS = re.compile(r"[\s()\[\]_]+")

Row = tuple[int, list[str]]  # a line's number, and cells


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """A column's name without its case, stray spaces or brackets: `X (mm)` is `x_mm`."""
    return _SEPARATORS.sub("_", name.lower()).strip("_")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip().replace("\N{MINUS SIGN}", "-")) is not None


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in BLANKS


def text_of(data: bytes, max_lines: int) -> str:
    """Short lines take many times their own size in memory, so they are counted first."""
    if len(data) > max_lines and (count := max(map(data.count, b"\n\r"))) > max_lines:
        raise InputError(f"the file has {count:,} lines; the limit is {max_lines:,}")
    return decode(data)


def _lines(text: str, start: int) -> Iterator[str]:
    """One at a time, since a table of features can be hundreds of megabytes."""
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        if end - start > MAX_LINE_CHARACTERS:
            number = text.count("\n", 0, start) + 1
            raise InputError(f"line {number} is too long; the limit is 8 MiB")
        yield text[start:end]
        start = end


def _split(lines: Iterable[str], delimiter: str, first_line: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield first_line + reader.line_num - 1, cells
    except csv.Error as error:
        raise InputError(f"line {first_line + reader.line_num - 1}: {error}") from None


@dataclass
class Table:
    titles: list[str]  # as they were written
    header: list[str]  # as keys
    text: str
    start: int  # of the first row, in the text
    first_line: int
    delimiter: str
    keep_empty_rows: bool = False

    @classmethod
    def find(
        cls, text: str, starts_table: Callable[[list[str]], bool], *, headed: bool = True
    ) -> "Table | None":
        """The table that starts at the first line whose cells `starts_table` accepts."""
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        start = 0
        for number, line in enumerate(islice(_lines(text, 0), MAX_PREAMBLE_LINES), 1):
            for delimiter in DELIMITERS if headed else DELIMITERS + " ":
                for _, cells in _split([line] * (delimiter in line), delimiter, number):
                    if starts_table(cells):
                        titles = [cell.strip() * headed for cell in cells]
                        header, start = [*map(column_key, titles)], start + len(line) * headed
                        return cls(titles, header, text, start, number + headed, delimiter)
            start += len(line)
        return None

    def check_unique(self, columns: Iterable[int]) -> None:
        counts = Counter(self.header)
        for name in (self.header[column] for column in columns):
            if counts[name] > 1:
                raise InputError(f"line {self.first_line - 1}: two columns are named `{name}`")

    def index(self, name: str) -> int:
        if self.header.count(name) > 1:
            self.check_unique([self.header.index(name)])
        return self.header.index(name)

    def rows(self, columns: Sequence[int]) -> Iterator[Row]:
        width = len(self.header)
        for line, cells in _split(_lines(self.text, self.start), self.delimiter, self.first_line):
            if not (any(map(str.strip, cells)) or (self.keep_empty_rows and len(cells) > 1)):
                continue
            if any(map(str.strip, cells[width:])):
                raise InputError(
                    f"line {line} has {len(cells)} cells, but the table has {width} columns"
                    + (" (decimal commas need `;` between cells)" * (self.delimiter == ","))
                )
            cells += [""] * (width - len(cells))
            yield line, [*map(cells.__getitem__, columns)]

    def first_cells(self, columns: Sequence[int]) -> Iterator[Row]:
        """As `rows`, for a table whose `numbers` are read too: what follows these is not split."""
        last = max(columns)
        if len(self.header) - last < _MANY_COLUMNS or self.text.find('"', self.start) >= 0:
            yield from self.rows(columns)
            return
        for number, line in enumerate(_lines(self.text, self.start), self.first_line):
            if line.strip(self.delimiter + whitespace):
                cells = line.split(self.delimiter, last + 1) + [""] * last
                yield number, [*map(cells.__getitem__, columns)]

    def line_of(self, row: int) -> int:
        return next(islice(self.rows([]), row, None))[0]

    def numbers(self, columns: Sequence[int]) -> Floats:
        """The given columns, with a row for each of `rows`. An empty cell is NaN."""
        data = self.text.encode()
        start = len(self.text[: self.start].encode())
        if self.delimiter != "," and data.find(b",", start) >= 0 > data.find(b".", start):
            data = data.replace(b",", b".")
        values = parse_numbers(memoryview(data)[start:], self.delimiter, len(self.header), columns)
        del data
        if values is None or not (self.keep_empty_rows or _no_empty_row(values)):
            names = [self.header[column] or str(column + 1) for column in columns]
            return self.numbers_of(self.rows(columns), names)
        return values

    @staticmethod
    def numbers_of(rows: Iterable[Row], names: Sequence[str]) -> Floats:
        """For all that is not plain: ragged or empty rows, mixed marks, and text to be named."""
        parts, marks = [np.empty((0, len(names)))], dict[str, int]()
        rows, size = iter(rows), 100_000 // max(len(names), 1) + 1
        while batch := list(islice(rows, size)):
            lines = ["\t".join(["0", *cells]) for _, cells in batch]
            for mark in {".", ","} - marks.keys():
                marks |= islice(
                    ((mark, n) for (n, _), text in zip(batch, lines, strict=True) if mark in text),
                    1,
                )
            plain = "\n".join(lines).replace(",", ".").encode()
            found = parse_numbers(memoryview(plain), "\t", len(names) + 1, range(1, len(names) + 1))
            if found is None or len(found) != len(batch):
                found = np.array([_one_by_one(row, names) for row in batch])
            parts.append(found)
        if len(marks) > 1:
            raise InputError(
                f"both decimal points (line {marks['.']}) and commas (line {marks[',']}) are used, "
                "so one may group thousands; save the numbers one way"
            )
        return np.concatenate(parts)


def _no_empty_row(values: Floats) -> bool:
    suspects = np.isnan(values[:, 0])
    return not (suspects.any() and np.isnan(values[suspects]).all(axis=1).any())


def _one_by_one(row: Row, names: Sequence[str]) -> list[float]:
    line, cells = row
    for name, cell in zip(names, cells, strict=True):
        if not (is_number(cell) or is_blank(cell)):
            raise InputError(f"line {line}, column `{name}`: {cell.strip()[:40]!r} is not a number")
    plain = (cell.replace("\N{MINUS SIGN}", "-").replace(",", ".") for cell in cells)
    return [np.nan if is_blank(cell) else float(cell) for cell in plain]
