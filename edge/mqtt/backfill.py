"""Sends the clinic's recorder whatever its receipt says that it lacks.

A round is a bounded batch. The next starts when a receipt shows that all of it has arrived, or has
had time to. Each round goes on from where the last one ended, so an item that the recorder never
takes cannot block those behind it. With no recorder there are no receipts, and nothing is sent.
"""

from collections.abc import Iterator
from functools import partial
from itertools import starmap

import msgspec

from edge.mqtt import ranges
from edge.mqtt.link import Acknowledged, Link
from edge.mqtt.messages import Chunk, Receipt, topic
from edge.scoring.model import Model
from edge.store import Store

ROUND_ITEMS = 100
ROUND_BYTES = 2**20
CHUNK_BYTES = 48 * 2**10
RETRY_S = 3.0
_ENVELOPE_BYTES = 400

Item = tuple[int, int]  # a result's sequence, and a trial's number or 0 for the result itself
_MODEL = (0, 1)  # the clinic needs it to score again, and for its bands


def _has(receipt: Receipt, item: Item) -> bool:
    sequence, number = item
    if number == 0:
        return ranges.holds(receipt.results, sequence)
    return ranges.holds(receipt.whole, sequence) or number in receipt.partial.get(sequence, ())


class Backfill:
    def __init__(self, store: Store, link: Link, node: str, model: Model | None) -> None:
        self._model = model
        self._store, self._link, self._topic = store, link, partial(topic, node)
        self._round: list[Item] = []
        self._unacknowledged: set[int] = set()
        self._retry_at_s = 0.0
        self._counted_for: object = None
        self._count = 0
        self.receipt: Receipt | None = None
        self.problem: str | None = None

    def unarchived(self) -> int | None:
        """Results that the recorder does not hold whole, once there has been a receipt."""
        if self.receipt is None or self.receipt.store != self._store.id:
            return None
        store = self._store
        # Counting reads every such result, and `status` asks ten times a second.
        if self._counted_for != (which := (self.receipt.whole, store.last_sent())):
            lacking = ranges.gaps(self.receipt.whole, 1, store.last_sent())
            self._counted_for, self._count = which, sum(starmap(store.count_between, lacking))
        return self._count + store.backlog()

    def _has(self, receipt: Receipt, item: Item) -> bool:
        if item == _MODEL:
            return self._model is None or self._model.id in receipt.models
        return _has(receipt, item)

    def acknowledged(self, event: Acknowledged, monotonic_s: float) -> None:
        if event.mid in self._unacknowledged:
            self._unacknowledged.remove(event.mid)
            self._retry_at_s = monotonic_s + RETRY_S
            self.problem = event.refusal and f"the broker refuses recordings: {event.refusal}"

    def answer(self, receipt: Receipt, monotonic_s: float) -> None:
        self.receipt = receipt
        # A card that was restored from an old image would give new results old numbers.
        if receipt.results and (newest := receipt.results[-1][1]) >= self._store.next_sequence():
            self._store.count_on_from(newest)
        arrived = all(self._has(receipt, item) for item in self._round)
        if not arrived and (self._unacknowledged or monotonic_s < self._retry_at_s):
            return
        after, self._round, size = self._round[-1] if self._round else (0, 0), [], 0
        for item in self._lacking(receipt, after):
            if item in self._round or len(self._round) == ROUND_ITEMS or size >= ROUND_BYTES:
                break
            self._round.append(item)
            size += self._send(item)

    def _lacking(self, receipt: Receipt, after: Item) -> Iterator[Item]:
        """Results, then recordings, from `after` on and round to it again."""
        last = self._store.last_sent()  # the others are the outbox's, and may be very many

        def results(first: int) -> Iterator[Item]:
            for low, high in ranges.gaps(receipt.results, first, last):
                yield from ((sequence, 0) for sequence in self._store.results_between(low, high))

        def recordings(past: Item) -> Iterator[Item]:
            for low, high in ranges.gaps(receipt.whole, max(past[0], 1), last):
                for item in self._store.trials_between(low, high):
                    if item > past and _has(receipt, (item[0], 0)) and not _has(receipt, item):
                        yield item

        if after == (0, 0) and not self._has(receipt, _MODEL):
            yield _MODEL
        if after[1] == 0 or after == _MODEL:
            yield from results(after[0] + 1)
        yield from recordings(after if after[1] else (0, 0))
        if after != (0, 0):
            yield from self._lacking(receipt, (0, 0))

    def _send(self, item: Item) -> int:
        sequence, number = item
        if item == _MODEL and self._model:
            data = self._model.data
        else:
            data = self._store.recording_of(*item) if number else self._store.result_at(sequence)
        if number or not self._publish("backfill", data):
            step = min(CHUNK_BYTES, max((self._link.max_bytes - _ENVELOPE_BYTES) * 3 // 4, 64))
            for at in range(0, len(data), step):
                chunk = Chunk(self._store.id, sequence, number, len(data), at, data[at : at + step])
                self._publish("recording", msgspec.json.encode(chunk))
        return len(data)

    def _publish(self, leaf: str, payload: bytes) -> bool:
        mid = self._link.publish(self._topic(leaf), payload)
        if mid is not None:
            self._unacknowledged.add(mid)
        return mid is not None
