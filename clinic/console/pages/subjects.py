"""The list of subjects, and one subject's details, clinical scores and results."""

import datetime as dt
from collections.abc import Callable
from functools import partial

from nicegui import ui

from clinic.console import parts
from clinic.console.parts import Clinic, Link
from clinic.filed import Selection, selected
from clinic.subjects import SCALES, ClinicalScore, Details, Subject, parse_date, parse_number

LISTED = 30
_DATE = "year-month-day"


def _choice(label: str, options: list[str], value: str | None) -> ui.select:
    return ui.select(options, label=label, value=value, clearable=True).props(
        "outlined bottom-slots"
    )


def _details_form(known: Details) -> Callable[[], Details | None]:
    """Returns what reads the form. That gives None while a field is wrong."""
    parse_age = partial(parse_number, highest=120)
    group = _choice("Group", ["stroke", "control"], known.group)
    side = _choice("Affected side", ["left", "right"], known.affected_side)
    date = parts.entry("Date of stroke", known.stroke_date, parse_date, _DATE)
    age = parts.entry("Age", known.age, parse_age)
    sex = _choice("Sex", ["female", "male", "other"], known.sex)
    notes = (
        ui.input("Notes", value=known.notes)
        .props("outlined maxlength=2000")
        .style("grid-column: 1 / -1")
    )

    def read() -> Details | None:
        if not all([date.validate(), age.validate()]):
            return None
        return Details(
            group.value,
            side.value,
            parse_date(date.value) if date.value.strip() else None,
            parse_age(age.value) if age.value.strip() else None,
            sex.value,
            notes.value[:2000],
        )

    return read


def subjects_page(clinic: Clinic) -> None:
    def add() -> None:
        with parts.refusals(refusal):
            if all([parts.filled(code), details := read()]) and details:
                ui.navigate.to(f"/subject/{clinic.subjects.add(code.value, details)}")

    def show(part: str) -> None:
        found = clinic.subjects.search(part, LISTED)
        rows = [
            [
                Link(s.code, f"/subject/{s.key}"),
                s.details.group,
                s.details.affected_side,
                s.details.stroke_date,
                Link("Recovery", f"/recovery/{s.key}"),
            ]
            for s in found
        ]
        with listing.clear():
            parts.table(["Code", "Group", "Affected side", "Date of stroke", ""], rows)
            if len(found) == LISTED:
                parts.quiet(f"These are the newest {LISTED}. Search to find others.")

    parts.frame("Subjects")
    with parts.panel("Add a subject"):
        with parts.box("fields"):
            code = parts.entry("Code", None, clinic.subjects.checked_code, "never a name")
            read = _details_form(Details())
        refusal = parts.banner(kind="bad")
        with parts.box("line"):
            ui.button("Add", on_click=add)
    with parts.panel("Subjects"):
        ui.input("Search", on_change=lambda event: show(event.value)).props(
            "outlined dense debounce=200"
        )
        listing = ui.element()
    show("")


def _scores(clinic: Clinic, subject: Subject) -> None:
    def parse_score(text: str) -> float:
        return parse_number(text, SCALES[scale.value][1])

    def change(score_date: dt.date, name: str, number: float | None) -> None:
        with parts.refusals(refusal):
            clinic.subjects.set_score(subject.key, score_date, name, number)
            value.value = ""
            show()

    def add() -> None:
        if parts.filled(date, value):
            change(parse_date(date.value), scale.value, parse_score(value.value))

    def remover(score: ClinicalScore) -> None:
        ui.button("Remove", on_click=lambda: change(score.date, score.scale, None)).props(
            "flat dense"
        )

    def show() -> None:
        scores = (clinic.subjects.by_key(subject.key) or subject).scores
        rows = [[s.date, SCALES[s.scale][0], f"{s.value:g}", partial(remover, s)] for s in scores]
        with listing.clear():
            if rows:
                parts.table(["Date", "Scale", "Score", ""], rows, "tight")

    with parts.panel("Clinical scores"):
        listing = ui.element()
        with parts.box("fields"):
            date = parts.entry("Date", dt.date.today(), parse_date, _DATE)
            names = {name: title for name, (title, _) in SCALES.items()}
            scale = ui.select(names, label="Scale", value="fma").props("outlined bottom-slots")
            value = parts.entry("Score", None, parse_score)
        refusal = parts.banner(kind="bad")
        with parts.box("line"):
            ui.button("Add the score", on_click=add)
    show()


def subject_page(clinic: Clinic, key: int) -> None:
    def save() -> None:
        with parts.refusals(refusal):
            if details := read():
                clinic.subjects.describe(key, details)
                ui.notify("Saved")

    parts.frame("Subjects")
    if (subject := clinic.subjects.by_key(key)) is None:
        return parts.missing("subject")
    with parts.box("line"):
        parts.heading(subject.code)
        ui.space()
        ui.button("Assess", on_click=lambda: ui.navigate.to(f"/?subject={key}"))
        ui.button("Recovery", on_click=lambda: ui.navigate.to(f"/recovery/{key}")).props("outline")
    with parts.panel("Details"):
        with parts.box("fields"):
            read = _details_form(subject.details)
        refusal = parts.banner(kind="bad")
        with parts.box("line"):
            ui.button("Save", on_click=save)
    _scores(clinic, subject)
    with parts.panel("Results"):
        own = Selection(subject.code, simulated=True, practice=True)
        parts.results_table(selected(clinic.archive, own, latest=500), with_subject=False)
    return None
