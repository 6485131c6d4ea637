"""Starts, resumes and ends a node's assessments, one at a time."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from edge import host
from edge.acquisition.sensing import Sensing
from edge.config import NodeConfig
from edge.errors import InputError
from edge.mqtt import ranges
from edge.mqtt.messages import AssessmentCommand, Receipt, Resumable, Resume, Start, erasure_mark
from edge.node.results import Opening, Scorer
from edge.node.session import Session, feeds_for
from edge.node.space import Space, needed_mb
from edge.protocols import Protocol
from edge.trial import Measurement

log = logging.getLogger("rehabnode")

UNATTENDED_S = 2.5  # the shortest effort


class Plan(NamedTuple):
    """An accepted command: what is stored along with its id, and what is done after that."""

    act: Callable[[], None] = lambda: None
    write: Callable[[], None] = lambda: None


class _Named(msgspec.Struct):
    subject: str


class _Whose(msgspec.Struct):
    command: _Named


class _Interrupted(NamedTuple):
    opening: Opening
    trials: list[Measurement]
    until_s: float


class Assessor:
    def __init__(
        self,
        config: NodeConfig,
        protocols: Mapping[str, Protocol],
        sensing: Sensing,
        scorer: Scorer,
        publish: Callable[[str, bytes], None],
        deliver: Callable[[], None],
    ) -> None:
        self._config, self._protocols, self._sensing = config, protocols, sensing
        self._scorer, self._store, self._outlets = scorer, scorer.store, (publish, deliver)
        self.space = Space(scorer.store, config.keep_free_mb)
        self._session: Session | None = None
        self.usable_protocols: dict[str, str] = {}
        for name, protocol in protocols.items():
            with suppress(InputError):
                if sensing.replay or feeds_for(protocol, sensing):
                    self.usable_protocols[name] = protocol.feature_set
        self._attended_until_s = math.inf
        self.erased: set[str] = set()
        self._interrupted: list[_Interrupted] = []
        for stored in self._store.unfinished():
            opening = msgspec.json.decode(stored, type=Opening)
            until_s = time.monotonic() + config.resume_wait_s
            self._interrupted.append(_Interrupted(opening, scorer.stored_trials(opening), until_s))

    @property
    def session(self) -> Session | None:
        if self._session and self._session.finished:
            self._session = None
            log.info("an assessment has ended")
        return self._session

    @property
    def busy(self) -> bool:
        return bool(self.session or self._interrupted)

    def resumable(self) -> Resumable | None:
        for opening, trials, _ in self._interrupted[-1:]:
            return Resumable(opening.command.assessment, opening.protocol.name, len(trials))
        return None

    def tick(self) -> None:
        if (session := self.session) and time.monotonic() > self._attended_until_s:
            self._attended_until_s = math.inf
            # Or a patient who can see no cue would be recorded as unable.
            log.warning("the cue is no longer on show, so the assessment pauses")
            session.control("pause")
        if self._interrupted and time.monotonic() >= self._interrupted[-1].until_s:
            self._give_up()

    def _give_up(self) -> None:
        """What was not resumed gets a result of its finished trials."""
        with self._store.transaction():
            for opening, trials, _ in self._interrupted:
                self._scorer.conclude(opening, trials, "interrupted")
        self._interrupted.clear()
        self._outlets[1]()

    def erase(self, receipt: Receipt, busy: Callable[[], None]) -> None:
        """Not during an assessment. The recorder asks until `status` shows that it is done."""
        marks = set(receipt.erased_subjects)
        doomed = [
            assessment
            for assessment, opening, sequence in self._store.openings()
            if ranges.holds(receipt.erased_results, sequence or 0)
            or erasure_mark(msgspec.json.decode(opening, type=_Whose).command.subject) in marks
        ]
        self._interrupted = [
            i for i in self._interrupted if i.opening.command.assessment not in doomed
        ]
        if self._store.erase(doomed, busy):
            self.erased = marks

    def carry_over(self) -> None:
        """Into a new store, after the last was set aside."""
        openings = [one.opening for one in [self.session, *self._interrupted] if one]
        with self._store.transaction():
            for opening in openings:
                self._store.add_assessment(opening.command.assessment, msgspec.json.encode(opening))

    def _session_for(self, opening: Opening) -> Session:
        if self.session:
            raise InputError(f"the node is busy with assessment {self.session.id}")
        session = Session(opening, self._sensing, self._scorer, *self._outlets)
        self.space.require(needed_mb(opening.protocol, session.progress().steps, session.feeds))
        return session

    def start(self, command: Start) -> Plan:
        if not self.session and self._store.has_assessment(command.assessment):
            raise InputError("this `assessment` id has been used before")
        if erasure_mark(command.subject) in self.erased:
            raise InputError("this `subject` has been erased; give them a new code")
        if command.protocol not in self._protocols:
            raise InputError(f"unknown `protocol`; the node has {', '.join(self._protocols)}")
        opening = Opening(
            command=command,
            node=self._config.node,
            rig=self._config.rig,
            protocol=self._protocols[command.protocol],
            origin="replay" if self._sensing.replay else "device",
            calibration=self._sensing.calibration_ids(),
            started_utc=datetime.now(UTC),
            clock_synchronised=host.clock_synchronised(),
        )
        session = self._session_for(opening)
        if self._interrupted:
            self._give_up()

        def begin() -> None:
            log.info("an assessment starts, with protocol %s", command.protocol)
            self._session = session
            self._expect(command.attended)
            session.begin()

        stored = msgspec.json.encode(opening)
        return Plan(begin, lambda: self._store.add_assessment(command.assessment, stored))

    def _expect(self, attended: bool) -> None:
        self._attended_until_s = time.monotonic() + UNATTENDED_S if attended else math.inf

    def control(self, order: str, command: AssessmentCommand) -> Plan | None:
        session, resumable = self.session, self.resumable()
        if session and session.id == command.assessment:
            if order == "attend":
                self._expect(self._attended_until_s < math.inf)
                return None
            session.check(order)
            if isinstance(command, Resume):
                _check_subject(session.opening, command)
            if order in ("pause", "resume"):
                self._expect(isinstance(command, Resume) and command.attended)
            return Plan(lambda: session.control(order))
        if resumable and resumable.assessment == command.assessment:
            if isinstance(command, Resume):
                return self._resume(command)
            if order == "stop":
                return Plan(self._give_up)
        raise InputError("this `assessment` is not running")

    def _resume(self, command: Resume) -> Plan:
        opening, trials, _ = self._interrupted[-1]
        _check_subject(opening, command)
        if opening.rig != self._config.rig:
            raise InputError("the node's `rig` has changed; stop this assessment")
        # A robot that lost power may have come back assisting.
        confirmed = msgspec.structs.replace(opening.command, assistance_off=command.assistance_off)
        session = self._session_for(msgspec.structs.replace(opening, command=confirmed))
        session.take_up(trials)

        def resume() -> None:
            log.info("an assessment is resumed, after %d trials", len(trials))
            self._interrupted.pop()
            self._session = session
            self._expect(command.attended)
            session.begin()

        return Plan(resume)


def _check_subject(opening: Opening, command: Resume) -> None:
    if command.subject != opening.command.subject:
        raise InputError("that is not this assessment's `subject`")
