"""What the pages are built of. What a user or a node wrote goes into labels, never into HTML."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from nicegui import html, ui

from clinic.archive import Archive
from clinic.console import words
from clinic.console.hub import Hub
from clinic.filed import Filed
from clinic.subjects import Subjects
from edge.errors import InputError

T = TypeVar("T")
_PAGES = {"Assess": "/", "Results": "/results", "Subjects": "/subjects", "Nodes": "/nodes"}


@dataclass
class Clinic:
    path: Path
    archive: Archive
    subjects: Subjects
    hub: Hub
    simulated: bool  # curves take emulated results too, as the demo's must


class Link(NamedTuple):
    text: str
    target: str


def user() -> str | None:
    name: str | None = ui.context.client.request.scope.get("session", {}).get("user")
    return name


def frame(section: str) -> None:
    with ui.header(fixed=False).style("padding: 0; display: block").classes("screen"), html.nav():
        ui.label("rehabnode").classes("brand")
        for name, target in _PAGES.items():
            ui.link(name, target).classes("here" if name == section else "")
        if user():
            ui.space()
            ui.link(f"Log out {user()}", "/login")


def box(classes: str) -> ui.element:
    return ui.element().classes(classes)


def heading(text: str, level: int = 1) -> None:
    with ui.element(f"h{level}"):
        ui.label(text)


@contextmanager
def panel(title: str, classes: str = "") -> Iterator[None]:
    with box(f"panel {classes}"):
        heading(title, 2)
        yield


def quiet(text: str) -> ui.label:
    return ui.label(text).classes("quiet")


def banner(text: str = "", kind: str = "warn") -> ui.label:
    label = ui.label(text).classes(f"banner {kind}").props("role=alert")
    label.visible = bool(text)
    return label


def say(label: ui.label, text: str | None) -> None:
    label.text, label.visible = text or "", bool(text)


@contextmanager
def refusals(label: ui.label) -> Iterator[None]:
    """Shows what went wrong in the block, until the next try."""
    say(label, None)
    try:
        yield
    except InputError as error:
        say(label, str(error).replace("`", ""))
    except sqlite3.Error as error:
        say(label, f"The archive cannot be written, so nothing was changed: {error}")


async def confirmed(question: str, yes: str, no: str, colour: str = "primary") -> bool:
    with ui.dialog() as dialog, ui.card():
        ui.label(question)
        with box("line"):
            ui.button(yes, color=colour, on_click=lambda: dialog.submit(True))
            ui.button(no, on_click=dialog.close).props("outline")
    return bool(await dialog)


def table(titles: Sequence[str], rows: Iterable[Sequence[object]], classes: str = "") -> None:
    """A cell is text, a `Link`, or a function that builds it."""
    with html.table().classes(classes):
        for number, cells in enumerate([titles, *rows]):
            with html.tr():
                for cell in cells:
                    with html.td() if number else html.th():
                        if isinstance(cell, Link):
                            ui.link(*cell)
                        elif callable(cell):
                            cell()
                        else:
                            ui.label("" if cell is None else str(cell))


def gauge(
    value: float, span: tuple[float, float], scale: tuple[float, float], kind: str = ""
) -> None:
    """A mark on a scale. It is red outside `span`, where that is the healthy range."""

    def at(number: float) -> float:
        return min(max(100 * (number - scale[0]) / (scale[1] - scale[0]), 0), 100)

    with box("gauge"):
        box(f"span {kind}").style(
            f"left: {at(span[0]):.1f}%; width: {at(span[1]) - at(span[0]):.1f}%"
        )
        box("mark" + " out" * (not span[0] <= value <= span[1])).style(f"left: {at(value):.1f}%")


def entry(label: str, value: object, parse: Callable[[str], T], hint: str = "") -> ui.input:
    """A field whose mistakes show beside it once it is left. It may be empty."""

    def mistake(text: str) -> str | None:
        try:
            if text.strip():
                parse(text)
        except InputError as error:
            return str(error)
        return None

    text = "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
    field = ui.input(label, value=text, placeholder=hint, validation=mistake).props("outlined")
    return field.without_auto_validation().on("blur", lambda: field.validate())


def filled(*fields: ui.input) -> bool:
    """Checks them all, and wants each to have a value."""
    for field in fields:
        if field.validate() and not field.value.strip():
            field.error = "Fill this in"
    return not any(field.error for field in fields)


def results_table(results: Iterable[Filed], with_subject: bool = True) -> None:
    def cells(filed: Filed) -> list[object]:
        r, report = filed.result, filed.report
        marks = ", ".join(mark.partition(":")[0] for mark in words.warnings(r, report))
        score = words.probability(report.score.p_normal) if report.score else "no score"
        opens = Link(words.when(r.started_utc), f"/result/{filed.key}")
        return [opens, *[r.subject] * with_subject, r.side, r.protocol, score, marks]

    titles = ["When", *["Subject"] * with_subject, "Arm", "Protocol", "Probability healthy", ""]
    if rows := [*map(cells, results)]:
        table(titles, rows)
    else:
        quiet("There are no results yet.")


def missing(what: str) -> None:
    heading(f"There is no such {what}")
