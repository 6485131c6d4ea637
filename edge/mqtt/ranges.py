"""Sets of sequence numbers, as sorted ranges with both ends included."""

from bisect import bisect_right
from collections.abc import Iterator

Ranges = list[tuple[int, int]]


def holds(ranges: Ranges, number: int) -> bool:
    at = bisect_right(ranges, number, key=lambda pair: pair[0])
    return at > 0 and number <= ranges[at - 1][1]


def add(ranges: Ranges, number: int) -> None:
    if holds(ranges, number):
        return
    at = bisect_right(ranges, number, key=lambda pair: pair[0])
    before = at > 0 and ranges[at - 1][1] == number - 1
    after = at < len(ranges) and ranges[at][0] == number + 1
    low, high = ranges[at - 1][0] if before else number, ranges[at][1] if after else number
    ranges[at - before : at + after] = [(low, high)]


def gaps(ranges: Ranges, first: int, last: int) -> Iterator[tuple[int, int]]:
    """What they lack from `first` to `last`."""
    for low, high in [*ranges, (last + 1, last + 1)]:
        if first <= min(low - 1, last):
            yield first, min(low - 1, last)
        first = max(first, high + 1)
