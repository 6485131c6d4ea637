"""Results as the clinic has them filed now: under their corrected subject and side."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from clinic.archive import Archive
from edge.files.recording import Recording, decode_recording
from edge.mqtt.messages import Result
from edge.scoring.report import Report
from edge.trial import Side


@dataclass(frozen=True)
class Selection:
    """By default, real assessments only."""

    subject: str | None = None
    rig: str | None = None
    protocol: str | None = None
    simulated: bool = False  # also what was emulated or replayed
    practice: bool = False

    def condition(self) -> tuple[str, list[object]]:
        named = {"subject": self.subject, "rig": self.rig, "protocol": self.protocol}
        equal: dict[str, object] = {name: value for name, value in named.items() if value}
        equal |= {} if self.simulated else {"origin": "device"}
        equal |= {} if self.practice else {"practice": False}
        return " AND ".join(["1", *(f"{name} = ?" for name in equal)]), [*equal.values()]


class Filed(NamedTuple):
    key: int
    result: Result
    # One for each model that has scored it for its present side, the latest last.
    reports: list[Report]

    @property
    def report(self) -> Report:
        return self.reports[-1]

    @property
    def date(self) -> dt.date:
        return self.result.started_utc.astimezone().date()


def _filed(archive: Archive, key: int, node: str, subject: str, side: str, payload: bytes) -> Filed:
    sent = msgspec.json.decode(payload, type=Result)
    query = "SELECT report FROM rescorings WHERE result = ? AND side = ? ORDER BY key"
    later = [msgspec.json.decode(text, type=Report) for text in archive.column(query, key, side)]
    reports: dict[str | None, Report] = {}
    for report in [sent] * (sent.side == side) + later:
        reports.pop(report.model, None)
        reports[report.model] = report
    return Filed(
        key,
        msgspec.structs.replace(sent, node=node, subject=subject, side=side),
        [*reports.values()],
    )


def by_key(archive: Archive, key: int) -> Filed | None:
    query = "SELECT key, node, subject, side, payload FROM results WHERE key = ?"
    row = archive.db.execute(query, (key,)).fetchone()
    return _filed(archive, *row) if row else None


def selected(archive: Archive, selection: Selection, latest: int | None = None) -> Iterator[Filed]:
    """In the order of their arrival, or the `latest` few with the newest first. One at a time, and
    with no query left open, so that the recorder is never held up."""
    condition, values = selection.condition()
    order = f"DESC LIMIT {latest:d}" if latest else ""
    keys = archive.column(
        f"SELECT key FROM results WHERE {condition} ORDER BY key {order}", *values
    )
    return filter(None, (by_key(archive, key) for key in keys))


def is_whole(archive: Archive, filed: Filed) -> bool:
    held = archive.one("SELECT count(*) FROM recordings WHERE result = ?", filed.key)
    return bool(held == len(filed.result.trials))


def stored_recordings(archive: Archive, filed: Filed) -> Iterator[bytes]:
    """As the node sent them."""
    numbers = "SELECT number FROM recordings WHERE result = ? ORDER BY number"
    for number in archive.column(numbers, filed.key):
        query = "SELECT recording FROM recordings WHERE result = ? AND number = ?"
        yield archive.one(query, filed.key, number) or b""


def recording_for(side: Side, stored: bytes) -> Recording:
    recording = decode_recording(stored)
    recording.side = side
    return recording


def recordings(archive: Archive, filed: Filed) -> Iterator[Recording]:
    """For the side that it is filed under."""
    return (recording_for(filed.result.side, one) for one in stored_recordings(archive, filed))
