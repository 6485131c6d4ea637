"""One running assessment: feeds the state machine, and carries out its actions."""

import itertools
from collections.abc import Callable

import msgspec

from edge.assessment import machine
from edge.assessment.capture import ReachCapture
from edge.errors import InputError
from edge.features import measure
from edge.files.recording import Recording, Take, encode_recording
from edge.mqtt.messages import Live, Progress, TrialNews
from edge.node.results import Opening, Scorer
from edge.protocols import Task
from edge.sources.interface import Cue, Phase, Played, Source
from edge.sources.replay import ReplaySource
from edge.sources.samples import Samples
from edge.trial import Measurement

_cue_numbers = itertools.count(1)
_assessment_numbers = itertools.count(1)


class Session:
    def __init__(
        self, opening: Opening, source: Source, scorer: Scorer, announce: Callable[[bytes], None]
    ) -> None:
        """Raises `InputError` if the assessment cannot start. Nothing happens until `begin`."""
        self.opening = opening
        self._source, self._scorer, self._announce = source, scorer, announce
        self._trials: list[Measurement] = []
        self._cue = Cue(0, "idle", side=opening.command.side)
        self._capture: ReachCapture | None = None
        command, protocol = opening.command, opening.protocol
        if isinstance(source, ReplaySource):
            files = source.choose(command.subject, command.side, command.visit)
            steps = tuple(
                machine.Step(Task(file.task or protocol.tasks[0].name), file.attempt or number)
                for number, file in enumerate(files, 1)
            )
            self._state = machine.State(steps, max_repeats=0)  # a file would fail the same way
            return
        if not command.assistance_off:
            raise InputError("switch the robot's assistance off, and confirm with `assistance_off`")
        if source.health.problem:
            raise InputError(f"source {source.name} is not ready: {source.health.problem}")
        self._state = machine.State(machine.plan(protocol, command.attempts), protocol.max_repeats)
        self._capture = ReachCapture(protocol, source.name, source.sensors)

    @property
    def id(self) -> str:
        return self.opening.command.assessment

    @property
    def finished(self) -> bool:
        return self._state.phase == "finished"

    def progress(self) -> Progress:
        return Progress(self.id, self._state.index + 1, len(self._state.steps))

    def live(self) -> Live:
        task, attempt = self._state.step
        return Live(
            **msgspec.structs.asdict(self.progress()),
            phase=self._cue.phase,
            task=task.name,
            attempt=attempt,
            prompt=task.prompt,
            place_m=self._cue.place_m,
            hand_m=self._capture.hand_m if self._capture else None,
        )

    def begin(self) -> None:
        self._cue = self._cue._replace(assessment=next(_assessment_numbers))
        self._handle("begin")

    def stop(self) -> None:
        self._handle("stop")

    def receive(self, data: Samples | Played) -> None:
        if isinstance(data, Played):
            if data.cue == self._cue.number:  # or else a stopped assessment asked for it
                self._record(data.take)
        elif self._capture:
            self._capture.add(data)
            while not self.finished and (captured := self._capture.poll()) is not None:
                self._record(captured) if isinstance(captured, Take) else self._handle(captured)

    def source_lost(self, problem: str) -> None:
        if self._capture and (take := self._capture.source_lost(problem)):
            self._record(take)

    def show(self, phase: Phase, place_m: tuple[float, float] | None = None) -> None:
        names = [task.name for task in self.opening.protocol.tasks]
        task = self._state.step.task.name
        self._cue = self._cue._replace(
            number=next(_cue_numbers),
            phase=phase,
            step=self._state.index,
            task_index=names.index(task) if task in names else 0,
            place_m=place_m,
        )
        self._source.show(self._cue)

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
        trial = measure(recording.trial(), opening.protocol)
        number = len(self._trials) + 1
        news = TrialNews(self.id, number, take.origin, opening.command.practice, trial)
        payload, store = msgspec.json.encode(news), self._scorer.store
        with store.transaction():
            store.add_trial(self.id, number, payload, encode_recording(recording))
        self._trials.append(trial)
        if take.origin == "emulated":
            opening.origin = "emulated"
        self._announce(payload)
        self._handle(machine.Measured(trial.outcome))

    def _handle(self, event: machine.Event) -> None:
        self._state, actions = machine.advance(self._state, event)
        task = self._state.step.task
        for action in actions:
            match action:
                case "prepare" if self._capture:
                    self.show("ready", self._capture.prepare(task, self._state.repeats > 0))
                case "prepare":
                    self._handle("ready")
                case "cue":
                    if self._capture:
                        self._capture.cue()
                    self.show("go", task.target_m)
                case machine.Finish(ending):
                    self.show("idle")
                    self._scorer.conclude(self.opening, self._trials, ending)
