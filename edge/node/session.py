"""One running assessment: feeds the state machine, and carries out its actions.

Nothing is shown or announced until all that came before it is stored. If the store fails, the
session keeps what it has and waits, and `proceed` tries again.
"""

import itertools
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import msgspec

from edge.acquisition.sensing import Sensing
from edge.assessment import machine
from edge.assessment.capture import Capture, Tap
from edge.assessment.efforts import EffortCapture
from edge.assessment.reaches import ReachCapture
from edge.errors import InputError
from edge.files.recording import Recording, Take, decode_recording, encode_recording
from edge.mqtt.messages import Live, Progress, TrialNews
from edge.node.results import Opening, Scorer
from edge.protocols import IsometricProtocol, Protocol
from edge.samples import Samples
from edge.sources.feed import Feed
from edge.sources.interface import Cue, Phase, Played
from edge.trial import HAND, Measurement, Verdict

_cue_numbers = itertools.count(1)
_assessment_numbers = itertools.count(1)

SKIPPED = Verdict("fault", "skipped: the therapist left it out")
UNABLE = Verdict("unable", "unable: the therapist says that it cannot be done")
REJECTED = Verdict("fault", "rejected: the therapist had it done again")


def feeds_for(protocol: Protocol, sensing: Sensing) -> list[Feed]:
    """Those that have a sensor which the protocol uses."""
    feeds = sensing.feeds.values()
    present = {name for feed in feeds for name in feed.wiring}
    if isinstance(protocol, IsometricProtocol):
        usable: Sequence[str] = protocol.sensors
        lacking = set(protocol.onset_sensors or ()) - present
    else:
        usable, lacking = (HAND,), set()
    if lacking or not present.intersection(usable):
        raise InputError(f"this `protocol` needs sensors: {', '.join(sorted(lacking) or usable)}")
    return [feed for feed in feeds if feed.wiring.keys() & usable]


