"""The dialog that files a result under another subject or arm."""

from contextlib import closing
from pathlib import Path

from nicegui import run, ui

from clinic.archive import Archive
from clinic.console import parts
from clinic.console.parts import Clinic
from clinic.corrections import correct
from clinic.filed import Filed
from edge.trial import Side


def _correct_apart(
    path: Path, filed: Filed, subject: str, side: Side, author: str, reason: str
) -> None:
    """On a thread and a connection of its own, so that no patient's cue waits for it."""
    with closing(Archive(path)) as archive:
        correct(archive, filed, subject, side, author, reason)


def correction_dialog(clinic: Clinic, filed: Filed) -> ui.dialog:
    async def save() -> None:
        with parts.refusals(refusal):
            if parts.filled(reason):
                change = subject.value, side.value, parts.user() or "", reason.value.strip()[:500]
                await run.io_bound(_correct_apart, clinic.path, filed, *change)
                ui.navigate.reload()

    with ui.dialog() as dialog, ui.card().style("min-width: 340px; align-items: stretch"):
        parts.heading("File this result under", 2)
        subject = ui.select(
            clinic.subjects.codes(), label="Subject", value=filed.result.subject, with_input=True
        )
        side = ui.toggle({"left": "Left arm", "right": "Right arm"}, value=filed.result.side).props(
            "no-caps"
        )
        parts.quiet("For another arm, it is measured and scored again.")
        reason, refusal = parts.entry("Reason", None, str), parts.banner(kind="bad")
        with parts.box("line"):
            ui.button("Save", on_click=save)
            ui.button("Cancel", on_click=dialog.close).props("outline")
    return dialog
