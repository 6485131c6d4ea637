"""Publishes each stored result once, in order and a few at a time, until the broker takes it."""

from edge.mqtt.link import Acknowledged, Link
from edge.store import Store

WINDOW = 20


class Outbox:
    def __init__(self, store: Store, link: Link, topic: str) -> None:
        self._store, self._link, self._topic = store, link, topic
        self._in_flight: dict[int, int] = {}  # paho's message id to the result's sequence
        self._taken: list[int] = []
        self._newest = 0
        self.problem: str | None = None

    def send(self) -> None:
        """Call only while connected. paho itself resends what was in flight when a link dropped."""
        for sequence, payload in self._store.unsent(self._newest, WINDOW - len(self._in_flight)):
            self._newest = sequence
            if sequence in self._in_flight.values() or sequence in self._taken:
                continue
            if (mid := self._link.publish(self._topic, payload)) is not None:
                self._in_flight[mid] = sequence
            else:
                self._taken.append(sequence)
                self.problem = (
                    f"a result of {len(payload)} bytes is over the broker's limit of "
                    f"{self._link.max_bytes}, so only the recorder gets it, in pieces"
                )

    def retry_refused(self) -> None:
        self._newest = 0

    def forget(self) -> None:
        """The store has been replaced, so the numbers mean other results."""
        self._in_flight, self._taken, self._newest = {}, [], 0

    def acknowledged(self, event: Acknowledged) -> bool:
        """Whether the acknowledgement was of a result."""
        sequence = self._in_flight.pop(event.mid, None)
        if sequence is None:
            return False
        self.problem = event.refusal and f"the broker refuses results: {event.refusal}"
        if not event.refusal:
            self._taken.append(sequence)
        return True

    def note_taken(self) -> bool:
        """Many to a commit. If a crash comes first, they are only published twice."""
        if not self._taken:
            return False
        with self._store.transaction():
            self._store.mark_sent(self._taken)
        self._taken.clear()
        return True