class Session:
    def __init__(
        self,
        opening: Opening,
        sensing: Sensing,
        scorer: Scorer,
        publish: Callable[[str, bytes], None],
        deliver: Callable[[], None],
    ) -> None:
        """Raises `InputError` if the assessment cannot start. Nothing happens until `begin`."""
        self.opening, self.id = opening, opening.command.assessment
        self._sensing, self._scorer, self._publish = sensing, scorer, publish
        self._deliver = deliver
        self._trials: list[Measurement] = []
        self._cue = Cue(0, "idle", next(_assessment_numbers), opening.command.side)
        self._capture: Capture | None = None
        self._unsaved: list[Callable[[], None]] = []
        self._unannounced: list[bytes] = []
        self._due: list[machine.Action] = []
        self._began_s: float | None = time.monotonic()
        self.feeds: list[Feed] = []
        command, protocol = opening.command, opening.protocol
        if sensing.replay:
            steps = sensing.replay.choose(command.subject, command.side, command.visit, protocol)
            # A file would fail the same way again.
            self._state = machine.State(steps, max_repeats=0)
            return
        self.feeds = feeds_for(protocol, sensing)
        for feed in self.feeds:
            feed.check()
            if feed.problem:
                raise InputError(f"source {feed.name} is not ready: {feed.problem}")
            if feed.origin == "emulated":
                opening.origin = "emulated"
        taps = {feed.name: Tap(feed.sensors, feed.clock, feed.calibration) for feed in self.feeds}
        self._state = machine.State(machine.plan(protocol, command.attempts), protocol.max_repeats)
        if isinstance(protocol, IsometricProtocol):
            self._capture = EffortCapture(protocol, taps)
        elif command.assistance_off:
            self._capture = ReachCapture(protocol, *taps.popitem())
        else:
            raise InputError("switch the robot's assistance off, and confirm with `assistance_off`")

    @property
    def finished(self) -> bool:
        return self._state.phase == "finished" and not self.stalled

    @property
    def stalled(self) -> bool:
        return bool(self._unsaved)

    @property
    def _waiting(self) -> bool:
        return self.stalled or self._state.phase in ("paused", "finished")

    def progress(self) -> Progress:
        paused = self._state.phase == "paused"
        return Progress(self.id, self._state.index + 1, len(self._state.steps), paused)

    def live(self) -> Live:
        task, attempt = self._state.step
        return Live(
            assessment=self.id,
            step=self._state.index + 1,
            steps=len(self._state.steps),
            phase=self._cue.phase,
            task=task.name,
            attempt=attempt,
            prompt=task.prompt,
            place_m=self._cue.place_m,
            signals=self._capture.live() if self._capture else {},
            side=self._cue.side,
            cue=self._cue.number,
            task_index=self._cue.task_index,
        )

    def take_up(self, trials: Sequence[Measurement]) -> None:
        """After a restart, and before `begin`: the trials that were stored."""
        self._trials, self._began_s = list(trials), None
        if trials:
            self._state = machine.at_trial(self._state, trials)

    def begin(self) -> None:
        if self._trials:
            self._handle(self._judged(), afresh=True)
        else:
            self._handle("begin")

    def control(self, order: str) -> None:
        """One of the therapist's: stop, pause, resume, skip, unable or repeat."""
        match order:
            case "skip" | "unable":
                verdict = SKIPPED if order == "skip" else UNABLE
                take = self._capture and self._capture.abort(verdict)
                self._record(take or Take(streams=[], origin=self.opening.origin, verdict=verdict))
            case "repeat":
                self._reject_last()
            case "stop" | "pause" | "resume":
                self._handle(order)

    def check(self, order: str) -> None:
        """Raises `InputError` if `control` could not do it."""
        if self.stalled:
            raise InputError("the node cannot write to its store, and is trying again")
        if order == "repeat" and not self._trials:
            raise InputError("there is no trial to repeat yet")
        if order in ("skip", "unable", "repeat") and self._state.phase == "paused":
            raise InputError("this `assessment` is paused; resume it first")

    def receive(self, arrived: Mapping[str, Samples | Played]) -> None:
        for source, data in arrived.items():
            if self._waiting:
                return
            if isinstance(data, Played):
                if data.cue == self._cue.number:  # or else a stopped assessment asked for it
                    self._record(data.take)
            elif self._capture:
                self._capture.add(source, data)
        # A cue that was timed by old samples would use up the subject's time before they saw it.
        while self._capture and not (self._waiting or self._sensing.is_behind()):
            if (captured := self._capture.poll()) is None:
                if self._capture.lead in arrived:
                    self._publish("live", msgspec.json.encode(self.live()))
                return
            if isinstance(captured, Take):
                self._record(captured)
            else:
                self._handle(captured)

    def check_sources(self) -> None:
        """Without a source that does not cut it, a trial only lacks some features. But one at the
        wrong rate would give wrong ones."""
        for feed in self.feeds:
            if (
                self._capture
                and feed.problem
                and (feed.wrong_rate or self._capture.needs(feed.name))
            ):
                take = self._capture.abort(Verdict("fault", f"source_lost: {feed.problem}"))
                if take and not self._waiting:
                    self._record(take)

    def proceed(self) -> None:
        """Stores what is unsaved in one commit, and only then goes on."""
        if self._unsaved:
            try:
                with self._scorer.store.transaction():
                    for write in self._unsaved:
                        write()
            except sqlite3.Error:
                self._due = ["restart" if action == "prepare" else action for action in self._due]
                self._show("idle")
                raise
            self._unsaved.clear()
        while self._unannounced:
            self._publish("trial", self._unannounced.pop(0))
        if self._state.phase == "finished":
            self._deliver()
        while self._due:
            self._act(self._due.pop(0))

    def _show(self, phase: Phase, place_m: tuple[float, float] | None = None) -> None:
        self._cue = self._cue._replace(
            number=next(_cue_numbers),
            phase=phase,
            step=self._state.index,
            task_index=self.opening.protocol.cue_numbers().get(self._state.step.task.name, 0),
            place_m=place_m,
        )
        self._sensing.show(self._cue, self._capture.lead if self._capture else None)
        self._publish("live", msgspec.json.encode(self.live()))

    def _keep(self, number: int, recording: Recording) -> None:
        stored = encode_recording(recording)
        trial = self._scorer.measure(recording)
        self._trials[number - 1 : number] = [trial]
        if recording.take.origin == "emulated":
            self.opening.origin = "emulated"
        news = TrialNews(
            self.id, number, recording.take.origin, self.opening.command.practice, trial
        )
        payload = msgspec.json.encode(news)
        self._unsaved.append(
            partial(self._scorer.store.put_trial, self.id, number, payload, stored)
        )
        self._unannounced.append(payload)

    def _record(self, take: Take) -> None:
        opening, (task, attempt) = self.opening, self._state.step
        recording = Recording(
            take=take,
            rig=opening.rig,
            protocol=opening.protocol,
            side=opening.command.side,
            task=task.name,
            attempt=attempt,
        )
        self._keep(len(self._trials) + 1, recording)
        self._handle(self._judged())

    def _judged(self) -> machine.Measured:
        before, trial = [None, *self._trials][-2], self._trials[-1]
        spoiled = machine.is_spoiled(trial, before) or self._scorer.lacks(trial)
        return machine.Measured(spoiled and SKIPPED.problem not in trial.problems)

    def _reject_last(self) -> None:
        """The verdict goes into the recording, so that measuring it again agrees."""
        number = len(self._trials)
        recording = decode_recording(self._scorer.store.recording(self.id, number))
        recording.take.verdict = REJECTED
        self._keep(number, recording)
        self._state = machine.at_trial(self._state, self._trials)
        self._handle("again")

    def _handle(self, event: machine.Event, afresh: bool = False) -> None:
        self._state, actions = machine.advance(self._state, event)
        for action in actions:
            self._due.append("restart" if afresh and action == "prepare" else action)
            if isinstance(action, machine.Finish):
                took_s = self._began_s and time.monotonic() - self._began_s
                arguments = self.opening, self._trials, action.ending, took_s
                self._unsaved.append(partial(self._scorer.conclude, *arguments))
        self.proceed()

    def _act(self, action: machine.Action) -> None:
        task, capture = self._state.step.task, self._capture
        match action:
            case "prepare" | "restart" if capture:
                if action == "restart":
                    capture.abort(REJECTED)
                repeat = action == "restart" or self._state.repeats > 0
                self._show("ready", capture.prepare(task, repeat))
            case "prepare" | "restart":
                self._handle("ready")
            case "cue":
                self._show("go", task.target_m)
                if capture:
                    capture.cue(self._cue.number)
            case "rest" | machine.Finish():
                self._show("idle")
