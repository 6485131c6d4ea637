"""Finds the files that a cohort lists, when it was written on Windows or a Mac."""

import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path

_ON_A_DRIVE = re.compile(r"[A-Za-z]:/|//")


def _spelling(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _finder(folder: Path) -> Callable[[str], Path]:
    @cache
    def spellings(parent: Path) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in parent.glob("*"):
            found.setdefault(_spelling(path.name), []).append(path.name)
        return found

    def find(written: str) -> Path:
        """Those systems take no heed of letter case, or of how an accent is stored."""
        if os.path.lexists(exact := folder / written):
            return exact
        path = folder
        for part in Path(written).parts:
            alike = spellings(path).get(_spelling(part), ())
            path /= alike[0] if len(alike) == 1 else part
        return path if os.path.lexists(path) else exact

    return find


def find_files(folder: Path, written: Sequence[str]) -> list[Path]:
    """Paths count from `folder`. For those that start at a drive, `folder` stands for one of the
    folders that they all share: never for one subject's, whose files have the others' names."""
    find, written = _finder(folder), [w.replace("\\", "/").replace("\0", "") for w in written]
    foreign = {w: w.split("/") for w in written if _ON_A_DRIVE.match(w) and not find(w).exists()}
    folders = zip(*(map(_spelling, parts[:-1]) for parts in foreign.values()), strict=False)
    for depth, _ in enumerate(takewhile(lambda names: len(set(names)) == 1, folders), 1):
        local = {w: "/".join(parts[depth:]).lstrip("/") for w, parts in foreign.items()}
        if any(find(path).exists() for path in local.values()):
            written = [local.get(w, w) for w in written]
            break
    return [*map(find, written)]
