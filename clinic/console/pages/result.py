"""One result, on one printed page."""

from functools import partial

from nicegui import ui

from clinic import filed as files
from clinic.archive import Archive
from clinic.console import charts, parts, words
from clinic.console.pages.correction import correction_dialog
from clinic.console.parts import Clinic
from clinic.corrections import corrections
from clinic.filed import Filed
from clinic.subjects import SCALES, Subject
from edge.errors import InputError
from edge.features import headline
from edge.features.reach import unit_of
from edge.scoring.report import Report, Standing

PRINTED_FEATURES = 10


def _score(report: Report) -> None:
    with parts.panel(words.title("p_normal")):
        if score := report.score:
            ui.label(words.probability(score.p_normal)).classes("big")
            parts.gauge(score.p_normal, (0.5, 1), (0, 1))
            parts.quiet(
                f"0 is like the model's patients, and 1 like its controls. The prior is "
                f"{score.prior:g}, and the log likelihood ratio {score.log_likelihood_ratio:+.1f}."
            )
        else:
            ui.label("No score").classes("big")
            ui.label(words.withheld(report.withheld or ""))
            parts.quiet((report.withheld or "").partition(": ")[2].replace("`", ""))


def _estimates(report: Report, rated: dict[str, float]) -> None:
    for scale, estimate in report.score.estimates.items() if report.score else ():
        with parts.panel(words.title(f"estimate.{scale}")):
            if estimate is None and report.score:
                ui.label(f"No estimate. {words.withheld(report.score.estimates_withheld[scale])}")
            elif estimate:
                ui.label(
                    f"{estimate.value:.0f}" if estimate.high > 10 else f"{estimate.value:.1f}"
                ).classes("big")
                if scale in SCALES:
                    parts.gauge(
                        estimate.value,
                        (estimate.low, estimate.high),
                        (0, SCALES[scale][1]),
                        "interval",
                    )
                own = f" It was rated {rated[scale]:g}." if scale in rated else ""
                digits = int(estimate.high <= 10)
                parts.quiet(
                    f"90 % interval: {estimate.low:.{digits}f} to {estimate.high:.{digits}f}. "
                    f"It comes from the movement, and is not a clinician's rating.{own}"
                )


def _amount(name: str, value: float | None) -> str:
    return "-" if value is None else f"{value:.3g}\N{NO-BREAK SPACE}{unit_of(name)}"


def _standings(standings: list[tuple[str, Standing]]) -> None:
    rows = [
        [
            words.title(name),
            _amount(name, s.value),
            _amount(name, s.control_median),
            partial(parts.gauge, s.control_percentile, (5, 95), (0, 100)),
        ]
        for name, s in standings
    ]
    parts.table(["Measure", "Value", "Controls' median", "Among controls"], rows, "tight")


def _features(report: Report) -> None:
    if report.against_controls:
        familiar = headline(report.against_controls)
        standings = sorted(
            report.against_controls.items(), key=lambda item: item[0] not in familiar
        )
        with parts.panel("Against healthy controls"):
            _standings(standings[:PRINTED_FEATURES])
            parts.quiet(
                f"Nine in ten controls are in the green. The model uses {len(standings)} measures."
            )
            if others := standings[PRINTED_FEATURES:]:
                with ui.expansion(f"The other {len(others)}").classes("screen").props("dense"):
                    _standings(others)
    elif names := [name for name in headline(report.features) if report.features[name] is not None]:
        with parts.panel("Measures"):
            rows = [[words.title(name), _amount(name, report.features[name])] for name in names]
            parts.table(["Measure", "Value"], rows, "tight")


def _factors(report: Report) -> None:
    if report.factors:
        parts.heading("Factors", 2)
        rows = [
            [words.title(name), f"{value:+.1f}", partial(parts.gauge, value, (-2, 2), (-8, 8))]
            for name, value in report.factors.items()
        ]
        parts.table(["", "SD from controls", ""], rows, "tight")
    elif report.factors_withheld and report.score:
        parts.quiet(f"No factors. {words.withheld(report.factors_withheld)}")


