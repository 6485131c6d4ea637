"""Keeps room for the next assessment. Only recordings that the recorder holds are ever freed."""

from collections.abc import Iterable
from itertools import starmap

from edge.config import FREE_BELOW, WARN_BELOW
from edge.errors import InputError
from edge.mqtt.ranges import Ranges
from edge.protocols import IsometricProtocol, Protocol
from edge.sources.feed import Feed
from edge.store import Store

_MAX_FREED = 5  # assessments at a time, so that the main loop is soon back


def needed_mb(protocol: Protocol, steps: int, feeds: Iterable[Feed]) -> float:
    """If every trial takes as long as it may."""
    if isinstance(protocol, IsometricProtocol):
        trial_s = protocol.rest_s + protocol.effort_s + 1
    else:
        trial_s = protocol.timeout_s + 1
    return steps * trial_s * sum(feed.bytes_per_s() for feed in feeds) / 1e6


class Space:
    def __init__(self, store: Store, keep_free_mb: int) -> None:
        self._store, self._keep_mb = store, keep_free_mb

    def problem(self) -> str | None:
        if self._store.room_mb() < WARN_BELOW * self._keep_mb:
            return f"disk: under {WARN_BELOW * self._keep_mb} MB are left for assessments"
        return None

    def require(self, size_mb: float) -> None:
        if (room_mb := self._store.room_mb()) < self._keep_mb + size_mb:
            raise InputError(
                f"the node could not store this assessment: it has {room_mb:.0f} MB of room, and "
                f"needs {self._keep_mb + size_mb:.0f}. It frees what the recorder has"
            )

    def free(self, whole: Ranges) -> None:
        """`whole` is what the recorder has just said that it holds. The oldest go first."""
        for _ in range(_MAX_FREED):
            if self._store.room_mb() >= FREE_BELOW * self._keep_mb:
                return
            oldest = next(filter(None, starmap(self._store.first_with_recordings, whole)), None)
            if oldest is None:
                return
            self._store.drop_recordings(oldest)
