"""`doctor` with no node running: it opens the devices itself, and listens for a few seconds."""

import queue
import secrets
import time
from contextlib import suppress
from pathlib import Path

from edge.acquisition.sensing import Sensing
from edge.acquisition.thread import Arrival
from edge.doctor.checks import examine, faulty
from edge.errors import InputError, naming
from edge.mqtt.link import Connected, Disconnected, Link, LinkEvent
from edge.mqtt.messages import Finding, topic
from edge.store import is_in_use
from edge.update.installed import load_running_config

LISTEN_S = 4.0


def examine_alone(path: Path) -> list[Finding]:
    events: queue.SimpleQueue[LinkEvent | Arrival] = queue.SimpleQueue()
    try:
        config = load_running_config(path)
        with naming(path):
            config.load_protocols()
            model = config.load_model()
            sensing = Sensing(config, events.put)
            topics, client_id = [topic(config.node, "cmd/+")], f"doctor-{secrets.token_hex(4)}"
            link = Link(config.broker, topics, events.put, client_id=client_id)
    except InputError as error:
        return [faulty("configuration", f"configuration: {error}")]
    if is_in_use(config.state_dir):
        return [faulty("configuration", "running: the node is running, and holds its devices")]
    broker_problem: str | None = "it does not answer"
    sensing.acquisition.start()
    link.start()
    until_s = time.monotonic() + LISTEN_S
    try:
        while time.monotonic() < until_s:
            with suppress(queue.Empty):
                match event := events.get(timeout=0.1):
                    case Arrival():
                        sensing.accept(event)
                    case Connected():
                        broker_problem = None
                    case Disconnected(reason):
                        broker_problem = reason
        return examine(config, sensing, model, broker_problem)
    finally:
        sensing.acquisition.stop()
        link.close()
