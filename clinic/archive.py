"""The clinic's SQLite archive. Results and recordings are kept as the nodes sent them."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from edge import database
from edge.errors import InputError
from edge.mqtt.messages import Result, erasure_mark
from edge.scoring.model import Model, sealed_id

VERSION = 1
MAX_SET_ASIDE = 1000

_SCHEMA = """
CREATE TABLE IF NOT EXISTS archive (id TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS results (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    node TEXT NOT NULL,
    store TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    assessment TEXT NOT NULL,
    subject TEXT NOT NULL,
    side TEXT NOT NULL,
    protocol TEXT NOT NULL,
    rig TEXT NOT NULL,
    origin TEXT NOT NULL,
    practice INTEGER NOT NULL,
    started_utc TEXT NOT NULL,
    received_utc TEXT NOT NULL,
    trials INTEGER NOT NULL,
    payload BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS results_by_store ON results (store, sequence, trials);
CREATE INDEX IF NOT EXISTS results_by_subject ON results (subject, started_utc);
CREATE INDEX IF NOT EXISTS results_by_assessment ON results (assessment);
CREATE TABLE IF NOT EXISTS recordings (
    result INTEGER NOT NULL REFERENCES results,
    number INTEGER NOT NULL,
    recording BLOB NOT NULL,
    PRIMARY KEY (result, number));
CREATE TABLE IF NOT EXISTS set_aside (
    digest TEXT PRIMARY KEY,
    topic TEXT NOT NULL,
    reason TEXT NOT NULL,
    received_utc TEXT NOT NULL,
    payload BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS models (id TEXT PRIMARY KEY, model BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS rescorings (
    key INTEGER PRIMARY KEY,
    result INTEGER NOT NULL REFERENCES results,
    side TEXT NOT NULL,
    model TEXT,
    made_utc TEXT NOT NULL,
    report BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS rescorings_by_result ON rescorings (result);
CREATE TABLE IF NOT EXISTS subjects (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    code TEXT NOT NULL UNIQUE,
    details BLOB NOT NULL DEFAULT '{}');
CREATE TABLE IF NOT EXISTS scores (
    subject INTEGER NOT NULL REFERENCES subjects,
    date TEXT NOT NULL,
    scale TEXT NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (subject, date, scale));
CREATE TABLE IF NOT EXISTS corrections (
    result INTEGER NOT NULL REFERENCES results,
    made_utc TEXT NOT NULL,
    author TEXT NOT NULL,
    field TEXT NOT NULL,
    old TEXT NOT NULL,
    new TEXT NOT NULL,
    reason TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS erased_subjects (mark TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS erased_results (
    store TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    PRIMARY KEY (store, sequence));
CREATE TABLE IF NOT EXISTS nodes (node TEXT PRIMARY KEY, erasures INTEGER NOT NULL);
INSERT INTO archive SELECT lower(hex(randomblob(8))) WHERE NOT EXISTS (SELECT * FROM archive)
"""


def stamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="milliseconds")


class Archive:
    """Methods that write do so in the `transaction()` block around them."""

    def __init__(self, path: Path, create: bool = False) -> None:
        with database.reading(path):
            if not (create or path.exists()):
                raise InputError("there is no such archive; `rehabnode record` makes one")
            self.db = database.connect(path, VERSION, _SCHEMA)
            self.id: str = self.one("SELECT id FROM archive")

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield self.db

    def one(self, query: str, *values: object) -> Any:
        row = self.db.execute(query, values).fetchone()
        return row[0] if row else None

    def column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.db.execute(query, values)]

    def outside_changes(self) -> int:
        """Differs from the last time if another connection has written since."""
        return int(self.one("PRAGMA data_version"))

    def holdings(self, store: str) -> Iterator[tuple[int, int, list[int]]]:
        """Each result's sequence, its count of trials, and the numbers of those that are here."""
        query = """SELECT sequence, trials,
                   (SELECT group_concat(number, ' ') FROM recordings WHERE result = key)
                   FROM results WHERE store = ? ORDER BY sequence"""
        for sequence, trials, numbers in self.db.execute(query, (store,)):
            yield sequence, trials, [*map(int, (numbers or "").split())]
        for sequence in self.erased_results(store):
            yield sequence, 0, []  # they count as held, so that no backfill brings them back

    def erased_results(self, store: str) -> list[int]:
        query = "SELECT sequence FROM erased_results WHERE store = ?"
        return self.column(query, store)

    def has_subject(self, code: str) -> bool:
        return bool(self.one("SELECT 1 FROM subjects WHERE code = ?", code))

    def is_erased(self, subject: str) -> bool:
        return bool(self.one("SELECT 1 FROM erased_subjects WHERE mark = ?", erasure_mark(subject)))

    def note_erasures(self, node: str, count: int) -> None:
        if self.one("SELECT erasures FROM nodes WHERE node = ?", node) != count:
            self.db.execute("INSERT OR REPLACE INTO nodes VALUES (?, ?)", (node, count))

    def add_model(self, data: bytes) -> None:
        self.db.execute("INSERT OR IGNORE INTO models VALUES (?, ?)", (sealed_id(data), data))

    def model(self, model_id: str | None) -> Model | None:
        data = self.one("SELECT model FROM models WHERE id = ?", model_id)
        return Model(data) if data else None

    def assessment_at(self, result_id: str) -> str | None:
        return self.one("SELECT assessment FROM results WHERE id = ?", result_id)

    def add_result(self, result: Result, payload: bytes) -> bool:
        """False if its subject has been erased. Only its number is kept then."""
        r = result
        if self.is_erased(r.subject):
            self.db.execute("INSERT INTO erased_results VALUES (?, ?)", (r.store, r.sequence))
            return False
        if not self.has_subject(r.subject):
            self.db.execute("INSERT INTO subjects (code) VALUES (?)", (r.subject,))
        row = (
            r.id,
            r.node,
            r.store,
            r.sequence,
            r.assessment,
            r.subject,
            r.side,
            r.protocol,
            r.rig,
        )
        more = (r.origin, r.practice, stamp(r.started_utc), stamp(), len(r.trials), payload)
        self.db.execute(f"INSERT INTO results VALUES (NULL{', ?' * 15})", row + more)
        return True

    def add_recording(
        self, result_id: str, number: int, recording: bytes
    ) -> tuple[int, list[int]] | None:
        """Returns the result's count of trials and those now here; None if the result is not."""
        query = "SELECT key, trials FROM results WHERE id = ?"
        if (found := self.db.execute(query, (result_id,)).fetchone()) is None:
            return None
        key, trials = found
        if number > trials:
            raise InputError(f"its result has only {trials} trials")
        self.db.execute(
            "INSERT OR IGNORE INTO recordings VALUES (?, ?, ?)", (key, number, recording)
        )
        return trials, self.column("SELECT number FROM recordings WHERE result = ?", key)

    def set_aside(self, topic: str, payload: bytes, reason: str) -> bool:
        """Keeps a topic's latest malformed messages. False if it has this one already."""
        row = hashlib.sha256(topic.encode() + payload).hexdigest(), topic, reason, stamp(), payload
        new = self.db.execute(
            "INSERT OR IGNORE INTO set_aside VALUES (?, ?, ?, ?, ?)", row
        ).rowcount
        old = """DELETE FROM set_aside WHERE rowid IN (SELECT rowid FROM set_aside
                 WHERE topic = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)"""
        self.db.execute(old, (topic, MAX_SET_ASIDE))
        return bool(new)
