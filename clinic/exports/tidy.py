"""One CSV with a row for each number, for R or a spreadsheet."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from clinic.archive import Archive, stamp
from clinic.exports import NOTHING
from clinic.filed import Selection, selected
from clinic.subjects import Subjects
from edge.files.cohort import write_rows
from edge.scoring.report import Report

_COLUMNS = ("kind", "name", "value", "low", "high")


def _numbers(report: Report) -> Iterator[tuple[object, ...]]:
    score = report.score
    yield "score", "p_normal", score and score.p_normal
    if score:
        yield "score", "log_likelihood_ratio", score.log_likelihood_ratio
        yield "score", "prior", score.prior
        for name, e in score.estimates.items():
            yield "estimate", name, *((e.value, e.low, e.high) if e else ())
    yield from (("factor", *item) for item in (report.factors or {}).items())
    yield from (("feature", *item) for item in report.features.items())
    for name, standing in report.against_controls.items():
        yield "control_percentile", name, standing.control_percentile
    yield from (("count", *item) for item in msgspec.structs.asdict(report.counts).items())


def _rows(archive: Archive, selection: Selection) -> Iterator[dict[str, object]]:
    subjects, blank = Subjects(archive), dict.fromkeys(_COLUMNS)
    for filed in selected(archive, selection):
        r = filed.result
        if (subject := subjects.by_code(r.subject)) is None:
            continue  # erased meanwhile
        known = {
            "result": r.id,
            "subject": r.subject,
            "group": subject.details.group,
            "affected_side": subject.details.affected_side,
            "age": subject.details.age,
            "sex": subject.details.sex,
            "day": subject.day(filed.date),
            "started_utc": stamp(r.started_utc),
            **{name: getattr(r, name) for name in ("side", "node", "rig", "protocol", "origin")},
            "practice": r.practice,
            "ending": r.ending,
        }
        entered = [("clinical", *item) for item in subject.scores_near(filed.date).items()]
        for report in filed.reports:
            scored = known | {
                "model": report.model,
                "latest": report is filed.report,
                "synthetic": report.synthetic,
                "withheld": report.withheld and report.withheld.partition(":")[0],
                **blank,
            }
            for cells in (*_numbers(report), *entered):
                yield scored | dict(zip(_COLUMNS, cells, strict=False))


def export_tidy(archive: Archive, selection: Selection, out: Path) -> int:
    return write_rows(out, _rows(archive, selection), NOTHING)
