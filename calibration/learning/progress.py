"""A progress bar, where standard error is a terminal."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


class _Bar(tqdm):  # type: ignore[misc]
    monitor_interval = 0  # its thread would keep the work from being forked


def with_progress(label: str, results: Iterable[T], count: int, shown: bool) -> list[T]:
    return list(_Bar(results, label, count, leave=False, disable=None if shown else True))
