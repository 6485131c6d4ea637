"""The clinic's end of the MQTT topics: listening to nodes, and commanding one."""

import queue
import secrets
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, Self

import msgspec

from edge.errors import InputError, field_error
from edge.mqtt.broker import Broker
from edge.mqtt.link import Connected, Disconnected, Link, LinkEvent, Message
from edge.mqtt.messages import (
    COMMANDS,
    PAYLOADS,
    Command,
    Reply,
    Status,
    topic,
)

ANSWER_S = 10.0
# Long enough for clocks that differ a little, and too short to surprise anyone later.
COMMAND_LIFE = timedelta(minutes=2)


class News(NamedTuple):
    node: str
    leaf: str
    payload: msgspec.Struct | None  # None where it is not what its topic should hold


def new_command(name: str, **fields: Any) -> Command:
    """Checked as the node will check it, so that a mistake is named before anything is sent."""
    fields |= {"id": secrets.token_hex(8), "expires_utc": datetime.now(UTC) + COMMAND_LIFE}
    try:
        return msgspec.convert(fields, COMMANDS[name])
    except msgspec.ValidationError as error:
        raise field_error(error) from None


def check_present(status: Status) -> None:
    if status.state in ("lost", "stopped"):
        raise InputError(f"node {status.node} is {status.state}")


class Client:
    """Hears `leaves` of one node, or of all with `+`. Connects on entering a `with` block."""

    def __init__(
        self, broker: Broker, node: str, leaves: Sequence[str], session: str | None = None
    ) -> None:
        """With a `session`'s name, the broker keeps messages until it is used again."""
        self.node, self._url = node, broker.url
        self._events: queue.SimpleQueue[LinkEvent] = queue.SimpleQueue()
        topics = [topic(node, leaf) for leaf in leaves]
        client_id = broker.private_id(session) if session else secrets.token_hex(8)
        self._link = Link(
            broker, topics, self._events.put, client_id=client_id, lasting=bool(session)
        )
        self._early: list[Message] = []

    def __enter__(self) -> Self:
        self._link.start()
        deadline_s = time.monotonic() + ANSWER_S
        while not isinstance(event := self._next(deadline_s), Connected):
            if isinstance(event, Message):
                self._early.append(event)  # a broker may send what it retains before its answer
            elif event is None or isinstance(event, Disconnected):
                self._link.close()
                reason = event.reason if event else "it does not answer"
                raise InputError(f"no broker at {self._url}: {reason}")
        return self

    def __exit__(self, *_: object) -> None:
        self._link.close()

    def _next(self, deadline_s: float | None) -> LinkEvent | None:
        try:
            wait_s = None if deadline_s is None else max(deadline_s - time.monotonic(), 0)
            return self._events.get(timeout=wait_s)
        except queue.Empty:
            return None

    def send(self, name: str, command: Command) -> None:
        self._link.publish(topic(self.node, f"cmd/{name}"), msgspec.json.encode(command))

    def await_node(self) -> None:
        for _, _, payload in self.news(ANSWER_S):
            if isinstance(payload, Status):
                return check_present(payload)
        raise InputError(f"the broker has not heard of a node named {self.node}")

    def ask(self, name: str, command: Command) -> Reply:
        """Needs the `reply` leaf. Raises unless the node accepts."""
        self.send(name, command)
        for _, _, payload in self.news(ANSWER_S):
            if isinstance(payload, Reply) and payload.id == command.id:
                if not payload.ok:
                    raise InputError(f"node {self.node} refused: {payload.error}")
                return payload
        raise InputError(f"node {self.node} does not answer")

    def news(self, for_s: float | None = None) -> Iterator[News]:
        deadline_s = None if for_s is None else time.monotonic() + for_s
        while (event := self._early.pop(0) if self._early else self._next(deadline_s)) is not None:
            if isinstance(event, Message) and event.payload:
                _, _, node, leaf = event.topic.split("/", 3)
                try:
                    payload = msgspec.json.decode(event.payload, type=PAYLOADS[leaf])
                except (ValueError, RecursionError):
                    payload = None
                yield News(node, leaf, payload)


def ask(broker: Broker, node: str, name: str, **fields: Any) -> Reply:
    """Sends one command, and returns the node's acceptance."""
    command = new_command(name, **fields)
    with Client(broker, node, ["status", "reply"]) as client:
        client.await_node()
        return client.ask(name, command)
