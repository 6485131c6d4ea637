"""Shows a node's cues to a simulated person whose devices have no display, as a console would."""

import queue
import secrets
from collections.abc import Sequence

import msgspec

from edge.emulator import wire
from edge.emulator.devices.device import Subject
from edge.mqtt.broker import Broker
from edge.mqtt.link import Link, LinkEvent, Message
from edge.mqtt.messages import Live, topic


class Display:
    def __init__(self, broker: Broker, node: str, subjects: Sequence[Subject]) -> None:
        self._subjects = subjects
        self._events: queue.SimpleQueue[LinkEvent] = queue.SimpleQueue()
        self._link = Link(
            broker, [topic(node, "live")], self._events.put, client_id=secrets.token_hex(8)
        )
        self._shown: wire.Prompt | None = None
        self._link.start()

    def close(self) -> None:
        self._link.close()

    def update(self) -> None:
        while not self._events.empty():
            if isinstance(event := self._events.get(), Message):
                live = msgspec.json.decode(event.payload, type=Live)
                phase = ("idle", "ready", "go").index(live.phase)
                whose, left = hash(live.assessment), live.side == "left"
                prompt = wire.Prompt(live.cue, whose, phase, live.task_index, left, live.place_m)
                for subject in self._subjects if prompt != self._shown else ():
                    subject.prompt(prompt)
                self._shown = prompt
