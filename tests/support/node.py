"""A real node and emulator in their own processes, commanded with Mosquitto's clients."""

import secrets
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import yaml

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


class RunningNode:
    def __init__(self, folder, broker, sources, rig="robot", **settings):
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
        self.start()
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        assert "Traceback" not in self.log.read_text()

    def start(self, wait=True):
        self.heard.so_far("status")
        with self.log.open("a") as log:
            command = command_line("run", "--config", self.config)
            self.process = subprocess.Popen(command, stderr=log)
        if wait:
            self.status = self.heard.next("status", self._ready)

    @staticmethod
    def _ready(status):
        return status["state"] == "idle" and not any(
            source["problem"] for source in status["sources"].values()
        )

    def kill(self):
        self.process.kill()
        self.process.wait()

    @staticmethod
    def payload(**fields):
        expires = datetime.now(UTC) + timedelta(minutes=1)
        return {"id": secrets.token_hex(4), "expires_utc": expires.isoformat(), **fields}

    def send(self, name, payload, *options):
        self.broker.publish(f"rehabnode/v1/n1/cmd/{name}", payload, *options)
        return self.heard.next("reply")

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
