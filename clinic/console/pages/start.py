"""Chooses the node, subject, side and protocol, and starts."""

import secrets

from nicegui import ui

from clinic.console import parts
from clinic.console.parts import Clinic
from edge.errors import InputError

PRACTICE_ATTEMPTS = 1


class StartPage:
    def __init__(self, clinic: Clinic, subject_key: int | None) -> None:
        self._clinic, self._shown = clinic, [("", "")]
        parts.frame("Assess")
        parts.heading("Start an assessment")
        self._offline = parts.banner(kind="bad")
        self._waiting = parts.box("line")
        with parts.box("panel narrow"):
            self._node = ui.select([], label="Node", on_change=self._follow).props("outlined")
            codes = clinic.subjects.codes()
            self._subject = ui.select(
                codes, label="Subject", with_input=True, on_change=self._advise
            )
            self._subject.props("outlined")
            ui.link("Add a subject", "/subjects")
            with parts.box("line"):
                self._side = ui.toggle(
                    {"left": "Left arm", "right": "Right arm"}, on_change=self._advise
                )
                self._side.props("no-caps unelevated").style("border: 1px solid #b8c0c9")
                self._affected = parts.quiet("")
            self._protocol = ui.select([], label="Protocol", on_change=self._follow).props(
                "outlined"
            )
            self._unassisted = ui.checkbox("The robot's assistance is off")
            self._problems, self._refusal = parts.banner(), parts.banner(kind="bad")
            with parts.box("line"):
                ui.button("Start", on_click=lambda: self._start(practice=False))
                ui.button("Practise first", on_click=lambda: self._start(practice=True)).props(
                    "outline"
                )
        if subject := subject_key and clinic.subjects.by_key(subject_key):
            self._subject.value = subject.code
        self._follow()
        ui.timer(0.5, self._follow)

    def _advise(self) -> None:
        """The side is never filled in for the therapist: it must be the arm that is in the rig."""
        subject = self._clinic.subjects.by_code(self._subject.value or "")
        side = subject.details.affected_side if subject else None
        other = side and self._side.value not in (None, side)
        self._affected.text = (
            f"{'Note: the' if other else 'The'} {side} arm is affected" if side else ""
        )

    def _follow(self) -> None:
        hub = self._clinic.hub
        statuses = hub.statuses()
        nobody = None if statuses else "No node has been heard from."
        parts.say(
            self._offline, f"The broker cannot be reached: {hub.problem}" if hub.problem else nobody
        )
        labels = {n: n if s.state == "idle" else f"{n} ({s.state})" for n, s in statuses.items()}
        _offer(self._node, labels)
        status = statuses.get(self._node.value)
        usable = (status and status.usable_protocols) or {}
        _offer(self._protocol, {name: name for name in usable})
        self._unassisted.visible = usable.get(self._protocol.value) == "reach"
        parts.say(self._problems, "; ".join((status and status.problems) or ()))
        waiting = [
            (name, "is assessing" if s.progress else "has an interrupted assessment")
            for name, s in statuses.items()
            if s.progress or s.resumable
        ]
        if waiting != self._shown:
            self._shown, self._waiting.visible = waiting, bool(waiting)
            with self._waiting.clear():
                for name, what in waiting:
                    ui.link(f"{name} {what}: open it", f"/assess/{name}").classes("banner warn")

    async def _start(self, practice: bool) -> None:
        choices = {
            "node": self._node,
            "subject": self._subject,
            "arm": self._side,
            "protocol": self._protocol,
        }
        with parts.refusals(self._refusal):
            if lacking := [name for name, choice in choices.items() if not choice.value]:
                raise InputError(f"Choose the {' and the '.join(lacking)}")
            if self._unassisted.visible and not self._unassisted.value:
                raise InputError("Switch the robot's assistance off, and tick the box")
            await self._clinic.hub.ask(
                self._node.value,
                "start",
                assessment=(assessment := secrets.token_hex(8)),
                subject=self._subject.value,
                side=self._side.value,
                protocol=self._protocol.value,
                assistance_off=self._unassisted.value,
                practice=practice,
                attempts=PRACTICE_ATTEMPTS if practice else None,
                attended=True,
            )
            ui.navigate.to(f"/assess/{self._node.value}?assessment={assessment}")


def _offer(select: ui.select, options: dict[str, str]) -> None:
    """Keeps what was chosen, and takes the only choice where there is one."""
    if options != select.options:
        only = next(iter(options)) if len(options) == 1 else None
        select.set_options(options, value=select.value if select.value in options else only)
