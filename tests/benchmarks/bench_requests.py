"""Each MQTT command to its reply, against two hops through Mosquitto; and each command that needs a
node or a broker, as a whole process, against `python -c "import numpy"`.

The node is installed, and reads an emulated platform and robot. Its store holds 500 results, and
with `.x10` ten times as many.
"""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from clinic.client import Client, new_command
from edge.mqtt.broker import Broker
from tests.benchmarks.timing import compile_packages, side_by_side, timed
from tests.support.broker import Mosquitto
from tests.support.browser import console
from tests.support.cli import cli
from tests.support.delivery import RunningRecorder, fill_store
from tests.support.node import emulator
from tests.support.updates import InstalledNode, Publisher

ROUNDS = 7


def _hop_s(broker):
    with Client(Broker(broker.url), "echo", ["cmd/home"]) as client:

        def hop():
            client.send("home", new_command("home"))
            client._next(None)

        return side_by_side(hop, rounds=41)[0]


def _replies_s(broker, node):
    times_s = defaultdict(list)
    with Client(Broker(broker.url), "n1", ["reply"]) as client:

        def ask(name, **fields):
            time.sleep(0.05)
            command = new_command(name, **fields)
            times_s[name].append(timed(client.ask, name, command))
            return command

        for number in range(ROUNDS):
            which = {"assessment": f"a{number}"}
            ask("start", subject="s", side="left", protocol="adl", **which)
            for name in ("attend", "skip", "unable", "repeat", "pause"):
                ask(name, **which)
            ask("resume", subject="s", **which)
            for name in ("stop", "resend"):
                ask(name, **which)
            time.sleep(1.5)  # a reading is of the last second
            for name in ("doctor", "read", "tare", "home"):
                ask(name)
            node.outcome(ask("update").id)
    return {name: float(np.median(each)) for name, each in times_s.items()}


def _processes_s(folder, broker, node):
    there = "--broker", broker.url, "--node", "n1"
    time.sleep(1.5)
    for words in (["doctor"], ["calibrate", "tare"], ["calibrate", "home"], ["update"]):
        yield ".".join(words), timed(cli, *words, *there)
    started_s = time.perf_counter()
    with RunningRecorder(folder, broker.url) as recorder:
        yield "record.ready", time.perf_counter() - started_s
        yield "record.caught_up", timed(recorder.await_all_of, node.state_dir)
    started_s = time.perf_counter()
    with console(broker, recorder.path):
        yield "console.ready", time.perf_counter() - started_s


def _times_s(folder, results):
    fill_store(folder / "state", results, trials=1)
    (publisher := Publisher(folder)).software("1")
    started_s = time.perf_counter()
    with emulator(folder / "p", "--rig", "platform", speed=1) as platform:
        yield "emulate.ready", time.perf_counter() - started_s
        with (
            Mosquitto(folder) as broker,
            emulator(folder / "r", "--device", "ls7366r", speed=1) as robot,
        ):
            sources = platform.sources + robot.sources
            node = InstalledNode(folder, broker, sources, publisher, "both")
            node._ready = lambda status: all(s["samples"] for s in status["sources"].values())
            started_s = time.perf_counter()
            with node:
                yield "run.ready", time.perf_counter() - started_s
                node.heard.next("status", lambda status: not status["backlog"])
                yield from ((f"cmd.{name}", s) for name, s in _replies_s(broker, node).items())
                yield "hop", _hop_s(broker)
                yield from _processes_s(folder, broker, node)


def run():
    compile_packages()
    (numpy_s,) = side_by_side(partial(subprocess.run, [sys.executable, "-c", "import numpy"]))
    for results, size in ((500, ""), (5000, ".x10")):
        with tempfile.TemporaryDirectory() as name:
            times_s = dict(_times_s(Path(name), results))
        hop_s = times_s.pop("hop")
        for case, took_s in times_s.items():
            yield case + size, (took_s, 2 * hop_s if case.startswith("cmd.") else numpy_s)
