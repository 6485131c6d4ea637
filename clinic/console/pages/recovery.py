"""A subject's results against the days since their stroke."""

from nicegui import ui

from clinic.console import charts, parts, words
from clinic.console.parts import Clinic
from clinic.course import Curve, Series, curves, series_of
from clinic.filed import Selection, selected
from clinic.subjects import Subject


def _verdict(curve: Curve) -> None:
    if len(curve.points) < 2:
        parts.quiet("One visit shows no change yet.")
        return
    digits = 2 if curve.name == "p_normal" else 1
    moved = f"{curve.points[-1].value - curve.points[0].value:+.{digits}f} since the first visit"
    limit = f"{curve.smallest_real_difference or 0:.{digits}f}"
    match change := curve.change():
        case "unknown":
            parts.quiet(f"{moved}. The model has no retest data to say whether that is real.")
        case "none":
            parts.banner(f"No real change: {moved} is within the retest error of {limit}.", "plain")
        case _:
            parts.banner(f"A real {change}: {moved}, beyond the retest error of {limit}.", "plain")


def _curve(curve: Curve, subject: Subject) -> None:
    first = subject.details.stroke_date or curve.points[0].date
    scale = curve.name.removeprefix("estimate.")
    rated = [((s.date - first).days, s.value) for s in subject.scores if s.scale == scale]
    is_factor = curve.name != "p_normal" and scale == curve.name
    with parts.panel(words.title(curve.name) + ", in SD from controls" * is_factor):
        days = [(point.date - first).days for point in curve.points]
        charts.course(curve, days, rated, subject.details.stroke_date is not None)
        _verdict(curve)
        if curve.name == "p_normal":
            parts.quiet(
                "It stays near 0 until movement is nearly normal, however much is regained."
            )
        elif curve.name in ("inefficiency", "inaccuracy"):
            parts.quiet("Lower is better.")


def _label(series: Series) -> str:
    origin = f", {series.origin}" * (series.origin != "device")
    return f"{series.side.capitalize()} arm, {series.protocol}, model {series.model}{origin}"


def recovery_page(clinic: Clinic, key: int, which: int) -> None:
    parts.frame("Subjects")
    if (subject := clinic.subjects.by_key(key)) is None:
        return parts.missing("subject")
    with parts.box("line"):
        parts.heading(f"Recovery of {subject.code}")
        ui.space()
        ui.link("Details and all results", f"/subject/{key}").classes("screen")
    every = series_of(selected(clinic.archive, Selection(subject.code, simulated=clinic.simulated)))
    if not every:
        parts.quiet("Nothing has been scored yet. Practice and emulated results do not count.")
        return None
    series = [*every][which % len(every)]
    visits, model = every[series], clinic.archive.model(series.model)
    if len(every) > 1:
        labels = dict(enumerate(map(_label, every)))
        choice = ui.select(
            labels, value=which % len(every), label="Results of different models are never joined"
        )
        choice.props("outlined").on_value_change(
            lambda e: ui.navigate.to(f"/recovery/{key}?series={e.value}")
        )
    else:
        parts.quiet(_label(series))
    marks = dict.fromkeys(
        mark for filed, report in visits for mark in words.warnings(filed.result, report)
    )
    parts.banner(
        " ".join(mark for mark in marks if not mark.startswith(("STOPPED", "INTERRUPTED")))
    )
    if unscored := [str(filed.date) for filed, report in visits if not report.score]:
        parts.banner(f"No score on {', '.join(unscored)}, so the curves leave that out.")
    with parts.box("columns wide"):
        for curve in curves(visits, model.description if model else None):
            _curve(curve, subject)
    parts.quiet(
        "Grey lines describe the patients that the model was trained on. They are not a goal."
    )
    return None
