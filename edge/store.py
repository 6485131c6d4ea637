"""The node's SQLite store. Whatever is published was committed here first."""

import fcntl
import secrets
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import edge
from edge import database
from edge.errors import InputError
from edge.files.disk import is_locked, sync_folder

VERSION = edge.WRITES["store"]
FILE_NAME = "node.sqlite"
KEPT_COMMANDS = 10_000
_SET_ASIDE = "damaged-"

_SCHEMA = """
CREATE TABLE store (id TEXT NOT NULL);
CREATE TABLE assessments (id TEXT PRIMARY KEY, opening BLOB NOT NULL);
CREATE TABLE trials (
    assessment TEXT NOT NULL REFERENCES assessments,
    number INTEGER NOT NULL,
    measured BLOB NOT NULL,
    recording BLOB NOT NULL,
    PRIMARY KEY (assessment, number));
CREATE TABLE results (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    assessment TEXT NOT NULL UNIQUE REFERENCES assessments,
    payload BLOB NOT NULL);
CREATE TABLE unsent (sequence INTEGER PRIMARY KEY REFERENCES results);
CREATE TABLE commands (id TEXT PRIMARY KEY, reply BLOB NOT NULL);
INSERT INTO store VALUES (lower(hex(randomblob(8))))
"""


def is_in_use(folder: Path) -> bool:
    return is_locked(folder / "lock")


