"""Commits what nodes publish to the archive, and only then tells them what it holds."""

import logging
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from clinic.archive import Archive
from clinic.holdings import Holdings
from edge.errors import InputError, field_error
from edge.files.recording import check_recording
from edge.mqtt.broker import Broker
from edge.mqtt.inbox import Inbox
from edge.mqtt.link import Connected, Disconnected, Link, LinkEvent, Message
from edge.mqtt.messages import PAYLOADS, Chunk, Result, Status, topic
from edge.watchdog import Watchdog

log = logging.getLogger("rehabnode")

LEAVES = ("status", "result", "backfill", "recording")
MAX_MESSAGE_BYTES = 2**23
BATCH_MESSAGES = 500
# What does not fit is dropped, and the receipts ask for it again.
MAX_QUEUED_MESSAGES, MAX_QUEUED_BYTES = 50_000, 2**25
MAX_ASSEMBLING_BYTES = 2**29


class Origin(NamedTuple):
    node: str
    store: str


class _Assembler:
    """Joins chunks. A node sends one item at a time, and all of it again if a piece is lost."""

    def __init__(self) -> None:
        self._items: dict[str, tuple[tuple[str, int, int, int], bytearray]] = {}

    def add(self, node: str, chunk: Chunk) -> bytes | None:
        which = chunk.store, chunk.sequence, chunk.number, chunk.size
        if chunk.offset == 0:
            self._items.pop(node, None)
            self._items[node] = which, bytearray()
        held, data = self._items.get(node, (None, bytearray()))
        if held != which or chunk.offset != len(data):
            return None
        data += chunk.data
        if len(data) >= chunk.size:
            return bytes(self._items.pop(node)[1])
        if sum(len(data) for _, data in self._items.values()) > MAX_ASSEMBLING_BYTES:
            self._items.popitem()
        return None


class Recorder:
    def __init__(self, broker: Broker, archive: Archive) -> None:
        self._archive, self._url = archive, broker.url
        self._holdings, self._assembler = Holdings(archive), _Assembler()
        self._events: Inbox[LinkEvent] = Inbox(MAX_QUEUED_MESSAGES, MAX_QUEUED_BYTES)
        self._link = Link(
            broker,
            [topic("+", leaf) for leaf in LEAVES],
            self._events.put,
            client_id=broker.private_id(f"recorder-{archive.id}"),
            lasting=True,
            takes_bytes=MAX_MESSAGE_BYTES,
        )
        self._connected = self._stopping = False
        self._problem: str | None = None

    def stop(self) -> None:
        self._stopping = True

    def run(self) -> None:
        watchdog = Watchdog()
        self._link.start()
        while not self._stopping:
            if not self._link.is_alive():
                raise RuntimeError("the network thread has died")
            watchdog.feed()
            if messages := list(self._batch()):
                self._commit(messages)
        self._link.close()

    def _batch(self) -> Iterator[Message]:
        for taken in range(BATCH_MESSAGES):
            match event := self._events.get(0 if taken else 0.2):
                case None:
                    return
                case Message():
                    yield event
                case Connected():
                    self._connected, self._problem = True, None
                    log.info("recording")
                case Disconnected(reason):
                    self._connected = False
                    self._complain(f"no broker at {self._url}: {reason}")

    def _complain(self, problem: str) -> None:
        if problem != self._problem:
            log.warning("%s", problem)
        self._problem = problem

    def _commit(self, messages: list[Message]) -> None:
        try:
            with self._archive.transaction():
                self._holdings.refresh()
                heard = {self._take(message) for message in messages if message.payload}
                receipts = {origin: self._holdings.receipt(*origin) for origin in heard if origin}
        except sqlite3.Error as error:
            self._holdings.forget()
            self._complain(f"the archive cannot be written, so the nodes keep their data: {error}")
            return
        for origin, receipt in receipts.items() if self._connected else ():
            self._link.publish(topic(origin.node, "receipt"), msgspec.json.encode(receipt), qos=0)

    def _take(self, message: Message) -> Origin | None:
        """Returns whose receipt is due."""
        _, _, node, leaf = message.topic.split("/", 3)
        data = message.payload
        try:
            payload = msgspec.json.decode(data, type=PAYLOADS[leaf])
            if isinstance(payload, Chunk):
                if (whole := self._assembler.add(node, payload)) is None:
                    return None
                data = whole
                if payload.sequence == 0:
                    self._archive.add_model(data)
                    return Origin(node, payload.store)
                if payload.number:
                    check_recording(data)
                    self._holdings.add_recording(payload, data)
                    return Origin(node, payload.store)
                payload = msgspec.json.decode(data, type=Result)
            if isinstance(payload, Status):
                if payload.store is None:
                    return None
                self._archive.note_erasures(node, payload.erasures or 0)
                return Origin(node, payload.store)
            assert isinstance(payload, Result)
            if payload.id != f"{payload.store}-{payload.sequence}":
                raise InputError("its `id` is not its `store` and `sequence`")
            payload.node = node  # the broker vouches for the topic, and for nothing in it
            self._holdings.add_result(payload, data)
            return Origin(node, payload.store)
        except (ValueError, RecursionError) as error:
            if self._archive.set_aside(message.topic, data, str(field_error(error))[:500]):
                log.warning("a malformed `%s` from %r is set aside", leaf, node[:64])
            return None
