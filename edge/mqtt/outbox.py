"""Publishes stored results in order, a few at a time, until the broker has taken each."""

from edge.mqtt.link import Acknowledged, Link
from edge.store import Store

WINDOW = 10


class Outbox:
    def __init__(self, store: Store, link: Link, topic: str) -> None:
        self._store, self._link, self._topic = store, link, topic
        self._in_flight: dict[int, int] = {}  # paho's message id to the result's sequence
        self._newest = 0
        self.problem: str | None = None

    def send(self) -> None:
        """Call only while connected. paho itself resends what was in flight when a link dropped."""
        for sequence, payload in self._store.unsent(self._newest, WINDOW - len(self._in_flight)):
            if sequence not in self._in_flight.values():
                self._in_flight[self._link.publish(self._topic, payload)] = sequence
            self._newest = sequence

    def retry_refused(self) -> None:
        self._newest = 0

    def acknowledged(self, event: Acknowledged) -> bool:
        """Whether the acknowledgement was of a result."""
        sequence = self._in_flight.pop(event.mid, None)
        if sequence is None:
            return False
        self.problem = event.refusal and f"the broker refuses results: {event.refusal}"
        if not event.refusal:
            with self._store.transaction():
                self._store.mark_sent(sequence)
        return True
