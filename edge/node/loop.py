"""The node's main loop. It takes queued events, and alone owns the store and the assessment."""

import logging
import shutil
import sqlite3
import time

import msgspec

from edge import host
from edge.acquisition.sensing import Sensing
from edge.acquisition.thread import Arrival
from edge.config import NodeConfig
from edge.database import is_damage
from edge.doctor.checks import examine
from edge.mqtt.backfill import Backfill
from edge.mqtt.inbox import Inbox
from edge.mqtt.link import Acknowledged, Connected, Disconnected, Link, LinkEvent, Message
from edge.mqtt.messages import Finding, Receipt, Status, topic
from edge.mqtt.outbox import Outbox
from edge.node.assessor import Assessor
from edge.node.desk import Desk
from edge.node.results import Scorer
from edge.store import Store
from edge.update.state import Folder, Releases
from edge.update.trial import Updates
from edge.watchdog import Watchdog

log = logging.getLogger("rehabnode")

TICK_S = 0.1
HEARTBEAT_S = 10.0
RETRY_STORE_S = 1.0
MAX_ACQUISITION_STALL_S = 5.0
# Beyond these, a message is dropped unanswered.
MAX_MESSAGE_BYTES = 2**18
MAX_QUEUED_EVENTS = 2000
MAX_QUEUED_BYTES = 2**22


