"""Opening each page in Chromium against a second; and from a hand's movement to its picture,
against 150 ms. Each is the worst of its rounds. The archive has 5,000 results, or with `.x10`
50,000.
"""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from clinic.archive import Archive
from edge.emulator.robot import Robot
from tests.support.broker import Mosquitto
from tests.support.browser import browser, console, visit
from tests.support.delivery import enlarge, ward_archive
from tests.support.node import RunningNode, running

PAGES = (
    "/",
    "/results",
    "/result/12",
    "/subjects",
    "/subject/1",
    "/recovery/1",
    "/nodes",
    "/node/n1",
)


class Unmoved(Robot):
    def prompt(self, prompt):
        """The benchmark moves it."""


def _opening_s(page, path):
    started_s = time.monotonic()
    visit(page, path)
    if path.startswith(("/result/", "/recovery")):
        page.wait_for_function(
            "[...document.querySelectorAll('.chart')].every(c => c.querySelector('svg'))"
        )
    return time.monotonic() - started_s


def _lag_s(page, robot, x_cm):
    time.sleep(np.random.default_rng(x_cm + 99).uniform(0.1, 0.2))
    moved_s = time.monotonic()
    robot.follow(np.array([[x_cm / 100, 0.05]]))
    page.wait_for_function(
        f"Math.abs(document.getElementById('hand')?.getAttribute('cx') - ({x_cm})) < 0.1"
    )
    return time.monotonic() - moved_s


def _cases(results):
    with tempfile.TemporaryDirectory() as name, Mosquitto(folder := Path(name)) as broker:
        robot, (path, _) = Unmoved(np.array([0, 0.05])), ward_archive(folder)
        with closing(Archive(path)) as archive:
            enlarge(archive, results)
        with (
            running("bridge", robot, folder / "port") as (_, sources),
            RunningNode(folder, broker, sources) as node,
            console(broker, path, "--simulated") as url,
            browser(url) as page,
        ):
            times_s = {
                page_path: max(_opening_s(page, page_path) for _ in range(3)) for page_path in PAGES
            }
            node.begin()
            node.heard.next("status", lambda status: status["state"] == "assessing")
            node.heard.close()
            times_s["/assess/n1"] = _opening_s(page, "/assess/n1")
            lags_s = [_lag_s(page, robot, x_cm) for x_cm in range(-15, 15)]
    yield from ((path.strip("/") or "start", (took_s, 1.0)) for path, took_s in times_s.items())
    yield "live_lag", (max(lags_s), 0.15)
    yield "live_lag.median", (float(np.median(lags_s)), 0.15)


def run():
    times = dict(_cases(5000)) | {f"{case}.x10": pair for case, pair in _cases(50_000)}
    yield "", max(times.values())
    yield from times.items()
