"""One CSV with a row for each number, for R or a spreadsheet."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from msgspec.structs import asdict, astuple

from clinic.archive import Archive, stamp
from clinic.exports import NOTHING
from clinic.filed import Selection, selected
from clinic.subjects import Subjects
from edge.files.writing import joined, write_new
from edge.scoring.report import Report

_ABOUT = ("side", "node", "rig", "protocol", "origin", "practice", "ending")
_HEADER = (
    *("result", "subject", "group", "affected_side", "age", "sex", "day", "started_utc", *_ABOUT),
    *("model", "latest", "synthetic", "withheld", "kind", "name", "value", "low", "high"),
)


@lru_cache(maxsize=4096)
def _label(kind: str, name: str) -> str:
    return joined((kind, name))


def _row_ends(report: Report, entered: Mapping[str, float]) -> Iterator[str]:
    """From `kind` on."""

    def each(kind: str, numbers: Mapping[str, float | None]) -> list[str]:
        return [f"{_label(kind, n)},{'' if v is None else v},," for n, v in numbers.items()]

    score, named = report.score, ("p_normal", "log_likelihood_ratio", "prior")
    yield from each("score", {n: getattr(score, n) for n in named} if score else {named[0]: None})
    for name, estimate in score.estimates.items() if score else ():
        yield joined(("estimate", name, *(astuple(estimate) if estimate else [None] * 3)))
    yield from each("factor", report.factors or {})
    yield from each("feature", report.features)
    standings = report.against_controls.items()
    yield from each("control_percentile", {n: s.control_percentile for n, s in standings})
    yield from each("count", asdict(report.counts))
    yield from each("clinical", entered)


def _rows(archive: Archive, selection: Selection) -> Iterator[list[str]]:
    """Of each report in turn."""
    subjects = Subjects(archive)
    for filed in selected(archive, selection):
        r = filed.result
        if (subject := subjects.by_code(r.subject)) is None:
            continue  # erased meanwhile
        d = subject.details
        whose = r.id, r.subject, d.group, d.affected_side, d.age, d.sex, subject.day(filed.date)
        known = *whose, stamp(r.started_utc), *(getattr(r, name) for name in _ABOUT)
        for report in filed.reports:
            why = report.withheld and report.withheld.partition(":")[0]
            start = joined((*known, report.model, report is filed.report, report.synthetic, why))
            ends = _row_ends(report, subject.scores_near(filed.date))
            yield [f"{start},{end}\n" for end in ends]


def export_tidy(archive: Archive, selection: Selection, out: Path) -> int:
    count = 0

    def texts() -> Iterator[str]:
        nonlocal count
        for rows in _rows(archive, selection):
            yield "".join(rows if count else [joined(_HEADER), "\n", *rows])
            count += len(rows)

    write_new(out, texts(), NOTHING)
    return count