def _trials(report: Report) -> None:
    counts = report.counts
    parts.heading("Trials", 2)
    titles = ["Attempted", "Valid", "Completed", "Unable", "Spoiled", "Repeated"]
    cells = [(title, getattr(counts, title.lower())) for title in titles]
    parts.table([], [cells[row] + cells[row + 3] for row in range(3)], "tight")
    if skipped := sum(t.problems[0].startswith("skipped") for t in report.trials if t.problems):
        parts.quiet(f"The spoiled trials include {skipped} that the therapist skipped.")


def _traces(archive: Archive, filed: Filed, report: Report) -> None:
    def draw() -> None:
        if files.is_whole(archive, filed):
            looking.cancel()
            with place.clear():
                parts.heading("Movement", 2)
                try:
                    parts.quiet(charts.traces(files.recordings(archive, filed), report.trials))
                except InputError as error:
                    parts.quiet(f"The recordings cannot be drawn: {error}")

    with parts.box("panel") as place:
        parts.quiet("The recordings have not all reached the archive yet.")
    looking = ui.timer(0.5, draw)
    draw()


def _provenance(clinic: Clinic, filed: Filed, report: Report) -> None:
    r = filed.result
    for c in corrections(clinic.archive, filed.key):
        by = f" by {c.author}" * bool(c.author)
        parts.quiet(
            f"Corrected on {c.made_utc[:10]}{by}: {c.field} from {c.old} to {c.new} ({c.reason})"
        )
    unsure = " The node's clock was not set, so the date may be wrong." * (not r.clock_synchronised)
    parts.quiet(
        f"Result {r.id} of node {r.node}, rig {r.rig}; software {r.versions.software}, model "
        f"{report.model or 'none'}.{unsure} Research software, not a certified medical device."
    )
    with parts.box("line screen"):
        for other in (other for other in filed.reports if other is not report):
            target = f"/result/{filed.key}?model={other.model or 'none'}"
            ui.link(f"As scored with model {other.model or 'none'}", target)


def _header(clinic: Clinic, filed: Filed, subject: Subject) -> None:
    r, day = filed.result, subject.day(filed.date)
    with parts.box("line"):
        with ui.element():
            affected = {None: "", r.side: " (affected)"}.get(
                subject.details.affected_side, " (unaffected)"
            )
            parts.heading(f"{r.subject}, {r.side} arm{affected}")
            since = f", day {day} after the stroke" if day is not None else ""
            parts.quiet(f"{words.when(r.started_utc)}{since}; protocol {r.protocol}")
        ui.space()
        with parts.box("line screen"):
            if r.practice:
                ui.button("Assess now", on_click=lambda: ui.navigate.to(f"/?subject={subject.key}"))
            else:
                ui.button("Recovery", on_click=lambda: ui.navigate.to(f"/recovery/{subject.key}"))
            ui.button("Print").props("outline").on("click", js_handler="() => window.print()")
            ui.button("Correct", on_click=lambda: correction_dialog(clinic, filed).open()).props(
                "outline"
            )


def result_page(clinic: Clinic, key: int, model: str | None) -> None:
    parts.frame("Results")
    filed = files.by_key(clinic.archive, key)
    if filed is None or (subject := clinic.subjects.by_code(filed.result.subject)) is None:
        return parts.missing("result")
    report = next((r for r in filed.reports if (r.model or "none") == model), filed.report)
    _header(clinic, filed, subject)
    parts.banner(" ".join(words.warnings(filed.result, report)))
    with parts.box("columns"):
        _score(report)
        _estimates(report, subject.scores_near(filed.date))
    _features(report)
    with parts.box("columns"):
        _traces(clinic.archive, filed, report)
        with parts.box("panel"):
            _factors(report)
            _trials(report)
    for caution in report.cautions:
        parts.quiet(f"Caution: {caution}")
    return _provenance(clinic, filed, report)
