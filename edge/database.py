"""How the node's store and the clinic's archive open SQLite."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.errors import InputError, naming


def is_damage(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def checked_version(db: sqlite3.Connection, newest: int) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > newest:
        raise InputError(f"it has format {version}; this release reads {newest}")
    return version


@contextmanager
def reading(path: Path) -> Iterator[None]:
    with naming(path):
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise InputError(f"it cannot be read: {error}") from None


def connect(path: Path, version: int, schema: str, any_thread: bool = False) -> sqlite3.Connection:
    """Private to its owner. A commit is on disk when it returns, and what is deleted is wiped."""
    if not path.exists():
        path.touch(mode=0o600)  # SQLite gives its journals the same mode
    db = sqlite3.connect(path, timeout=10, check_same_thread=not any_thread)
    try:
        if is_new := checked_version(db, version) == 0:
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        db.executescript(
            """PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
            PRAGMA journal_size_limit = 16000000;"""
        )
        if is_new:
            db.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {version}; COMMIT")
    except BaseException:
        db.close()
        raise
    return db


def wipe_journal(db: sqlite3.Connection) -> bool:
    """The write-ahead log keeps deleted rows until then. False if a reader was in the way."""
    return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def rewrite(db: sqlite3.Connection, *tables: str) -> None:
    """Pages keep stale copies of rows that have moved. This frees every page, and so wipes it."""
    for table in tables:
        db.execute(f"CREATE TABLE spare AS SELECT * FROM {table} ORDER BY rowid")
        db.execute(f"DELETE FROM {table}")
        db.execute(f"INSERT INTO {table} SELECT * FROM spare")
        db.execute("DROP TABLE spare")
