"""From a last trial's features to a subscriber's receipt of the result, through Mosquitto.

The floor commits the same bytes durably, and publishes the result once. The node replays simulated
people's files. `.from_last_sample` is instead on an emulated rig in real time, against 100 ms.
"""

import queue
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path
from unittest.mock import patch

import msgspec
import numpy as np

from edge.assessment.cutting import MARGIN_S
from edge.config import load_config
from edge.files.recording import decode_recording
from edge.mqtt.broker import Broker
from edge.mqtt.link import Link
from edge.node.loop import Node
from edge.node.results import Scorer
from tests.support.broker import Mosquitto
from tests.support.cli import cli
from tests.support.listening import write_config
from tests.support.node import RunningNode, emulator

ROUNDS = 41
_SUBSCRIBER = """
import sys, time, paho.mqtt.client as paho
client = paho.Client(paho.CallbackAPIVersion.VERSION2)
client.on_subscribe = client.on_message = lambda *_: print(time.monotonic(), flush=True)
client.connect("127.0.0.1", int(sys.argv[1]))
client.subscribe("rehabnode/v1/+/result", 1)
client.loop_forever()
"""


class Bench:
    def __init__(self, folder, broker, heard):
        self.folder, self.broker, self._heard = folder, broker, heard
        self.link = Link(Broker(broker.url), ["none"], queue.SimpleQueue().put, client_id="floor")
        self.link.start()
        self.floor_db = sqlite3.connect(folder / "floor.sqlite")
        self.floor_db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (a, b, c)"
        )
        self.received_s()

    def received_s(self):
        return float(self._heard.readline())

    @contextmanager
    def node(self, sources, **settings):
        where = {"state_dir": tempfile.mkdtemp(dir=self.folder), "broker": {"url": self.broker.url}}
        config, nodes = load_config(write_config(self.folder, sources, **where, **settings)), []
        thread = threading.Thread(target=lambda: nodes.append(Node(config)) or nodes[0].run())
        thread.start()
        time.sleep(3)
        try:
            with closing(sqlite3.connect(config.state_dir / "node.sqlite")) as self.store:
                yield
        finally:
            nodes[0].stop()
            thread.join()

    def assess(self, protocol, **fields):
        """When its result arrived; and its last trial's message, recording and result."""
        start = {"subject": "P001", "side": "right", "protocol": protocol, "assistance_off": True}
        start = RunningNode.payload(assessment=f"a{time.monotonic_ns()}", **start | fields)
        self.link.publish("rehabnode/v1/n1/cmd/start", msgspec.json.encode(start))
        received_s = self.received_s()
        query = """SELECT measured, recording, payload FROM trials JOIN results USING (assessment)
                   ORDER BY sequence DESC, number DESC LIMIT 1"""
        return received_s, self.store.execute(query).fetchone()

    def floor_s(self, row):
        started_s = time.monotonic()
        with self.floor_db:
            self.floor_db.execute("INSERT INTO t VALUES (?, ?, ?)", row)
        self.link.publish("rehabnode/v1/floor/result", row[2])
        return self.received_s() - started_s


def _from_features(bench, protocol):
    folder = bench.folder / protocol
    size = "--controls", 14, "--patients", 14
    cli("simulate", "--protocol", protocol, *size, "--out", folder)
    cli("train", folder / "cohort.csv", "--protocol", protocol, "--out", folder)
    sources = [{"type": "replay", "cohort": str(folder / "cohort.csv")}]
    side = (
        "left"
        if ",left," in next(r for r in (folder / "cohort.csv").open() if "P001" in r)
        else "right"
    )
    ready_s, measure, times_s = [], Scorer.measure, []

    def timed(*arguments):
        trial = measure(*arguments)
        ready_s.append(time.monotonic())
        return trial

    with (
        patch.object(Scorer, "measure", timed),
        bench.node(sources, rig="files", model=str(folder / "model.tflite")),
    ):
        for _ in range(ROUNDS):
            received_s, row = bench.assess(protocol, side=side)
            assert b'"withheld":null' in row[2]
            time.sleep(0.15)  # until the node has noted the broker's acknowledgement
            bench.floor_s(row)  # as warm as the node, which has just stored a trial
            times_s.append((received_s - ready_s[-1], bench.floor_s(row)))
    return np.median(times_s, axis=0).tolist()


def _from_last_sample(bench, rig, protocol, after_the_cut_s):
    """A reach is known to be over only `MARGIN_S` after its recording ends; that is not counted."""
    own = bench.folder / "one.yaml"
    own.write_text("{name: one, feature_set: isometric, attempts: 1, tasks: [name: glass]}")
    with (
        emulator(bench.folder / "port", "--rig", rig, "--rate-hz", 1000, speed=1) as devices,
        bench.node(devices.sources, protocols=[str(own)]),
    ):
        took_s = []
        for _ in range(7):
            received_s, row = bench.assess(protocol, attempts=1)
            last_s = decode_recording(row[1]).take.streams[0].samples.time_s[-1]
            took_s.append(received_s - last_s - after_the_cut_s)
    return max(took_s), 0.1


def run():
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as name, Mosquitto(Path(name)) as broker:
        command = [sys.executable, "-c", _SUBSCRIBER, str(broker.port)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as subscriber:
            try:
                bench = Bench(Path(name), broker, subscriber.stdout)
                times = {protocol: _from_features(bench, protocol) for protocol in ("clock", "adl")}
                yield "", max(times.values(), key=lambda pair: pair[0] / pair[1])
                yield from times.items()
                yield "from_last_sample.robot", _from_last_sample(bench, "robot", "free", MARGIN_S)
                yield "from_last_sample.platform", _from_last_sample(bench, "platform", "one", 0)
            finally:
                subscriber.kill()
