"""One node in a virtual machine, from its install through updates and power cuts.

The tests run in this order, on the one machine: `make test-vm`.
"""

import itertools
import time
from contextlib import ExitStack
from zipfile import ZipFile

import numpy as np
import pytest
import yaml

from calibration.site.folder import Site
from tests.support.broker import Mosquitto, wait_until
from tests.support.cli import cli
from tests.support.delivery import RunningRecorder, rows
from tests.support.node import RunningNode, emulator
from tests.support.updates import ROOT, InstalledNode, Publisher
from tests.system.machine import HOST, Machine, stick_image

PLATFORM, BOOT_S, CUTS = "x86_64-python3.11", 900, 20
PROTOCOL = "{name: own, feature_set: isometric, attempts: 1, tasks: [name: glass]}"


class Guest(RunningNode):
    outcome = InstalledNode.outcome

    def __init__(self, broker, machine, publisher, recorder):
        self.broker, self.machine, self.publisher, self.recorder = (
            broker,
            machine,
            publisher,
            recorder,
        )
        self.heard = broker.subscribe("rehabnode/v1/n1/#")
        self.heard.timeout_s = BOOT_S

    def ready(self):
        self.status = self.heard.next("status", self._ready)
        return self.status

    def power_cycle(self):
        self.machine.cut_power()
        time.sleep(0.5)
        for leaf in ("status", "reply"):
            self.heard.so_far(leaf)
        self.machine.power_on()
        return self.ready()

    def update(self, *arguments):
        number = self.publisher.software(*arguments, platform=PLATFORM)
        reply = self.command("update", release=number)
        assert reply["ok"], reply
        return reply["id"]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vm")
    cli(
        "release",
        "build",
        "--arch",
        "x86_64",
        "--python",
        "3.11",
        "--source",
        ROOT,
        "--out",
        folder / "b.zip",
    )
    ZipFile(folder / "b.zip").extractall(folder)
    publisher = Publisher(folder)
    publisher.others = [path for path in folder.glob("wheels/*") if "rehabnode" not in path.name]
    publisher.add("software", folder / "b.zip")
    broker = Mosquitto(folder)
    where = {"port": broker.port, "bind": "127.0.0.1", "broker_dir": str(folder / "site/broker")}
    site = Site.create(folder / "site", 9, hosts=[HOST, "127.0.0.1"], **where)
    bundles = {
        role: site.add(name, role, 9)
        for role, name in (("node", "n1"), ("recorder", "r"), ("console", "c"))
    }
    broker.configure((folder / "site/broker/mosquitto.conf").read_text())
    for option, name in (("--cafile", "ca.crt"), ("--cert", "client.crt"), ("--key", "client.key")):
        broker.client_options += [option, str(bundles["console"] / name)]
    broker.greets = False
    login = bundles["recorder"] / "broker.yaml"
    login.write_text(login.read_text().replace(HOST, "127.0.0.1"))
    with ExitStack() as stack:
        robot = stack.enter_context(emulator(folder / "port", "--rate-hz", 100, speed=2))
        server = stack.enter_context(publisher.serve())
        config = yaml.safe_load((bundles["node"] / "node.yaml").read_text()) | {
            "rig": "robot",
            "sources": [robot.sources[0] | {"port": "/dev/ttyUSB0"}],
            "updates": {"url": f"http://{HOST}:{server.server_port}", "probation_s": 2},
        }
        (bundles["node"] / "node.yaml").write_text(yaml.safe_dump(config))
        files = {"bundle": bundles["node"], "repo": publisher.path, "systemd": ROOT / "systemd"}
        machine = Machine(folder, files, folder / "port")
        stack.enter_context(broker)
        recorder = stack.enter_context(RunningRecorder(folder, login))
        machine.power_on()
        stack.callback(machine.cut_power)
        machine.run("/root/systemd/install.sh /root/bundle /root/repo")
        yield Guest(broker, machine, publisher, recorder)


def test_the_install_script_gives_a_node_that_assesses_and_starts_at_boot(node):
    assert node.ready()["problems"] == []
    assert node.assess(protocol="free")["counts"]["attempted"] >= 3
    assert node.power_cycle()["update"]["state"] == "idle"
    assert "slow_adapter" not in str(node.command("doctor")["findings"])
    assert "n1 starts" in node.machine.run("journalctl -b -u rehabnode")


def test_the_node_is_confined(node):
    run = node.machine.run
    print(run("systemd-analyze security --threshold=25 rehabnode.service | tail -1"))
    run("systemd-analyze security --threshold=25 rehabnode.service >/dev/null")
    inside = "nsenter -t $(systemctl show -P MainPID rehabnode) -m setpriv --init-groups"
    for user, command in (
        ("rehabnode", "touch /var/lib/rehabnode-update/releases/x"),
        ("rehabnode", "touch /var/lib/rehabnode-update/state.json"),
        ("rehabnode", "touch /etc/rehabnode/node.yaml"),
        ("rehabnode-update", "cat /etc/rehabnode/client.key"),
        ("rehabnode-update", "cat /var/lib/rehabnode/node.sqlite"),
    ):
        assert "rehabnode" in run(f"{inside} --reuid {user} --regid {user} {command}", status=1)