class Store:
    """Methods that write do so in the `transaction()` block around them."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / FILE_NAME
        with database.reading(self._path):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (folder / "lock").touch(mode=0o600)
            self._lock = (folder / "lock").open()
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._lock.close()
                raise InputError("another node is using this `state_dir`") from None
            try:
                self._open()
            except sqlite3.Error as error:
                if not database.is_damage(error):
                    raise
                self.set_aside()

    def _open(self) -> None:
        self._db = database.connect(self._path, VERSION, _SCHEMA)
        self.id: str = self._one("SELECT id FROM store")
        self.next_sequence(), self.backlog(), self.unfinished()  # or damage would show only later

    def set_aside(self) -> None:
        """Moves a damaged store into a folder of its own, and starts a new one."""
        aside = self._folder / f"{_SET_ASIDE}{secrets.token_hex(4)}"
        aside.mkdir()
        # The journal goes first, or a new store might be given it.
        for path in sorted(self._folder.glob(f"{FILE_NAME}*"), reverse=True):
            path.rename(aside / path.name)
        sync_folder(aside)
        sync_folder(self._folder)
        if hasattr(self, "_db"):
            self._db.close()
        self._open()

    def damaged(self) -> list[str]:
        return sorted(path.name for path in self._folder.glob(f"{_SET_ASIDE}*"))

    def room_mb(self) -> float:
        query = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
        return float(shutil.disk_usage(self._folder).free + self._one(query)) / 1e6

    def close(self) -> None:
        self._db.close()
        self._lock.close()

    def transaction(self) -> sqlite3.Connection:
        """A block whose writes are on disk when it ends, or all undone if it raises."""
        return self._db

    def _one(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None

    def reply_to(self, command_id: str) -> bytes | None:
        return self._one("SELECT reply FROM commands WHERE id = ?", command_id)

    def put_command(self, command_id: str, reply: bytes) -> None:
        self._db.execute("INSERT OR REPLACE INTO commands VALUES (?, ?)", (command_id, reply))
        old = "DELETE FROM commands WHERE rowid <= (SELECT max(rowid) FROM commands) - ?"
        self._db.execute(old, (KEPT_COMMANDS,))

    def drop_command(self, command_id: str) -> None:
        self._db.execute("DELETE FROM commands WHERE id = ?", (command_id,))

    def has_assessment(self, assessment: str) -> bool:
        return self._one("SELECT id FROM assessments WHERE id = ?", assessment) is not None

    def add_assessment(self, assessment: str, opening: bytes) -> None:
        self._db.execute("INSERT INTO assessments VALUES (?, ?)", (assessment, opening))

    def put_trial(self, assessment: str, number: int, measured: bytes, recording: bytes) -> None:
        row = assessment, number, measured, recording
        self._db.execute("INSERT OR REPLACE INTO trials VALUES (?, ?, ?, ?)", row)

    def trials(self, assessment: str) -> Iterator[tuple[bytes, bytes]]:
        query = "SELECT measured, recording FROM trials WHERE assessment = ? ORDER BY number"
        return self._db.execute(query, (assessment,))

    def recording(self, assessment: str, number: int) -> bytes:
        query = "SELECT recording FROM trials WHERE assessment = ? AND number = ?"
        return self._one(query, assessment, number) or b""

    def recording_of(self, sequence: int, number: int) -> bytes:
        assessment = self._one("SELECT assessment FROM results WHERE sequence = ?", sequence)
        return self.recording(assessment, number)

    def trials_between(self, low: int, high: int) -> Iterator[tuple[int, int]]:
        """The sequence and number of each recording that is still here, of these results."""
        query = """SELECT sequence, number FROM results CROSS JOIN trials USING (assessment)
                   WHERE sequence BETWEEN ? AND ? ORDER BY sequence, number"""
        return self._db.execute(query, (low, high))

    def first_with_recordings(self, low: int, high: int) -> int | None:
        return next((sequence for sequence, _ in self.trials_between(low, high)), None)

    def drop_recordings(self, sequence: int) -> None:
        """Commits, and gives the space back."""
        query = """DELETE FROM trials
                   WHERE assessment = (SELECT assessment FROM results WHERE sequence = ?)"""
        with self._db:
            self._db.execute(query, (sequence,))
        self._db.executescript("PRAGMA incremental_vacuum")

    def unfinished(self) -> list[bytes]:
        """The opening of each assessment that has no result."""
        query = "SELECT opening FROM assessments WHERE id NOT IN (SELECT assessment FROM results)"
        return [row[0] for row in self._db.execute(query)]

    def next_sequence(self) -> int:
        query = "SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = 'results'"
        return int(self._db.execute(query).fetchone()[0])

    def count_on_from(self, sequence: int) -> None:
        """Commits. The next result's sequence is then above this."""
        with self._db:
            self._db.execute("DELETE FROM sqlite_sequence WHERE name = 'results'")
            self._db.execute("INSERT INTO sqlite_sequence VALUES ('results', ?)", (sequence,))

    def add_result(self, sequence: int, assessment: str, payload: bytes) -> None:
        self._db.execute("INSERT INTO results VALUES (?, ?, ?)", (sequence, assessment, payload))
        self._db.execute("INSERT INTO unsent VALUES (?)", (sequence,))

    def result_of(self, assessment: str) -> bytes | None:
        return self._one("SELECT payload FROM results WHERE assessment = ?", assessment)

    def unsent(self, after: int, limit: int) -> list[tuple[int, bytes]]:
        query = """SELECT sequence, payload FROM unsent JOIN results USING (sequence)
                   WHERE sequence > ? ORDER BY sequence LIMIT ?"""
        return self._db.execute(query, (after, limit)).fetchall()

    def result_at(self, sequence: int) -> bytes:
        return self._one("SELECT payload FROM results WHERE sequence = ?", sequence) or b""

    def last_sent(self) -> int:
        """Results are published in order."""
        return int(self._one("SELECT min(sequence) FROM unsent") or self.next_sequence()) - 1

    def results_between(self, low: int, high: int) -> Iterator[int]:
        query = "SELECT sequence FROM results WHERE sequence BETWEEN ? AND ? ORDER BY sequence"
        return (row[0] for row in self._db.execute(query, (low, high)))

    def count_between(self, low: int, high: int) -> int:
        query = "SELECT count(*) FROM results WHERE sequence BETWEEN ? AND ?"
        return int(self._one(query, low, high))

    def openings(self) -> Iterator[tuple[str, bytes, int | None]]:
        """Each assessment's id, opening and result's sequence."""
        query = "SELECT id, opening, sequence FROM assessments LEFT JOIN results ON assessment = id"
        return self._db.execute(query)

    def erase(self, assessments: Sequence[str], busy: Callable[[], None]) -> bool:
        """Commits. `busy` is called meanwhile. False if the journal still holds some of them."""
        unsent = "unsent WHERE sequence IN (SELECT sequence FROM results WHERE assessment = ?)"
        owned = [f"{table} WHERE assessment = ?" for table in ("trials", "results")]
        self._db.set_progress_handler(busy, 2000)
        try:
            with self._db:
                for rows in (unsent, *owned, "assessments WHERE id = ?"):
                    self._db.executemany(f"DELETE FROM {rows}", zip(assessments))
                if assessments:
                    database.rewrite(self._db, "assessments", "results")
            return database.wipe_journal(self._db)
        finally:
            self._db.set_progress_handler(None, 0)

    def mark_sent(self, sequences: Iterable[int]) -> None:
        self._db.executemany("DELETE FROM unsent WHERE sequence = ?", zip(sequences))

    def backlog(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM unsent").fetchone()[0])


class StoredTrial(NamedTuple):
    opening: bytes
    number: int
    recording: bytes


def stored_trials(folder: Path) -> Iterator[StoredTrial]:
    """Every trial in a store, which may be in use by a running node."""
    path = folder / FILE_NAME
    with database.reading(path):
        uri = f"{path.resolve(strict=True).as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as db:
            database.checked_version(db, VERSION)
            query = """SELECT opening, number, recording FROM assessments
                       JOIN trials ON assessment = id ORDER BY assessments.rowid, number"""
            yield from map(StoredTrial._make, db.execute(query))
