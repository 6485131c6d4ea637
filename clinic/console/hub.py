"""What the console has heard of each node, and its commands to them. Lives on the event loop."""

import asyncio
import secrets
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any

import msgspec

from clinic.client import ANSWER_S, new_command
from edge.errors import InputError
from edge.mqtt.broker import Broker
from edge.mqtt.link import Connected, Disconnected, Link, LinkEvent, Message
from edge.mqtt.messages import PAYLOADS, Live, Reply, Start, Status, TrialNews, topic

TRAIL_SAMPLES = 400


@dataclass
class Heard:
    status: Status | None = None
    live: Live | None = None
    trail: deque[dict[str, list[float]]] = field(
        default_factory=lambda: deque(maxlen=TRAIL_SAMPLES)
    )
    trial: TrialNews | None = None
    started: Start | None = None  # by this console

    def follow(self, live: Live) -> None:
        if self.live is None or (live.assessment, live.cue) != (
            self.live.assessment,
            self.live.cue,
        ):
            self.trail.clear()
        self.live = live
        if live.signals:
            self.trail.append(live.signals)

    def start_of(self, assessment: str) -> Start | None:
        return self.started if self.started and self.started.assessment == assessment else None


class Hub:
    def __init__(self, broker: Broker) -> None:
        self.nodes: dict[str, Heard] = defaultdict(Heard)
        self.problem: str | None = "it has not answered yet"
        self._replies: dict[str, asyncio.Future[Reply]] = {}
        topics = [topic("+", leaf) for leaf in ("status", "live", "trial", "reply")]
        self._link = Link(broker, topics, self._hand_over, client_id=secrets.token_hex(8))

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._link.start()

    def close(self) -> None:
        self._link.close()

    def statuses(self) -> dict[str, Status]:
        return {name: heard.status for name, heard in sorted(self.nodes.items()) if heard.status}

    def _hand_over(self, event: LinkEvent) -> None:
        self._loop.call_soon_threadsafe(self._take, event)

    def _take(self, event: LinkEvent) -> None:
        match event:
            case Connected():
                self.problem = None
            case Disconnected(reason):
                self.problem = reason
            case Message():
                _, _, node, leaf = event.topic.split("/", 3)
                if leaf == "status" and not event.payload:  # a retired node's has been cleared
                    self.nodes.pop(node, None)
                    return
                try:
                    self._note(
                        self.nodes[node], msgspec.json.decode(event.payload, type=PAYLOADS[leaf])
                    )
                except (ValueError, RecursionError):
                    return

    def _note(self, heard: Heard, payload: msgspec.Struct) -> None:
        match payload:
            case Status():
                heard.status = payload
            case Live():
                heard.follow(payload)
            case TrialNews():
                heard.trial = payload
            case Reply() if (waiting := self._replies.get(payload.id or "")) and not waiting.done():
                waiting.set_result(payload)

    def attend(self, node: str, assessment: str) -> None:
        if not self.problem:
            command = new_command("attend", assessment=assessment)
            self._link.publish(topic(node, "cmd/attend"), msgspec.json.encode(command), qos=0)

    async def ask(self, node: str, name: str, **fields: Any) -> Reply:
        """Raises `InputError` unless the node accepts."""
        if self.problem:  # paho would send it later, when nobody expects it
            raise InputError(f"The broker cannot be reached: {self.problem}")
        command = new_command(name, **fields)
        self._replies[command.id] = self._loop.create_future()
        self._link.publish(topic(node, f"cmd/{name}"), msgspec.json.encode(command), qos=0)
        try:
            reply = await asyncio.wait_for(self._replies[command.id], ANSWER_S)
        except TimeoutError:
            raise InputError(f"{node} does not answer") from None
        finally:
            del self._replies[command.id]
        if not reply.ok:
            raise InputError(f"{node} says: {reply.error}")
        if isinstance(command, Start):
            self.nodes[node].started = command
        return reply
