"""A broker, and for each rig a trained model, an emulator and a real node."""

import importlib.util
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from pathlib import Path
from typing import IO

import msgspec
import yaml

from calibration.simulation.cohorts import simulate_cohort
from clinic.assess import Assessment
from clinic.client import Client
from edge.errors import InputError
from edge.mqtt.broker import Broker
from edge.mqtt.messages import Result, Status
from edge.protocols import load_protocol
from rehabnode.training import train

PEOPLE = {"demo-control": "healthy", "demo-patient": "moderate"}
# For each emulated rig: its protocol, and how many times faster than real time it runs.
RIGS = {"robot": ("clock", 20), "platform": ("adl", 10)}
COHORT_SIZE = 20
STARTUP_S = 30


class Demo(ExitStack):
    """Its processes and files last as long as its `with` block."""

    def __init__(self, broker: Broker | None, say: Callable[[str], None]) -> None:
        super().__init__()
        if broker is None and not importlib.util.find_spec("amqtt"):
            raise ModuleNotFoundError(name="amqtt")
        self._given, self.say = broker, say

    def start(self) -> None:
        self.folder = Path(
            self.enter_context(tempfile.TemporaryDirectory(prefix="rehabnode-demo-"))
        )
        self.broker = self._given or Broker(
            self.enter_context(self.process("rehabnode.demo.broker")).readline().strip(), "3.1.1"
        )
        self.broker_file = self.folder / "broker.yaml"
        self._settings = msgspec.to_builtins(
            self.broker, enc_hook=lambda path: str(path.absolute())
        )
        self.broker_file.write_text(yaml.safe_dump(self._settings))
        with Client(self.broker, "+", ["status"]):
            self.say(f"Broker: {self.broker.url}")

    @contextmanager
    def process(self, module: str, *arguments: object) -> Iterator[IO[str]]:
        """Runs a module beside this process for the length of the block. Gives its output."""
        command = [sys.executable, "-m", module, *map(str, arguments)]
        with (
            (self.folder / "log").open("a") as errors,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
        ):
            assert process.stdout
            try:
                yield process.stdout
            finally:
                process.terminate()

    def train(self, rig: str, size: int, days: Sequence[float] = (0,)) -> Path:
        folder, protocol = self.folder / rig, RIGS[rig][0]
        cohort = simulate_cohort(folder, load_protocol(protocol), size, size, attempts=1, days=days)
        summary, model, _ = train(cohort, protocol=protocol, rig=f"emulated-{rig}")
        assert model
        (folder / "model.tflite").write_bytes(model.data)
        self.say(
            f"== The {rig}: trained on {2 * size} simulated people, "
            f"with a nested AUC of {summary.nested.auc:.2f}"
        )
        return folder / "model.tflite"

    @contextmanager
    def node(self, rig: str, speed: float, people: Sequence[str]) -> Iterator[str]:
        """Gives its name, once it is ready."""
        folder = self.folder / rig
        seated = [word for person in people for word in ("--person", person)]
        emulate = ["emulate", "--rig", rig, "--link", folder / "port", "--speed", speed, *seated]
        with self.process("rehabnode", *emulate) as printed:
            # A name of its own, so that the demo cannot disturb a real node on a shared broker.
            node = f"demo-{rig}-{secrets.token_hex(3)}"
            config = {
                "node": node,
                "rig": f"emulated-{rig}",
                "state_dir": "state",
                "model": "model.tflite",
                "broker": self._settings,
                **yaml.safe_load("".join(takewhile("...\n".__ne__, printed))),
            }
            (folder / "node.yaml").write_text(yaml.safe_dump(config))
            with self.process("rehabnode", "run", "--config", folder / "node.yaml"):
                self._await_ready(node)
                yield node

    def _await_ready(self, node: str) -> None:
        with Client(self.broker, node, ["status"]) as client:
            for _, _, status in client.news(STARTUP_S):
                sources = status.sources if isinstance(status, Status) else None
                if sources and not any(source.problem for source in sources.values()):
                    return
        log = (self.folder / "log").read_text()
        raise InputError(f"the demo's node did not get ready. Its log:\n{log}")


def run_demo(broker: Broker | None, say: Callable[[str], None]) -> Iterator[Result]:
    with Demo(broker, say) as demo:
        demo.start()
        for rig, (protocol, speed) in RIGS.items():
            demo.train(rig, COHORT_SIZE)
            with demo.node(rig, speed, [*PEOPLE.values()]) as node:
                for subject, person in PEOPLE.items():
                    say(f"Assessing a simulated {person} person, at {speed} times real time")
                    start = {
                        "subject": subject,
                        "side": "right",
                        "protocol": protocol,
                        "attempts": 1,
                    }
                    yield Assessment(demo.broker, node, assistance_off=True, **start).run()
