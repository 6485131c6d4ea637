"""Files a result under another subject or side, and keeps on record who did so and why."""

from typing import NamedTuple

import msgspec

from clinic.archive import Archive, stamp
from clinic.filed import Filed
from clinic.rescoring import Job, keep, reports_on
from edge.errors import InputError
from edge.scoring.inputs import Withheld
from edge.trial import Side


class Correction(NamedTuple):
    made_utc: str
    author: str
    field: str
    old: str
    new: str
    reason: str


def correct(
    archive: Archive, filed: Filed, subject: str, side: Side, author: str, reason: str
) -> None:
    """Files a result under another subject or side. A side is mirrored, so it is measured again."""
    before, reports = filed.result, []
    changes = {"subject": (before.subject, subject), "side": (before.side, side)}
    after = filed._replace(result=msgspec.structs.replace(before, side=side))
    if side != before.side:
        try:
            models = [archive.model(old.model) for old in filed.reports]
            reports = reports_on(Job.of(archive, after), models)
        except Withheld as why:
            raise InputError(
                f"It cannot be measured again: {str(why).partition(': ')[2]}"
            ) from None
    with archive.transaction() as db:
        if not archive.has_subject(subject):
            raise InputError("There is no such subject")
        for report in reports:
            keep(archive, after, report)
        db.execute(
            "UPDATE results SET subject = ?, side = ? WHERE key = ?", (subject, side, filed.key)
        )
        db.executemany(
            "INSERT INTO corrections VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                (filed.key, stamp(), author, name, *c, reason)
                for name, c in changes.items()
                if c[0] != c[1]
            ],
        )


def corrections(archive: Archive, key: int) -> list[Correction]:
    query = (
        f"SELECT {', '.join(Correction._fields)} FROM corrections WHERE result = ? ORDER BY rowid"
    )
    return [*map(Correction._make, archive.db.execute(query, (key,)))]
