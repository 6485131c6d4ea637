"""Removes a subject from the archive. The recorder's receipts then have each node do the same."""

import json
import re
from typing import NamedTuple

import msgspec

from clinic.archive import Archive
from clinic.subjects import Details
from edge import database
from edge.errors import InputError
from edge.mqtt.messages import erasure_mark

_GONE = "(erased)"


class Erased(NamedTuple):
    results: int
    waiting_nodes: list[str]


def _scrub_mentions(archive: Archive, code: str) -> None:
    """In what stays: results that were refiled, and what people wrote of other subjects."""
    db, mention = archive.db, re.compile(rf"(?<!\w){re.escape(code)}(?!\w)")
    refiled = "SELECT result FROM corrections WHERE field = 'subject' AND old = ?"
    for key in archive.column(refiled, code):
        sent = msgspec.json.decode(archive.one("SELECT payload FROM results WHERE key = ?", key))
        sent["subject"] = _GONE if sent["subject"] == code else sent["subject"]
        db.execute("UPDATE results SET payload = ? WHERE key = ?", (msgspec.json.encode(sent), key))
    for column in ("old", "new"):
        query = f"UPDATE corrections SET {column} = ? WHERE field = 'subject' AND {column} = ?"
        db.execute(query, (_GONE, code))
    db.create_function("scrubbed", 1, lambda text: mention.sub(_GONE, text))
    db.execute("UPDATE corrections SET reason = scrubbed(reason)")
    for key, stored in db.execute("SELECT key, details FROM subjects").fetchall():
        details = msgspec.json.decode(stored, type=Details)
        if mention.search(details.notes):
            details.notes = mention.sub(_GONE, details.notes)[:2000]
            row = msgspec.json.encode(details), key
            db.execute("UPDATE subjects SET details = ? WHERE key = ?", row)
    for spelling in (code.encode(), msgspec.json.encode(code), json.dumps(code).encode()):
        db.execute("DELETE FROM set_aside WHERE instr(payload, ?)", (spelling,))


def count_results(archive: Archive, code: str) -> int:
    """Raises if the archive has never had this subject: a mistyped code must not pass for done."""
    if not (archive.has_subject(code) or archive.is_erased(code)):
        raise InputError("the archive has no subject with this code")
    return int(archive.one("SELECT count(*) FROM results WHERE subject = ?", code))


def erase(archive: Archive, code: str) -> Erased:
    with archive.transaction() as db:
        count, theirs = count_results(archive, code), "SELECT key FROM results WHERE subject = ?"
        if not archive.is_erased(code):
            db.execute("INSERT INTO erased_subjects VALUES (?)", (erasure_mark(code),))
            for statement in (
                "INSERT INTO erased_results SELECT store, sequence FROM results WHERE subject = ?",
                *(
                    f"DELETE FROM {table} WHERE result IN ({theirs})"
                    for table in ("recordings", "rescorings", "corrections")
                ),
                "DELETE FROM results WHERE subject = ?",
                "DELETE FROM scores WHERE subject = (SELECT key FROM subjects WHERE code = ?)",
                "DELETE FROM subjects WHERE code = ?",
            ):
                db.execute(statement, (code,))
            _scrub_mentions(archive, code)
            database.rewrite(db, "results", "subjects", "corrections", "set_aside")
    if not database.wipe_journal(archive.db):
        raise InputError(
            "another program is reading the archive, so its journal is not wiped; run this again"
        )
    behind = "SELECT node FROM nodes WHERE erasures < (SELECT count(*) FROM erased_subjects)"
    return Erased(count, archive.column(behind))
