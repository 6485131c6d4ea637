"""A main loop's queue of events, in which a flood of messages cannot use up the memory."""

import queue
from typing import Generic, TypeVar

from edge.mqtt.link import LinkEvent, Message

T = TypeVar("T")


class Inbox(Generic[T]):
    """Takes a link's events, and others of type `T`. Only messages are ever dropped."""

    def __init__(self, max_messages: int, max_bytes: int) -> None:
        self._events: queue.SimpleQueue[LinkEvent | T] = queue.SimpleQueue()
        self._max_messages, self._max_bytes = max_messages, max_bytes
        self._queued_bytes = self._taken_bytes = 0  # each has one thread that writes it

    def put(self, event: LinkEvent | T) -> None:
        if isinstance(event, Message):
            waiting_bytes = self._queued_bytes - self._taken_bytes + len(event.payload)
            if self._events.qsize() > self._max_messages or waiting_bytes > self._max_bytes:
                return
            self._queued_bytes += len(event.payload)
        self._events.put(event)

    def get(self, timeout_s: float) -> LinkEvent | T | None:
        try:
            event = self._events.get(timeout=timeout_s)
        except queue.Empty:
            return None
        if isinstance(event, Message):
            self._taken_bytes += len(event.payload)
        return event
