"""Scores recordings again: with a new model, or for the other side. Earlier scores stay."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import msgspec

from clinic.archive import Archive, stamp
from clinic.filed import Filed, Selection, is_whole, recording_for, selected, stored_recordings
from edge.cores import on_all_cores
from edge.errors import InputError
from edge.features import measure
from edge.scoring.abridged import abridge
from edge.scoring.inputs import Withheld
from edge.scoring.model import Model
from edge.scoring.report import Report
from edge.scoring.rules import check_suits, report_on

BATCH_BYTES = 2**26  # of recordings in memory; each batch is one commit


class Job(NamedTuple):
    """All that scoring a result takes, since a worker cannot use the archive."""

    filed: Filed
    recordings: list[bytes]  # none, unless all are there

    @classmethod
    def of(cls, archive: Archive, filed: Filed) -> "Job":
        return cls(filed, [*stored_recordings(archive, filed)] if is_whole(archive, filed) else [])


def reports_on(job: Job, models: Sequence[Model | None]) -> list[Report]:
    """Raises `Withheld` if a model is not for it, or its recordings are not all here."""
    if not job.recordings:
        raise Withheld("no_recordings: its recordings are not all in the archive")
    result = job.filed.result
    recordings = [recording_for(result.side, stored) for stored in job.recordings]
    rig, protocol = recordings[0].rig, recordings[0].protocol
    wanted: frozenset[str] | None = frozenset()
    for model in models:
        if model:
            check_suits(model.description, rig, protocol)
        own = model and model.trial_features
        wanted = wanted | own if own and wanted is not None else None
    trials = [measure(recording.trial(), protocol, wanted) for recording in recordings]
    prior = result.score.prior if result.score else None
    reports = [report_on(trials, rig, protocol, model, prior) for model in models]
    for report, model in zip(reports, models, strict=True):
        abridge(report, model)
    return reports


def keep(archive: Archive, filed: Filed, report: Report) -> None:
    row = filed.key, filed.result.side, report.model, stamp(), msgspec.json.encode(report)
    query = """INSERT INTO rescorings SELECT NULL, ?1, ?2, ?3, ?4, ?5
               WHERE EXISTS (SELECT 1 FROM results WHERE key = ?1)"""
    archive.db.execute(query, row)


def _batches(
    archive: Archive, model: Model, selection: Selection, counts: Counter[str]
) -> Iterator[list[Job]]:
    done = "SELECT 1 FROM rescorings WHERE result = ? AND side = ? AND model = ?"
    batch, size = [], 0
    for filed in selected(archive, selection):
        side = filed.result.side
        if filed.report.model == model.id and archive.one(done, filed.key, side, model.id):
            counts["done_before"] += 1
            continue
        batch.append(job := Job.of(archive, filed))
        size += sum(map(len, job.recordings), 2**16)  # and as much for the result itself
        if size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _attempt(model: Model, job: Job) -> Report | str:
    try:
        return reports_on(job, [model])[0]
    except Withheld as why:
        return str(why).partition(":")[0]
    except InputError:
        return "unreadable"


def rescore(archive: Archive, model: Model, selection: Selection) -> Counter[str]:
    """Counts the results by what became of them. Run again, it goes on where it was stopped."""
    with archive.transaction():
        archive.add_model(model.data)
    counts: Counter[str] = Counter()
    for batch in _batches(archive, model, selection, counts):
        outcomes = [*on_all_cores(partial(_attempt, model), batch)]
        with archive.transaction():
            for job, outcome in zip(batch, outcomes, strict=True):
                if isinstance(outcome, Report):
                    keep(archive, job.filed, outcome)
                    outcome = "scored" if outcome.score else "withheld"
                counts[outcome] += 1
    return counts
