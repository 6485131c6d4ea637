"""The whole loop on one computer: simulate a cohort, train, and assess through a real node."""

import importlib.util
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from pathlib import Path
from typing import IO

import msgspec
import yaml

from calibration.simulate import simulate_cohort
from clinic.assess import Assessment
from clinic.client import Client
from edge.errors import InputError
from edge.mqtt.link import Broker
from edge.mqtt.messages import Result, Status
from edge.protocols import load_protocol
from rehabnode.training import train

PEOPLE = {"demo-control": "healthy", "demo-patient": "moderate"}
# For each emulated rig: its protocol, and how many times faster than real time it runs.
RIGS = {"robot": ("clock", 20), "platform": ("adl", 10)}
COHORT_SIZE = 20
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


def _assess_on(
    rig: str, broker: Broker, folder: Path, say: Callable[[str], None]
) -> Iterator[Result]:
    (protocol, speed), log = RIGS[rig], folder / "log"
    cohort = simulate_cohort(folder, load_protocol(protocol), COHORT_SIZE, COHORT_SIZE, attempts=1)
    summary = train(cohort, folder, protocol=protocol, rig=f"emulated-{rig}").summary
    say(
        f"== The {rig}: trained on {2 * COHORT_SIZE} simulated people, "
        f"with a nested AUC of {summary.nested.auc:.2f}"
    )
    people = [word for person in PEOPLE.values() for word in ("--person", person)]
    emulate = ["emulate", "--rig", rig, "--link", folder / "port", "--speed", speed, *people]
    with _process(log, "rehabnode", *emulate) as printed:
        # A name of its own, so that the demo cannot disturb a real node on a shared broker.
        node = f"demo-{rig}-{secrets.token_hex(3)}"
        config = {
            "node": node,
            "rig": f"emulated-{rig}",
            "state_dir": "state",
            "model": "model.tflite",
            "broker": msgspec.to_builtins(broker, enc_hook=lambda path: str(path.absolute())),
            **yaml.safe_load("".join(takewhile("...\n".__ne__, printed))),
        }
        (folder / "node.yaml").write_text(yaml.safe_dump(config))
        with _process(log, "rehabnode", "run", "--config", folder / "node.yaml"):
            _await_ready(broker, node, log)
            for subject, person in PEOPLE.items():
                say(f"Assessing a simulated {person} person, at {speed} times real time")
                start = {"subject": subject, "side": "right", "protocol": protocol, "attempts": 1}
                yield Assessment(broker, node, assistance_off=True, **start).run()


def run_demo(broker: Broker | None, say: Callable[[str], None]) -> Iterator[Result]:
    if broker is None and not importlib.util.find_spec("amqtt"):
        raise ModuleNotFoundError(name="amqtt")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rehabnode-demo-")))
        if broker is None:
            printed = stack.enter_context(_process(folder / "log", "rehabnode.embedded_broker"))
            broker = Broker(printed.readline().strip(), "3.1.1")
        with Client(broker, "+", ["status"]):
            say(f"Broker: {broker.url}")
        for rig in RIGS:
            yield from _assess_on(rig, broker, folder / rig, say)
