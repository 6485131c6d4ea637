"""The whole loop on one computer: simulate a cohort, train, and assess through a real node."""

import importlib.util
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import msgspec
import yaml

from calibration.simulate import simulate_cohort
from calibration.train import train
from clinic.assess import Assessment
from clinic.client import Client
from edge.errors import InputError
from edge.features.from_files import FileOptions
from edge.mqtt.link import Broker
from edge.mqtt.messages import Result, Status
from edge.protocols import load_protocol

RIG = "emulated-robot"
PEOPLE = {"demo-control": "healthy", "demo-patient": "moderate"}
SPEED = 20
STARTUP_S = 30


@contextmanager
def _process(log: Path, module: str, *arguments: object) -> Iterator[IO[str]]:
    """Runs a module beside this process for the length of the block. Gives its output."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with (
        log.open("a") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        assert process.stdout
        try:
            yield process.stdout
        finally:
            process.terminate()


def _await_ready(broker: Broker, node: str, log: Path) -> None:
    with Client(broker, node, ["status"]) as client:
        for _, _, status in client.news(STARTUP_S):
            if isinstance(status, Status) and status.state == "idle" and not status.problems:
                return
    raise InputError(f"the demo's node did not get ready. Its log:\n{log.read_text()}")


def run_demo(broker: Broker | None, say: Callable[[str], None]) -> Iterator[Result]:
    if broker is None and not importlib.util.find_spec("amqtt"):
        raise ModuleNotFoundError(name="amqtt")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rehabnode-demo-")))
        log = folder / "log"
        if broker is None:
            url = stack.enter_context(_process(log, "rehabnode.embedded_broker")).readline()
            broker = Broker(url.strip(), "3.1.1")
        with Client(broker, "+", ["status"]):
            say(f"Broker: {broker.url}")

        protocol = load_protocol("clock")
        cohort = simulate_cohort(folder / "cohort", protocol, 20, 20, attempts=1)
        summary = train(cohort, folder, FileOptions(protocol, RIG))
        say(f"Trained on 40 simulated people: held-out AUC {summary['nested']['auc']:.2f}")

        people = [word for person in PEOPLE.values() for word in ("--person", person)]
        emulate = ["emulate", "--link", folder / "robot", "--speed", SPEED, *people]
        printed = stack.enter_context(_process(log, "rehabnode", *emulate))
        # A name of its own, so that the demo cannot disturb a real node on a shared broker.
        node = f"demo-{secrets.token_hex(3)}"
        config = {
            "node": node,
            "rig": RIG,
            "state_dir": "state",
            "model": "model.tflite",
            "broker": msgspec.to_builtins(broker, enc_hook=lambda path: str(path.absolute())),
            **yaml.safe_load("".join(iter(printed.readline, "...\n"))),
        }
        (folder / "node.yaml").write_text(yaml.safe_dump(config))
        stack.enter_context(_process(log, "rehabnode", "run", "--config", folder / "node.yaml"))
        _await_ready(broker, node, log)

        for subject, person in PEOPLE.items():
            say(f"Assessing a simulated {person} person, at {SPEED} times real time")
            yield Assessment(
                broker,
                node,
                subject=subject,
                side="right",
                protocol=protocol.name,
                attempts=1,
                assistance_off=True,
            ).run()
