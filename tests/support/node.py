"""A real node and emulator in their own processes, commanded with Mosquitto's clients."""

import os
import resource
import secrets
import sqlite3
import subprocess
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import yaml

from edge.emulator import platform
from edge.emulator.devices import DEVICES
from edge.emulator.devices.device import run_devices
from edge.emulator.people import Person
from tests.support.cli import command_line


@contextmanager
def emulator(link, *arguments, speed=20):
    """Gives the process, with its entries for node.yaml as `sources`."""
    command = command_line("emulate", "--link", link, "--speed", speed, *arguments)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = []
            while (line := process.stdout.readline()) not in ("...\n", ""):
                lines.append(line)
            process.sources = yaml.safe_load("".join(lines))["sources"]
            yield process
        finally:
            process.terminate()


class Weight(platform.Part):
    """A steady load on the thumb's sensor. No two axes are alike, so a swap or a flip shows."""

    load = np.array([11.0, -23.0, 37.0, -0.13, 0.29, -0.41])

    def __init__(self):
        super().__init__(platform.PersonAtPlatform([Person(0, 0)]), [0])
        self._rng = np.random.default_rng(0)

    def loads(self, time_s):
        return self.load + Weight.load * self._rng.normal(0, 1e-3, (len(time_s), 6))


@contextmanager
def running(name, subject, link, speed=1, **settings):
    """A device on a thread of this process, so that a test can reach into it."""
    going = [True]
    with closing(DEVICES[name](subject, link)) as device:
        vars(device).update(settings)
        device.set_plugged(True)
        thread = threading.Thread(target=run_devices, args=[[device], speed, lambda: going])
        thread.start()
        try:
            yield device, [{"name": "s"} | device.config()]
        finally:
            going.clear()
            thread.join()


def resident_mb(process):
    """The most that it has had."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


@contextmanager
def full_disk(process):
    """Its writes fail past a file's first 64 kB. Unlike a real full disk, this needs no rights."""
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (2**16, resource.RLIM_INFINITY))
    try:
        yield
    finally:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


class RunningNode:
    command_line = staticmethod(command_line)

    def __init__(self, folder, broker, sources, rig="robot", wait=True, **settings):
        self._wait, self.environment = wait, {}
        self.broker, self.state_dir = broker, folder / "state"
        self.config, self.log = folder / "node.yaml", folder / "node.log"
        config = {
            "node": "n1",
            "rig": rig,
            "state_dir": "state",
            "broker": {"url": broker.url},
            "sources": sources,
        }
        self.config.write_text(yaml.safe_dump(config | settings))
        self.heard = broker.subscribe("rehabnode/v1/n1/#")

    def __enter__(self):
        self.start(self._wait)
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        assert "Traceback" not in self.log.read_text()

    def spawn(self):
        with self.log.open("a") as log:
            command = self.command_line("run", "--config", self.config)
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | self.environment)

    def start(self, wait=True):
        self.heard.so_far("status")
        self.spawn()
        if wait:
            self.status = self.heard.next("status", self._ready)

    @staticmethod
    def _ready(status):
        return status["state"] == "idle" and not any(
            source["problem"] for source in status["sources"].values()
        )

    def stored(self, query):
        with closing(sqlite3.connect(self.state_dir / "node.sqlite")) as db:
            return [row[0] for row in db.execute(query)]

    def resident_mb(self):
        return resident_mb(self.process)

    def cpu_s(self):
        """Of each thread, in the order of their starts."""
        tasks = sorted(Path(f"/proc/{self.process.pid}/task").iterdir(), key=lambda p: int(p.name))
        return np.array([int((task / "schedstat").read_text().split()[0]) for task in tasks]) / 1e9

    def kill(self):
        self.process.kill()
        self.process.wait()

    @staticmethod
    def payload(**fields):
        expires = datetime.now(UTC) + timedelta(minutes=1)
        return {"id": secrets.token_hex(4), "expires_utc": expires.isoformat(), **fields}

    def send(self, name, payload, *options):
        self.broker.publish(f"rehabnode/v1/n1/cmd/{name}", payload, *options)
        own = payload["id"] if isinstance(payload, dict) else None
        return self.heard.next("reply", lambda reply: reply["id"] == own)

    def command(self, name, **fields):
        return self.send(name, self.payload(**fields))

    def begin(self, **fields):
        """Starts an assessment, and returns its id."""
        defaults = {"subject": "s1", "side": "right", "protocol": "clock", "assistance_off": True}
        fields = {"assessment": secrets.token_hex(4), **defaults, **fields}
        reply = self.command("start", **fields)
        assert reply["ok"], reply
        return fields["assessment"]

    def result(self, assessment, timeout_s=90):
        return self.heard.next("result", lambda r: r["assessment"] == assessment, timeout_s)

    def assess(self, **fields):
        return self.result(self.begin(**fields))
