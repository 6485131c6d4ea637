"""Answers commands. Each runs at most once, and no flood of them can crowd an assessment out."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import msgspec

from edge.acquisition.sensing import Sensing
from edge.errors import InputError
from edge.mqtt.link import Message
from edge.mqtt.messages import (
    AssessmentCommand,
    Command,
    Finding,
    Reply,
    SensorCommand,
    Start,
    Update,
)
from edge.node.assessor import Assessor, Plan
from edge.node.commands import command_id, parse_command
from edge.store import Store
from edge.update.trial import Updates

# Of the commands that cost a commit or a check. Those for the running assessment always pass.
COMMANDS_PER_S, BURST = 20, 100


class Desk:
    def __init__(
        self,
        store: Store,
        assessor: Assessor,
        sensing: Sensing,
        examine: Callable[[], list[Finding]],
        publish: Callable[[str, bytes], None],
        updates: Updates | None,
    ) -> None:
        self._store, self._assessor, self._sensing = store, assessor, sensing
        self._examine, self._publish, self._updates = examine, publish, updates
        self._allowance, self._allowed_s = float(BURST), time.monotonic()

    def answer(self, message: Message) -> None:
        if message.retained and not message.payload:
            return  # someone is clearing a retained command
        name = message.topic.rpartition("/")[2]
        try:
            command = parse_command(name, message, datetime.now(UTC))
            reply, plan = self._store.reply_to(command.id), None
            if reply is None:
                self._ration(command)
                accepted = Reply(command.id, ok=True)
                plan = self._plan(name, command, accepted)
                reply = msgspec.json.encode(accepted)
            if plan:
                with self._store.transaction():
                    self._store.put_command(command.id, reply)
                    plan.write()
        except (InputError, sqlite3.Error) as error:
            refusal = Reply(command_id(message), ok=False, error=str(error)[:500])
            self._publish("reply", msgspec.json.encode(refusal))
            if isinstance(error, sqlite3.Error):
                raise
            return
        self._publish("reply", reply)
        if plan:
            plan.act()

    def _ration(self, command: Command) -> None:
        session, now_s = self._assessor.session, time.monotonic()
        if (
            session
            and type(command) is not Start
            and getattr(command, "assessment", 0) == session.id
        ):
            return
        self._allowance = min(self._allowance + COMMANDS_PER_S * (now_s - self._allowed_s), BURST)
        self._allowed_s = now_s
        if self._allowance < 1:
            raise InputError(f"too many commands; the node takes {COMMANDS_PER_S} a second")
        self._allowance -= 1

    @contextmanager
    def _claimed(self, command: Command) -> Iterator[None]:
        """Around an act that is no part of the commit. A tare that ran again after a crash could
        meet a loaded sensor."""
        unsure = Reply(command.id, False, "the node stopped while it ran this; send a new `id`")
        with self._store.transaction():
            self._store.put_command(command.id, msgspec.json.encode(unsure))
        try:
            yield
        except InputError:
            with self._store.transaction():
                self._store.drop_command(command.id)
            raise

    def _plan(self, name: str, command: Command, reply: Reply) -> Plan | None:
        """None for a command that changes nothing, and so works with a failing store too."""
        match name, command:
            case _, Update():
                if self._updates is None:
                    raise InputError("this node was not installed by systemd/install.sh")
                with self._claimed(command):
                    self._updates.request(command)
                return Plan()
            case _, Start():
                if self._updates:
                    self._updates.refuse_start()
                return self._assessor.start(command)
            case "resend", AssessmentCommand():
                if (result := self._store.result_of(command.assessment)) is None:
                    raise InputError("this `assessment` has no result on the node")
                return Plan(lambda: self._publish("result", result))
            case _, AssessmentCommand():
                return self._assessor.control(name, command)
            case "doctor", _:
                reply.findings = self._examine()
                return None
            case "read", SensorCommand():
                reply.readings = self._sensing.read(command.sensor)
                return None
        session = self._assessor.session
        # An arm that lost its count can only go on once it is homed.
        if session and not (name == "home" and any(feed.problem for feed in session.feeds)):
            raise InputError(f"the node is busy with assessment {session.id}")
        with self._claimed(command):
            if isinstance(command, SensorCommand):
                reply.readings = self._sensing.tare(command.sensor)
            else:
                reply.readings = self._sensing.home()
        return Plan()
