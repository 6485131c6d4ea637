"""A running assessment: the patient's cue, and the therapist's buttons."""

import time

from nicegui import ui

from clinic.console import parts, stage, words
from clinic.console.hub import Heard
from clinic.console.parts import Clinic
from edge.mqtt.messages import Status

FRAME_S = 0.025
RECORDER_S = 5.0
# Only a page that is really on show may keep the node going.
_ATTENDING = "setInterval(() => document.hidden || emitEvent('attend'), 500)"
_ORDERS = {"repeat": "Repeat the last", "skip": "Skip", "unable": "Unable", "pause": "Pause"}


class AssessPage:
    def __init__(self, clinic: Clinic, node: str, assessment: str | None) -> None:
        self._clinic, self._node = clinic, node
        status = self._heard.status
        present = status and (status.progress or status.resumable)
        self._id = assessment or (present.assessment if present else "")
        self._drawn: object = None
        self._over_s: float | None = None
        self._look_at_s = 0.0
        parts.frame("Assess")
        if not self._id:
            parts.heading("No assessment is running on this node")
            return
        started = self._heard.start_of(self._id)
        with parts.box("line"):
            whose = f"{started.subject}, {started.side} arm" if started else node
            parts.heading(whose)
            self._step = parts.quiet("")
            parts.banner("PRACTICE" if started and started.practice else "")
        with parts.box("stage") as self._stage:
            self._cue = ui.label().classes("cue")
            self._picture = ui.html(sanitize=False)
        self._trouble, self._refusal = parts.banner(), parts.banner(kind="bad")
        with parts.box("line") as self._orders:
            for order, label in _ORDERS.items():
                ui.button(label, on_click=lambda order=order: self._order(order)).props("outline")
            ui.space()
            ui.button("Stop", color="negative", on_click=self._stop).props("outline")
        with parts.box("panel") as self._held:
            self._why_held = ui.label()
            with parts.box("line"):
                codes = clinic.subjects.codes()
                self._subject = ui.select(codes, label="Who is at the platform?", with_input=True)
                self._subject.props("outlined").style("min-width: 260px")
                self._unassisted = ui.checkbox("The robot's assistance is off")
                ui.button("Continue", on_click=self._resume)
                ui.button("Stop", color="negative", on_click=self._stop).props("outline")
        self._held.move(target_index=1)
        ui.on("attend", self._attend)
        ui.run_javascript(_ATTENDING)
        self._follow()
        ui.timer(FRAME_S, self._follow)

    @property
    def _heard(self) -> Heard:
        return self._clinic.hub.nodes.get(self._node) or Heard()

    def _attend(self) -> None:
        if self._orders.visible:
            self._clinic.hub.attend(self._node, self._id)

    def _follow(self) -> None:
        heard, problem = self._heard, self._clinic.hub.problem
        status = heard.status or Status(node=self._node, state="lost")
        away = problem or status.state in ("lost", "stopped")
        progress = (
            status.progress if status.progress and status.progress.assessment == self._id else None
        )
        interrupted = bool(status.resumable and status.resumable.assessment == self._id)
        running = bool(progress and not progress.paused and not away)
        self._orders.visible = self._stage.visible = running
        self._hold(not away and (interrupted or bool(progress and progress.paused)), interrupted)
        if progress:
            self._step.text = f"Trial {progress.step} of {progress.steps}"
        if (
            running
            and heard.live is not self._drawn
            and heard.live
            and heard.live.assessment == self._id
        ):
            self._drawn = heard.live
            self._stage.classes(replace="stage go" if heard.live.phase == "go" else "stage")
            self._cue.text, self._picture.content = stage.instruction(heard), stage.picture(heard)
        if away:
            who = "The broker" if problem else "The node"
            parts.say(self._trouble, f"{who} cannot be reached. The finished trials are safe.")
        elif progress or interrupted:
            self._over_s = None
            parts.say(self._trouble, self._spoiled() or "; ".join(status.problems or ()))
        else:
            self._await_result()

    def _spoiled(self) -> str | None:
        news = self._heard.trial
        if news and news.assessment == self._id and (advice := words.what_to_do(news.trial)):
            detail = news.trial.problems[0].partition(": ")[2]
            return f"The last trial was spoiled. {advice} ({detail})"
        return None

    def _hold(self, held: bool, interrupted: bool) -> None:
        self._held.visible = held
        known = self._heard.start_of(self._id)
        self._subject.visible = interrupted or not known
        status = self._heard.status
        protocol = status.resumable.protocol if status and status.resumable else ""
        reaches = ((status and status.usable_protocols) or {}).get(protocol) == "reach"
        self._unassisted.visible = interrupted and reaches
        self._why_held.text = (
            "The node was restarted. The finished trials are safe."
            if interrupted
            else "Paused. It also pauses whenever this page is not on show."
        )

    def _await_result(self) -> None:
        now_s = time.monotonic()
        self._over_s = self._over_s or now_s
        if now_s < self._look_at_s:
            return
        self._look_at_s = now_s + 0.2
        query = "SELECT key FROM results WHERE assessment = ? AND node = ?"
        if key := self._clinic.archive.one(query, self._id, self._node):
            self._look_at_s = float("inf")
            ui.navigate.to(f"/result/{key}")
        late = (
            "The result is safe on the node, but not yet in the archive. Is the recorder running?"
        )
        parts.say(self._trouble, late if now_s > self._over_s + RECORDER_S else None)

    async def _order(self, order: str, **fields: object) -> None:
        with parts.refusals(self._refusal):
            await self._clinic.hub.ask(self._node, order, assessment=self._id, **fields)

    async def _resume(self) -> None:
        known = self._heard.start_of(self._id)
        subject = known.subject if known and not self._subject.visible else self._subject.value
        if not subject:
            parts.say(self._refusal, "Choose who is at the platform")
            return
        await self._order(
            "resume", subject=subject, assistance_off=self._unassisted.value, attended=True
        )

    async def _stop(self) -> None:
        """It pauses first, since the question hides the patient's cue."""
        if self._orders.visible:
            await self._order("pause")
        question = "End the assessment now? It cannot be continued afterwards."
        if await parts.confirmed(question, "End it", "Keep it paused", "negative"):
            await self._order("stop")
