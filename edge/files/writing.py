"""Writes CSV files in which text stays text. None is replaced: people add their own columns."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from types import SimpleNamespace

import msgspec

from edge.errors import InputError, naming
from edge.files.visits import Visit
from edge.trial import Floats

# A spreadsheet would run text that starts so. It is written after an apostrophe, and read without.
FORMULA = re.compile("'*[-+=@]")
_JOINER = csv.writer(SimpleNamespace(write=str))  # `writerow` returns what `write` does


@lru_cache(maxsize=4096)  # a long export says the same few things in every row
def _as_text(cell: str) -> str:
    return f"'{cell}" if FORMULA.match(cell) else cell


def joined(cells: Iterable[object]) -> str:
    """A line, or the start of one."""
    line: str = _JOINER.writerow([_as_text(c) if isinstance(c, str) else c for c in cells])
    return line.removesuffix("\r\n")


def number_lines(values: Floats) -> str:
    """JSON has the shortest digits that read back the same, and is ten times as quick."""
    return msgspec.json.Encoder().encode_lines(values.tolist()).translate(None, b"[]nul").decode()


def write_new(path: Path, texts: Iterable[str], if_none: str) -> None:
    texts = iter(texts)
    if (first := next(texts, None)) is None:
        raise InputError(if_none)
    with naming(path), path.open("x", encoding="utf-8", newline="") as file:
        file.writelines(chain([first], texts))


def write_cohort(
    path: Path, rows: Iterable[Mapping[str, object]], if_none: str = "there are no trials to list"
) -> int:
    """As they come, under the first one's names. Returns their count."""
    count = 0

    def lines() -> Iterable[str]:
        nonlocal count
        for count, row in enumerate(rows, 1):
            if count == 1:
                yield joined(row) + "\n"
            yield joined(row.values()) + "\n"

    write_new(path, lines(), if_none)
    return count


def write_feature_table(
    path: Path, visits: Sequence[Visit], names: Sequence[str], values: Floats
) -> None:
    rows = [
        vars(v) | {f"clinical_{name}": score for name, score in v.clinical.items()} for v in visits
    ]
    filled = (name for row in rows for name, value in row.items() if value is not None)
    known = [name for name in dict.fromkeys(filled) if name not in ("line", "clinical", "trials")]
    lines = (
        f"{joined(map(row.get, known))},{number_lines(numbers[None])}"
        for row, numbers in zip(rows, values, strict=True)
    )
    write_new(path, chain([joined([*known, *names]) + "\n"], lines), "")
