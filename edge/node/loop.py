"""The node's main loop. It takes queued events, and alone owns the store and the assessment."""

import logging
import queue
import shutil
import sqlite3
import time
from datetime import UTC, datetime
from typing import Any

import msgspec

from edge.doctor.checks import examine
from edge.errors import InputError
from edge.mqtt.link import Acknowledged, Connected, Disconnected, Link, LinkEvent, Message
from edge.mqtt.messages import AssessmentCommand, Command, Reply, Start, Status, topic
from edge.mqtt.outbox import Outbox
from edge.node import host
from edge.node.acquisition import Arrival
from edge.node.commands import command_id, parse_command
from edge.node.config import NodeConfig
from edge.node.results import Opening, Scorer, load_model
from edge.node.sensing import Sensing
from edge.node.session import Session, sources_for
from edge.store import Store

log = logging.getLogger("rehabnode")

TICK_S = 0.05
HEARTBEAT_S = 10.0


class Node:
    def __init__(self, config: NodeConfig) -> None:
        self._config = config
        self._protocols = config.load_protocols()
        self._events: queue.SimpleQueue[LinkEvent | Arrival] = queue.SimpleQueue()
        self._sensing = Sensing(config, self._events.put)
        self._link = Link(
            config.broker,
            [self._topic("cmd/+")],
            self._events.put,
            client_id=f"rehabnode-{config.node}",
            will=self._last_words(Status(node=config.node, state="lost")),
        )
        self._store = Store(config.state_dir)
        self._scorer = Scorer(self._store, *load_model(config, self._protocols))
        self._outbox = Outbox(self._store, self._link, self._topic("result"))
        self._acquisition = self._sensing.acquisition
        self._session: Session | None = None
        self._connected = self._stopping = False
        self._store_problem: str | None = None
        self._link_problem: str | None = None
        self._reported: object = None
        self._cue: object = None
        self._logged: list[str] = []
        self._heartbeat_at_s = 0.0

    def _topic(self, leaf: str) -> str:
        return topic(self._config.node, leaf)

    def _last_words(self, status: Status) -> tuple[str, bytes]:
        return self._topic("status"), msgspec.json.encode(status)

    def stop(self) -> None:
        """Safe to call from a signal handler or another thread."""
        self._stopping = True

    def run(self) -> None:
        log.info("node %s starts, on rig %s", self._config.node, self._config.rig)
        self._acquisition.start()
        self._link.start()
        tick_at_s = 0.0
        try:
            while not self._stopping:
                try:
                    if time.monotonic() >= tick_at_s:
                        tick_at_s = time.monotonic() + TICK_S
                        self._tick()
                    self._handle(self._events.get(timeout=TICK_S))
                except queue.Empty:
                    continue
                except sqlite3.Error as error:
                    self._abandon(f"the store cannot be written: {error}")
        finally:
            self._acquisition.stop()
            self._link.close(self._last_words(Status(node=self._config.node, state="stopped")))
            self._store.close()
        log.info("node %s has stopped", self._config.node)

    def _abandon(self, problem: str) -> None:
        """Stops asking for trials that cannot be kept. Those stored get their result later."""
        if self._session:
            self._session.show("idle")
        self._session, self._store_problem = None, problem

    def _handle(self, event: LinkEvent | Arrival) -> None:
        match event:
            case Arrival():
                arrived = self._sensing.accept(event)
                if self._session:
                    self._session.receive(arrived)
            case Message():
                self._command(event)
            case Connected():
                log.info("connected to the broker")
                self._connected, self._link_problem, self._heartbeat_at_s = True, None, 0.0
            case Disconnected(reason):
                if not self._link_problem:
                    log.warning("no broker at %s: %s", self._config.broker.url, reason)
                self._connected, self._link_problem = False, reason
            case Acknowledged() if self._outbox.acknowledged(event):
                self._send_results()
        self._close_finished()

    def _close_finished(self) -> None:
        session = self._session
        if session and session.cue != self._cue:
            self._cue = session.cue
            self._sensing.watch(None if session.finished else session.lead)
            self._publish("live", msgspec.json.encode(session.live()), qos=0)
        if self._session and self._session.finished:
            self._session = None
            self._send_results()
            log.info("an assessment has ended")

    def _send_results(self) -> None:
        if self._connected:
            self._outbox.send()

    def _publish(self, leaf: str, payload: bytes, qos: int = 1) -> None:
        """News that is stale after an outage. Only results wait for the broker's return."""
        if self._connected:
            self._link.publish(self._topic(leaf), payload, qos=qos, retain=leaf == "status")

    def _tick(self) -> None:
        if not self._acquisition.is_alive():
            raise RuntimeError("the acquisition thread has died")
        if self._session:
            for feed in self._sensing.feeds.values():
                if feed.problem and self._events.empty():
                    self._session.source_lost(feed.name, feed.problem)
            self._publish("live", msgspec.json.encode(self._session.live()), qos=0)
            self._close_finished()
        heartbeat = time.monotonic() >= self._heartbeat_at_s
        if heartbeat:
            self._heartbeat_at_s = time.monotonic() + HEARTBEAT_S
            if not self._session:
                self._scorer.conclude_interrupted()
            self._outbox.retry_refused()
            self._send_results()
        self._report_status(heartbeat)

    def _report_status(self, even_if_same: bool) -> None:
        sources = self._sensing.problems()
        others = (self._scorer.model_problem, self._store_problem, self._outbox.problem)
        problems = sources + [problem for problem in others if problem]
        progress = self._session.progress() if self._session else None
        backlog = self._store.backlog()
        if (problems, progress, backlog) == self._reported and not even_if_same:
            return
        for problem in problems:
            if problem not in self._logged:
                log.warning("%s", problem)
        self._reported, self._logged = (problems, progress, backlog), problems
        status = Status(
            node=self._config.node,
            state="assessing" if self._session else "idle",
            rig=self._config.rig,
            protocols=sorted(self._protocols),
            versions=self._scorer.versions(self._sensing.calibration_ids()),
            progress=progress,
            sources=self._sensing.health(),
            problems=problems,
            backlog=backlog,
            disk_free_bytes=shutil.disk_usage(self._config.state_dir).free,
            temperature_c=host.temperature_c(),
            clock_synchronised=host.clock_synchronised(),
        )
        self._publish("status", msgspec.json.encode(status))

    def _command(self, message: Message) -> None:
        if message.retained and not message.payload:
            return  # someone is clearing a retained command
        name = message.topic.rpartition("/")[2]
        try:
            command = parse_command(name, message, datetime.now(UTC))
            if earlier := self._store.reply_to(command.id):
                self._publish("reply", earlier)
            elif isinstance(command, Start):
                self._start(command)
            elif isinstance(command, AssessmentCommand):
                self._stop(command) if name == "stop" else self._resend(command)
            else:
                self._service(name, command)
        except (InputError, sqlite3.Error) as error:
            refusal = Reply(command_id(message), ok=False, error=str(error))
            self._publish("reply", msgspec.json.encode(refusal))
            if isinstance(error, sqlite3.Error):
                raise

    def _accept(self, command: Command, opening: Opening | None = None, **answer: Any) -> None:
        """Commits the command's id before it acts, so that it runs at most once."""
        reply = msgspec.json.encode(Reply(command.id, ok=True, **answer))
        with self._store.transaction():
            self._store.add_command(command.id, reply)
            if opening:
                self._store.add_assessment(opening.command.assessment, msgspec.json.encode(opening))
        self._store_problem = None
        self._publish("reply", reply)

    def _start(self, command: Start) -> None:
        if self._session:
            raise InputError(f"the node is busy with assessment {self._session.id}")
        if self._store.has_assessment(command.assessment):
            raise InputError("this `assessment` id has been used before")
        if command.protocol not in self._protocols:
            raise InputError(f"unknown `protocol`; the node has {', '.join(self._protocols)}")
        protocol = self._protocols[command.protocol]
        sources = sources_for(protocol, self._sensing)
        opening = Opening(
            command=command,
            node=self._config.node,
            rig=self._config.rig,
            protocol=protocol,
            origin=sources[0].origin,
            calibration=self._sensing.calibration_ids(),
            started_utc=datetime.now(UTC),
            clock_synchronised=host.clock_synchronised(),
        )
        session = Session(opening, sources, self._scorer, lambda news: self._publish("trial", news))
        self._accept(command, opening)
        log.info("an assessment starts, with protocol %s", command.protocol)
        self._session = session
        session.begin()

    def _stop(self, command: AssessmentCommand) -> None:
        if not self._session or self._session.id != command.assessment:
            raise InputError("this `assessment` is not running")
        self._accept(command)
        self._session.stop()

    def _resend(self, command: AssessmentCommand) -> None:
        result = self._store.result_of(command.assessment)
        if result is None:
            raise InputError("this `assessment` has no result on the node")
        self._accept(command)
        self._publish("result", result)

    def _service(self, name: str, command: Command) -> None:
        sensing, only = self._sensing, getattr(command, "sensor", None)
        if name == "doctor":
            model = self._scorer.model, self._scorer.model_problem
            self._accept(
                command, findings=examine(self._config, sensing, model, self._outbox.problem)
            )
        elif name == "read":
            self._accept(command, readings=sensing.read(only))
        elif self._session and not (
            name == "home" and any(f.problem for f in sensing.feeds.values())
        ):
            raise InputError(f"the node is busy with assessment {self._session.id}")
        else:
            self._accept(command, readings=sensing.tare(only) if name == "tare" else sensing.home())
