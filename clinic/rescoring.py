"""Scores recordings again: with a new model, or for the other side. Earlier scores stay."""

from collections import Counter
from typing import NamedTuple

import msgspec

from clinic.archive import Archive, stamp
from clinic.filed import Filed, Selection, is_whole, recordings, selected
from edge.errors import InputError
from edge.features import measure
from edge.scoring.abridged import abridge
from edge.scoring.inputs import Withheld
from edge.scoring.model import Model
from edge.scoring.report import Report
from edge.scoring.rules import check_suits, report_on
from edge.trial import Measurement, Side


class Correction(NamedTuple):
    made_utc: str
    author: str
    field: str
    old: str
    new: str
    reason: str


def _report(archive: Archive, filed: Filed, model: Model | None) -> Report:
    """Raises `Withheld` if the model is not for it, or its recordings are not all here."""
    if not (filed.result.trials and is_whole(archive, filed)):
        raise Withheld("no_recordings: its recordings are not all in the archive")
    trials: list[Measurement] = []
    for recording in recordings(archive, filed):
        if model and not trials:
            check_suits(model.description, recording.rig, recording.protocol)
        wanted = model.trial_features if model else None
        trials.append(measure(recording.trial(), recording.protocol, wanted))
    prior = filed.result.score.prior if filed.result.score else None
    abridge(report := report_on(trials, recording.rig, recording.protocol, model, prior), model)
    return report


def _keep(archive: Archive, filed: Filed, report: Report) -> None:
    row = filed.key, filed.result.side, report.model, stamp(), msgspec.json.encode(report)
    query = """INSERT INTO rescorings SELECT NULL, ?1, ?2, ?3, ?4, ?5
               WHERE EXISTS (SELECT 1 FROM results WHERE key = ?1)"""
    archive.db.execute(query, row)


def rescore(archive: Archive, model: Model, selection: Selection) -> Counter[str]:
    """Counts the results by what became of them. Run again, it goes on where it was stopped."""
    with archive.transaction():
        archive.add_model(model.data)
    counts: Counter[str] = Counter()
    for filed in selected(archive, selection):
        done = "SELECT 1 FROM rescorings WHERE result = ? AND side = ? AND model = ?"
        if filed.report.model == model.id and archive.one(
            done, filed.key, filed.result.side, model.id
        ):
            counts["done_before"] += 1
            continue
        try:
            report = _report(archive, filed, model)
        except (Withheld, InputError) as why:
            counts[str(why).partition(":")[0] if isinstance(why, Withheld) else "unreadable"] += 1
            continue
        with archive.transaction():
            _keep(archive, filed, report)
        counts["scored" if report.score else "withheld"] += 1
    return counts


def correct(
    archive: Archive, filed: Filed, subject: str, side: Side, author: str, reason: str
) -> None:
    """Files a result under another subject or side. A side is mirrored, so it is measured again."""
    before, reports = filed.result, []
    changes = {"subject": (before.subject, subject), "side": (before.side, side)}
    after = filed._replace(result=msgspec.structs.replace(before, side=side))
    if side != before.side:
        try:
            reports = [_report(archive, after, archive.model(old.model)) for old in filed.reports]
        except Withheld as why:
            raise InputError(
                f"It cannot be measured again: {str(why).partition(': ')[2]}"
            ) from None
    with archive.transaction() as db:
        if not archive.one("SELECT 1 FROM subjects WHERE code = ?", subject):
            raise InputError("There is no such subject")
        for report in reports:
            _keep(archive, after, report)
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