class Node:
    def __init__(self, config: NodeConfig, launched: tuple[Folder, Releases] | None = None) -> None:
        self._config, self._watchdog = config, Watchdog()
        self._protocols = config.load_protocols()
        self._events: Inbox[Arrival] = Inbox(MAX_QUEUED_EVENTS, MAX_QUEUED_BYTES)
        self._sensing = Sensing(config, self._events.put)
        self._link = Link(
            config.broker,
            [self._topic("cmd/+"), self._topic("receipt")],
            self._events.put,
            client_id=config.broker.private_id(f"rehabnode-{config.node}"),
            will=self._last_words(Status(node=config.node, state="lost")),
            takes_bytes=MAX_MESSAGE_BYTES,
        )
        store = self._store = Store(config.state_dir)
        self._scorer = Scorer(store, *config.load_model())
        updates = self._updates = Updates(config, *launched) if launched else None
        if updates:
            updates.before_start(self._watchdog, self._scorer.model_problem)
        self._outbox = Outbox(store, self._link, self._topic("result"))
        self._backfill = Backfill(store, self._link, config.node, self._scorer.model)
        self._assessor = self._new_assessor()
        self._desk = Desk(
            store, self._assessor, self._sensing, self._examine, self._publish, updates
        )
        self._connected = self._stopping = False
        self._store_problem: str | None = None
        self._link_problem: str | None = None
        self._slow_problems: list[str] = []
        self._reported: object = None
        self._logged: list[str] = []
        self._heartbeat_at_s = self._retry_store_at_s = 0.0

    def _new_assessor(self) -> Assessor:
        parts = self._config, self._protocols, self._sensing, self._scorer
        try:
            return Assessor(*parts, self._publish, self._send_results)
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            self._store.set_aside()
            return Assessor(*parts, self._publish, self._send_results)

    def _topic(self, leaf: str) -> str:
        return topic(self._config.node, leaf)

    def _last_words(self, status: Status) -> tuple[str, bytes]:
        return self._topic("status"), msgspec.json.encode(status)

    def stop(self) -> None:
        """Safe to call from a signal handler or another thread."""
        self._stopping = True

    def run(self) -> None:
        log.info("node %s starts, on rig %s", self._config.node, self._config.rig)
        self._sensing.acquisition.start()
        self._link.start()
        try:
            self._loop()
            # After a crash there is no farewell, so that the broker reports the node lost.
            self._link.close(self._last_words(Status(node=self._config.node, state="stopped")))
        finally:
            self._sensing.acquisition.stop()
            self._store.close()
        log.info("node %s has stopped", self._config.node)

    def _loop(self) -> None:
        tick_at_s = 0.0
        while not self._stopping:
            try:
                if time.monotonic() >= tick_at_s:
                    try:
                        self._tick()
                    finally:
                        tick_at_s = time.monotonic() + TICK_S
                elif (event := self._events.get(TICK_S)) is not None:
                    self._handle(event)
            except sqlite3.Error as error:
                self._store_problem = f"disk: the store cannot be written: {error}"
                self._retry_store_at_s = time.monotonic() + RETRY_STORE_S
                if is_damage(error):
                    self._store.set_aside()
                    self._outbox.forget()
                    self._assessor.carry_over()
                    self._heartbeat_at_s = 0.0

    def _handle(self, event: LinkEvent | Arrival) -> None:
        match event:
            case Arrival():
                arrived = self._sensing.accept(event)
                if session := self._assessor.session:
                    session.receive(arrived)
            case Message() if event.topic == self._topic("receipt"):
                self._receipt(event)
            case Message():
                self._desk.answer(event)
            case Connected():
                log.info("connected to the broker")
                self._connected, self._link_problem, self._heartbeat_at_s = True, None, 0.0
            case Disconnected(reason):
                if reason != self._link_problem:
                    log.warning("no broker at %s: %s", self._config.broker.url, reason)
                self._connected, self._link_problem = False, reason
            case Acknowledged() if self._outbox.acknowledged(event):
                self._send_results()
            case Acknowledged():
                self._backfill.acknowledged(event, time.monotonic())

    def _receipt(self, message: Message) -> None:
        try:
            receipt = msgspec.json.decode(message.payload, type=Receipt)
        except (ValueError, RecursionError):
            return
        # A retained one says what was held once, and space is freed by what is held now.
        if receipt.store == self._store.id and not message.retained and self._connected:
            if receipt.erased_subjects and not self._assessor.session:
                self._assessor.erase(receipt, self._watchdog.feed)
            self._backfill.answer(receipt, time.monotonic())
            if not self._assessor.session:
                self._assessor.space.free(receipt.whole)

    def _send_results(self) -> None:
        if self._connected:
            self._outbox.send()

    def _publish(self, leaf: str, payload: bytes) -> None:
        """News that is stale after an outage. Only results wait for the broker's return."""
        if self._connected:
            qos = 0 if leaf == "live" else 1
            self._link.publish(self._topic(leaf), payload, qos=qos, retain=leaf == "status")

    def _examine(self) -> list[Finding]:
        model = self._scorer.model, self._scorer.model_problem
        return examine(self._config, self._sensing, model, self._outbox.problem)

    def _tick(self) -> None:
        now_s, acquisition = time.monotonic(), self._sensing.acquisition
        if not (acquisition.is_alive() and self._link.is_alive()):
            raise RuntimeError("the acquisition thread or the network thread has died")
        if now_s - acquisition.read_s < MAX_ACQUISITION_STALL_S:
            self._watchdog.feed()
        heartbeat = now_s >= self._heartbeat_at_s
        if heartbeat:
            self._heartbeat_at_s = now_s + HEARTBEAT_S
            self._outbox.retry_refused()
            self._send_results()
            self._look_at_the_disk()
        try:
            if now_s >= self._retry_store_at_s:
                self._write()
        finally:
            self._report_status(heartbeat)
        if self._updates and self._updates.must_restart(self._assessor.busy, self._sensing):
            self._report_status(even_if_same=False)
            self._stopping = True

    def _write(self) -> None:
        """All that the store may have refused before."""
        if session := self._assessor.session:
            session.proceed()
            if not self._sensing.is_behind():
                session.check_sources()
        self._assessor.tick()
        if self._outbox.note_taken():
            self._send_results()
        self._store_problem = None

    def _look_at_the_disk(self) -> None:
        damaged = [f"a damaged store was set aside in {name}" for name in self._store.damaged()]
        self._slow_problems = [*damaged, *filter(None, [self._assessor.space.problem()])]

    def _report_status(self, even_if_same: bool) -> None:
        session, delivery = self._assessor.session, (self._outbox.problem, self._backfill.problem)
        others = filter(None, (self._scorer.model_problem, self._store_problem, *delivery))
        flashing = filter(None, [self._updates.problem if self._updates else None])
        problems = [*self._sensing.problems(), *others, *flashing, *self._slow_problems]
        news = {
            "problems": problems,
            "progress": session.progress() if session else None,
            "resumable": self._assessor.resumable(),
            "update": self._updates and self._updates.status(),
            "erasures": len(self._assessor.erased),
            "backlog": self._store.backlog(),
            "unarchived": self._backfill.unarchived(),
        }
        if news == self._reported and not even_if_same:
            return
        for problem in problems:
            if problem not in self._logged:
                log.warning("%s", problem)
        self._reported, self._logged = news, problems
        status = Status(
            node=self._config.node,
            state="assessing" if session else "idle",
            rig=self._config.rig,
            protocols=sorted(self._protocols),
            usable_protocols=self._assessor.usable_protocols,
            versions=self._scorer.versions(self._sensing.calibration_ids()),
            sources=self._sensing.health(),
            store=self._store.id,
            disk_free_bytes=shutil.disk_usage(self._config.state_dir).free,
            temperature_c=host.temperature_c(),
            clock_synchronised=host.clock_synchronised(),
            **news,  # type: ignore[arg-type]
        )
        self._publish("status", msgspec.json.encode(status))
