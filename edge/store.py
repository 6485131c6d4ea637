"""The node's SQLite store. Whatever is published was committed here first."""

import fcntl
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from edge.errors import InputError, naming

VERSION = 1
FILE_NAME = "node.sqlite"

_SCHEMA = f"""
BEGIN;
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
INSERT INTO store VALUES ('{{store_id}}');
PRAGMA user_version = {VERSION};
COMMIT;
"""


def _check_version(db: sqlite3.Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise InputError(f"the store has format {version}; this release reads {VERSION}")
    return version


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    with naming(path):
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise InputError(f"the store cannot be read: {error}") from None


def is_in_use(folder: Path) -> bool:
    try:
        with (folder / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


class Store:
    """Methods that write do so in the `transaction()` block around them."""

    def __init__(self, folder: Path) -> None:
        path = folder / FILE_NAME
        with _opening(path):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = (folder / "lock").open("w")
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._lock.close()
                raise InputError("another node is using this `state_dir`") from None
            if not path.exists():
                path.touch(mode=0o600)  # SQLite gives its journals the same mode
            self._db = sqlite3.connect(path)
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute("PRAGMA synchronous = FULL")
            if _check_version(self._db) == 0:
                self._db.executescript(_SCHEMA.format(store_id=secrets.token_hex(8)))
            self.id: str = self._db.execute("SELECT id FROM store").fetchone()[0]

    def close(self) -> None:
        self._db.close()
        self._lock.close()

    def transaction(self) -> sqlite3.Connection:
        """A block whose writes are on disk when it ends, or all undone if it raises."""
        return self._db

    def _one(self, query: str, *values: object) -> bytes | None:
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None

    def reply_to(self, command_id: str) -> bytes | None:
        return self._one("SELECT reply FROM commands WHERE id = ?", command_id)

    def add_command(self, command_id: str, reply: bytes) -> None:
        self._db.execute("INSERT INTO commands VALUES (?, ?)", (command_id, reply))

    def has_assessment(self, assessment: str) -> bool:
        return self._one("SELECT id FROM assessments WHERE id = ?", assessment) is not None

    def add_assessment(self, assessment: str, opening: bytes) -> None:
        self._db.execute("INSERT INTO assessments VALUES (?, ?)", (assessment, opening))

    def add_trial(self, assessment: str, number: int, measured: bytes, recording: bytes) -> None:
        row = assessment, number, measured, recording
        self._db.execute("INSERT INTO trials VALUES (?, ?, ?, ?)", row)

    def recordings(self, assessment: str) -> list[bytes]:
        query = "SELECT recording FROM trials WHERE assessment = ? ORDER BY number"
        return [row[0] for row in self._db.execute(query, (assessment,))]

    def unfinished(self) -> list[bytes]:
        """The opening of each assessment that has no result."""
        query = "SELECT opening FROM assessments WHERE id NOT IN (SELECT assessment FROM results)"
        return [row[0] for row in self._db.execute(query)]

    def next_sequence(self) -> int:
        query = "SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = 'results'"
        return int(self._db.execute(query).fetchone()[0])

    def add_result(self, sequence: int, assessment: str, payload: bytes) -> None:
        self._db.execute("INSERT INTO results VALUES (?, ?, ?)", (sequence, assessment, payload))
        self._db.execute("INSERT INTO unsent VALUES (?)", (sequence,))

    def result_of(self, assessment: str) -> bytes | None:
        return self._one("SELECT payload FROM results WHERE assessment = ?", assessment)

    def unsent(self, after: int, limit: int) -> list[tuple[int, bytes]]:
        query = """SELECT sequence, payload FROM unsent JOIN results USING (sequence)
                   WHERE sequence > ? ORDER BY sequence LIMIT ?"""
        return self._db.execute(query, (after, limit)).fetchall()

    def mark_sent(self, sequence: int) -> None:
        self._db.execute("DELETE FROM unsent WHERE sequence = ?", (sequence,))

    def backlog(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM unsent").fetchone()[0])


class StoredTrial(NamedTuple):
    opening: bytes
    number: int
    recording: bytes


def stored_trials(folder: Path) -> Iterator[StoredTrial]:
    """Every trial in a store, which may be in use by a running node."""
    path = folder / FILE_NAME
    with _opening(path):
        uri = f"{path.resolve(strict=True).as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as db:
            _check_version(db)
            query = """SELECT opening, number, recording FROM assessments
                       JOIN trials ON assessment = id ORDER BY assessments.rowid, number"""
            yield from map(StoredTrial._make, db.execute(query))