def test_the_watchdog_restarts_a_hung_node(node):
    node.heard.so_far("status")
    node.machine.run("kill -STOP $(systemctl show -P MainPID rehabnode)")
    node.heard.next("status", lambda status: status["state"] == "lost")
    node.ready()
    assert "Watchdog timeout" in node.machine.run("journalctl -b -u rehabnode")


def test_a_full_disk_stops_the_assessment_in_plain_sight_and_loses_nothing(node):
    assessment = node.begin(protocol="free", attempts=6)
    node.heard.next("trial", lambda news: news["assessment"] == assessment)
    node.machine.run(
        "fallocate -l $(df -B1 --output=avail / | tail -1) /root/a; cat /dev/zero >/root/b", 1
    )
    node.heard.next("status", lambda status: "cannot be written" in str(status.get("problems")))
    node.machine.run("rm /root/a /root/b")
    assert node.result(assessment)["counts"]["valid"] == 6


def test_power_cuts_during_assessments_lose_nothing_that_was_announced(node):
    rng, announced = np.random.default_rng(0), []
    for _ in range(CUTS):
        if going := node.status.get("resumable"):
            assert going["trials"] >= sum(n["assessment"] == going["assessment"] for n in announced)
            fields = {"assessment": going["assessment"], "subject": "s1", "assistance_off": True}
            assert node.command("resume", **fields)["ok"]
        else:
            node.begin(protocol="free", attempts=4)
        time.sleep(rng.uniform(0, 6))
        node.power_cycle()
        announced += node.heard.so_far("trial")
    if going := node.status.get("resumable"):
        node.command("stop", assessment=going["assessment"])
    kept = "SELECT assessment, number FROM results JOIN recordings ON result = key"
    expected = {(news["assessment"], news["number"]) for news in announced}
    wait_until(lambda: expected <= set(rows(node.recorder.path, kept)), 120)
    print(f"{len(expected)} trials announced, {node.recorder.count('results')} results")
    assert len(expected) > CUTS / 2 and "damaged" not in str(node.status["problems"])


def test_a_good_update_is_committed(node):
    assert node.outcome(node.update("2"))["state"] == "committed"
    assert node.assess(protocol="free")["versions"]["software"] == "2"
    # Unpacking NumPy takes minutes here, so from now on bundles borrow their libraries.
    node.machine.run(
        "cp -a $(ls -dv /var/lib/rehabnode-update/releases/*/site | tail -1) /opt/libraries; sync"
    )
    node.publisher.borrow("/opt/libraries")


def test_a_stick_is_taken_when_it_is_put_in(node, tmp_path):
    number = node.publisher.text("protocol", PROTOCOL)
    node.machine.insert_stick(stick_image(tmp_path / "stick.img", node.publisher.path))
    outcome = node.outcome(None)
    assert (outcome["reason"], outcome["releases"]) == (None, [number])
    assert "own" in node.status["protocols"]


@pytest.mark.parametrize("defect", ["crash", "hang", "wrong scores"])
def test_a_bad_release_is_rolled_back_unaided(node, defect):
    before = node.ready()["versions"]["software"]
    outcome = node.outcome(node.update("bad", defect))
    print(outcome)
    assert (outcome["state"], node.status["versions"]["software"]) == ("rolled_back", before)


def test_power_cuts_during_updates_lose_no_node(node):
    def reaches(state, request):
        node.heard.next(
            "status",
            lambda s: s.get("update", {}).items() >= {"state": state, "request": request}.items(),
        )
        return time.monotonic()

    rng, seen, request = np.random.default_rng(0), [], node.update("3")
    began_s = [reaches(state, request) for state in ("fetching", "staged", "committed")]
    took_s = dict(zip(("fetching", "staged"), np.diff(began_s), strict=True))
    results = node.assess(protocol="free")["sequence"]
    node.ready()
    for cut, state in zip(range(CUTS), itertools.cycle(took_s)):
        before = node.status["versions"]["software"]
        reaches(state, request := node.update(after := f"4.{cut}"))
        time.sleep(rng.uniform(0, took_s[state]))
        update = node.power_cycle()["update"]
        seen.append(update["state"])
        if update["request"] == request and update["state"] in ("staged", "trial"):
            node.outcome(request)
        while not node._ready(node.status) or node.status["update"]["state"] == "fetching":
            node.ready()
        assert node.status["versions"]["software"] in (before, after)
    print(f"seconds from each state on: {took_s}; after the cuts: {seen}")
    assert {"refused", "trial"} <= set(seen)
    assert node.outcome(node.update("5"))["state"] == "committed"
    assert node.assess(protocol="free")["sequence"] == results + 1
    wait_until(lambda: node.recorder.count("results") == results + 1)
