"""One running assessment: feeds the state machine, and carries out its actions."""

import itertools
from collections.abc import Callable, Mapping, Sequence

import msgspec

from edge.assessment import machine
from edge.assessment.capture import Capture, Tap
from edge.assessment.efforts import EffortCapture
from edge.assessment.reaches import ReachCapture
from edge.errors import InputError
from edge.files.recording import Recording, Take, encode_recording
from edge.mqtt.messages import Live, Progress, TrialNews
from edge.node.results import Opening, Scorer
from edge.node.sensing import Sensing
from edge.protocols import IsometricProtocol, Protocol
from edge.sources.feed import Feed
from edge.sources.interface import Cue, Phase, Played
from edge.sources.replay import ReplaySource
from edge.sources.samples import Samples
from edge.trial import HAND, Measurement

_cue_numbers = itertools.count(1)
_assessment_numbers = itertools.count(1)


def sources_for(protocol: Protocol, sensing: Sensing) -> Sequence[Feed | ReplaySource]:
    """Those that have a sensor which the protocol uses."""
    if sensing.replay:
        return [sensing.replay]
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
        sources: Sequence[Feed | ReplaySource],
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
        taps = {}
        for feed in (source for source in sources if isinstance(source, Feed)):
            if feed.problem:
                raise InputError(f"source {feed.name} is not ready: {feed.problem}")
            taps[feed.name] = Tap(feed.sensors, feed.clock, feed.calibration)
        self._state = machine.State(machine.plan(protocol, command.attempts), protocol.max_repeats)
        if isinstance(protocol, IsometricProtocol):
            self._capture = EffortCapture(protocol, taps)
        elif command.assistance_off:
            self._capture = ReachCapture(protocol, *taps.popitem())
        else:
            raise InputError("switch the robot's assistance off, and confirm with `assistance_off`")

    @property
    def id(self) -> str:
        return self.opening.command.assessment

    @property
    def finished(self) -> bool:
        return self._state.phase == "finished"

    @property
    def lead(self) -> str | None:
        return self._capture.lead if self._capture else None

    @property
    def cue(self) -> Cue:
        return self._cue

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
            side=self._cue.side,
            cue=self._cue.number,
            task_index=self._cue.task_index,
        )

    def begin(self) -> None:
        self._cue = self._cue._replace(assessment=next(_assessment_numbers))
        self._handle("begin")

    def stop(self) -> None:
        self._handle("stop")

    def receive(self, arrived: Mapping[str, Samples | Played]) -> None:
        for source, data in arrived.items():
            if isinstance(data, Played):
                if data.cue == self._cue.number:  # or else a stopped assessment asked for it
                    self._record(data.take)
            elif self._capture:
                self._capture.add(source, data)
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
