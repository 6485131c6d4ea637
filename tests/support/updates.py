"""A signed repository, and a node that is installed from it and kept running as systemd would."""

import functools
import os
import subprocess
import sys
import sysconfig
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from zipfile import ZipFile

from calibration.release.build import pack
from calibration.release.contents import describe
from calibration.release.keys import Keys
from calibration.release.repository import Repository
from edge.update.bundle import this_platform
from edge.update.state import Folder
from tests.support.node import RunningNode

ROOT = Path(__file__).parents[2]
# For a text in a source file: what replaces it in a bad release.
DEFECTS = {
    "crash": (
        "edge/node/loop.py",
        "        heartbeat = now_s",
        "        1 / 0\n        heartbeat = now_s",
    ),
    "hang": (
        "edge/node/loop.py",
        "        heartbeat = now_s",
        "        time.sleep(1e6)\n        heartbeat = now_s",
    ),
    "wrong scores": (
        "edge/scoring/scores.py",
        "control, stroke = _eval",
        "stroke, control = _eval",
    ),
    "no updater": ("edge/update/updater.py", "import shutil", "import shutil, absent"),
    "impatient": ("edge/update/trial.py", "COMMIT_S = 120.0", "COMMIT_S = 2.0"),
    "new store": ("edge/__init__.py", 'WRITES = {"store": 1', 'WRITES = {"store": 2'),
}


def wheel_of_this_tree(path, version, *defects):
    edits = [("edge/__init__.py", '__version__ = "', f'__version__ = "{version}"  # ')]
    edits += [DEFECTS[name] for name in defects]
    with ZipFile(path, "w") as wheel:
        for package in ("edge", "rehabnode", "clinic"):
            for file in (ROOT / package).rglob("*.*"):
                name, data = str(file.relative_to(ROOT)), file.read_bytes()
                for old, new in (edit[1:] for edit in edits if edit[0] == name):
                    assert old.encode() in data
                    data = data.replace(old.encode(), new.encode(), 1)
                if file.suffix != ".pyc":
                    wheel.writestr(name, data)
    return path


class Publisher:
    def __init__(self, folder):
        self.folder, self.path, self.keys = folder, folder / "repo", folder / "keys"
        Repository(self.path, Keys(self.keys), 9, new=True)
        self.borrow(sysconfig.get_path("purelib"))

    def borrow(self, libraries):
        """Bundles then point at these, and are quick to install."""
        self.others = [self.folder / "borrowed.whl"]
        with ZipFile(self.others[0], "w") as wheel:
            wheel.writestr("borrowed.pth", libraries)

    def open(self, days=9):
        return Repository(self.path, Keys(self.keys), days)

    def add(self, kind, file, version=None, **fields):
        return self.open().add(file, **describe(kind, file, version) | fields).number

    def software(self, version, *defects, platform=None):
        own = wheel_of_this_tree(self.folder / "rehabnode-0.whl", version, *defects)
        pack(own, self.others, platform or this_platform(), self.folder / "bundle.zip")
        return self.add("software", self.folder / "bundle.zip")

    def text(self, kind, text, version=None, **fields):
        (self.folder / "text.yaml").write_text(text)
        return self.add(kind, self.folder / "text.yaml", version, **fields)

    def serve(self):
        class Quiet(SimpleHTTPRequestHandler):
            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(
            ("127.0.0.1", 0), functools.partial(Quiet, directory=self.path)
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return server


def launcher(folder, *arguments):
    return [sys.executable, ROOT / "systemd/launcher.py", folder.path, *map(str, arguments)]


def install(path, publisher):
    folder = Folder(path)
    folder.inbox.mkdir(parents=True)
    subprocess.run(launcher(folder, "install", publisher.path), check=True)
    return folder


class InstalledNode(RunningNode):
    """tests/system has the same under the real systemd, with its watchdog."""

    def __init__(self, folder, broker, sources, publisher, rig="files", updates=None, **settings):
        self._server = publisher.serve()
        url = f"http://127.0.0.1:{self._server.server_port}"
        own = {"url": url, "probation_s": 0.5} | (updates or {})
        super().__init__(folder, broker, sources, rig, updates=own, **settings)
        self.folder = install(folder / "updates", publisher)
        self.command_line = functools.partial(launcher, self.folder, "exec")
        self._supervising = True
        self._supervisors = [threading.Thread(target=job) for job in (self._restart, self._serve)]

    def __enter__(self):
        super().__enter__()
        for supervisor in self._supervisors:
            supervisor.start()
        return self

    def __exit__(self, *_):
        self._supervising = False
        for supervisor in self._supervisors:
            supervisor.join()
        self.kill()
        self._server.shutdown()
        self._server.server_close()

    def start(self, wait=True):
        subprocess.run(launcher(self.folder, "prepare"), check=True)
        self.spawn() if not wait else super().start()

    def _restart(self):
        while self._supervising:
            time.sleep(0.05)
            if self.process.poll() is not None:
                self.start(wait=False)

    def _serve(self):
        while self._supervising:
            time.sleep(0.05)
            if {"request", "commit"} & set(os.listdir(self.folder.inbox)):  # noqa: PTH208
                subprocess.run(launcher(self.folder, "serve", self.config), capture_output=True)

    def outcome(self, request):
        ends = ("committed", "rolled_back", "refused", "up_to_date")
        self.status = self.heard.next(
            "status",
            lambda s: (u := s.get("update")) and u["request"] == request and u["state"] in ends,
        )
        return self.status["update"]

    def update(self, **fields):
        reply = self.command("update", **fields)
        assert reply["ok"], reply
        return self.outcome(reply["id"])
