"""One running assessment: feeds the state machine, and carries out its actions."""

import itertools
from collections.abc import Callable, Sequence

import msgspec

from edge.assessment import machine
from edge.assessment.capture import Capture
from edge.assessment.efforts import EffortCapture
from edge.assessment.reaches import ReachCapture
from edge.errors import InputError
from edge.files.recording import Recording, Take, encode_recording
from edge.mqtt.messages import Live, Progress, TrialNews
from edge.node.acquisition import Arrival
from edge.node.results import Opening, Scorer
from edge.protocols import IsometricProtocol, Protocol
from edge.sources.interface import Cue, Phase, Played, Source
from edge.sources.replay import ReplaySource
from edge.trial import HAND, Measurement

_cue_numbers = itertools.count(1)
_assessment_numbers = itertools.count(1)


def sources_for(protocol: Protocol, sources: Sequence[Source]) -> list[Source]:
    """Those that have a sensor which the protocol uses."""
    if isinstance(sources[0], ReplaySource):
        return [sources[0]]
    present = {name for source in sources for name in source.sensors}
    if isinstance(protocol, IsometricProtocol):
        usable: Sequence[str] = protocol.sensors
        lacking = set(protocol.onset_sensors or ()) - present
    else:
        usable, lacking = (HAND,), set()
    if lacking or not present.intersection(usable):
        raise InputError(f"this `protocol` needs sensors: {', '.join(sorted(lacking) or usable)}")
    return [source for source in sources if source.sensors.keys() & usable]


class Session:
    def __init__(
        self,
        opening: Opening,
        sources: Sequence[Source],
        scorer: Scorer,
        announce: Callable[[bytes], None],
    ) -> None:
        """Raises `InputError` if the assessment cannot start. Nothing happens until `begin`."""
        self.opening = opening
        self._sources, self._scorer, self._announce = sources, scorer, announce
        self._trials: list[Measurement] = []
        self._cue = Cue(0, "idle", side=opening.command.side)
        self._capture: Capture | None = None
        command, protocol = opening.command, opening.protocol
        if isinstance(sources[0], ReplaySource):
            steps = sources[0].choose(command.subject, command.side, command.visit, protocol)
            # A file would fail the same way again.
            self._state = machine.State(steps, max_repeats=0)
            return
        for source in sources:
            if source.health.problem:
                raise InputError(f"source {source.name} is not ready: {source.health.problem}")
        self._state = machine.State(machine.plan(protocol, command.attempts), protocol.max_repeats)
        if isinstance(protocol, IsometricProtocol):
            self._capture = EffortCapture(protocol, {s.name: s.sensors for s in sources})
        elif command.assistance_off:
            self._capture = ReachCapture(protocol, sources[0].name, sources[0].sensors)
        else:
            raise InputError("switch the robot's assistance off, and confirm with `assistance_off`")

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
            signals=self._capture.live() if self._capture else {},
        )

    def begin(self) -> None:
        self._cue = self._cue._replace(assessment=next(_assessment_numbers))
        self._handle("begin")

    def stop(self) -> None:
        self._handle("stop")

    def receive(self, arrival: Arrival) -> None:
        for source, data in arrival.data.items():
            if isinstance(data, Played):
                if data.cue == self._cue.number:  # or else a stopped assessment asked for it
                    self._record(data.take)
            elif self._capture:
                self._capture.add(source, data, arrival.monotonic_s)
        while self._capture and not self.finished and (captured := self._capture.poll()):
            self._record(captured) if isinstance(captured, Take) else self._handle(captured)

    def source_lost(self, source: str, problem: str) -> None:
        if self._capture and (take := self._capture.source_lost(source, problem)):
            self._record(take)

    def show(self, phase: Phase, place_m: tuple[float, float] | None = None) -> None:
        self._cue = self._cue._replace(
            number=next(_cue_numbers),
            phase=phase,
            step=self._state.index,
            task_index=self.opening.protocol.cue_numbers().get(self._state.step.task.name, 0),
            place_m=place_m,
        )
        for source in self._sources:
            source.show(self._cue)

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
        trial = self._scorer.measure(recording)
        number = len(self._trials) + 1
        news = TrialNews(self.id, number, take.origin, opening.command.practice, trial)
        payload, store = msgspec.json.encode(news), self._scorer.store
        with store.transaction():
            store.add_trial(self.id, number, payload, encode_recording(recording))
        before = self._trials[-1] if self._trials else None
        self._trials.append(trial)
        if take.origin == "emulated":
            opening.origin = "emulated"
        self._announce(payload)
        self._handle(
            machine.Measured(machine.is_spoiled(trial, before) or self._scorer.lacks(trial))
        )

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
                    self.show("go", task.target_m)
                    if self._capture:
                        self._capture.cue(self._cue.number)
                case machine.Finish(ending):
                    self.show("idle")
                    self._scorer.conclude(self.opening, self._trials, ending)
