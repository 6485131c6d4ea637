"""Updates of a running node, from the command to the commit or the way back."""

import csv
import itertools
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from edge.update.state import MAX_ATTEMPTS, MAX_DEFERRALS, State
from tests.support.broker import wait_until
from tests.support.cli import cli, cli_json
from tests.support.delivery import fill_store
from tests.support.node import emulator
from tests.support.sizes import sized
from tests.support.updates import InstalledNode


def test_software_waits_for_the_assessment_and_needs_no_broker_or_sensor(
    tmp_path, broker, publisher
):
    with (
        emulator(tmp_path / "port") as robot,
        InstalledNode(tmp_path, broker, robot.sources, publisher, "robot") as node,
    ):
        number, assessment = publisher.software("2"), node.begin(attempts=9)
        request = node.command("update")["id"]
        staged = node.heard.next("status", lambda s: s["update"]["state"] == "staged")
        assert (staged["state"], staged["versions"]["software"]) == ("assessing", "1")
        assert "under way" in node.command("update")["error"]
        node.heard.so_far("trial")
        node.heard.next("trial")
        node.command("stop", assessment=assessment)
        robot.terminate()
        broker.stop()
        wait_until(lambda: node.folder.read().current == {"software": number})
        broker.start()
        node.heard = broker.subscribe("rehabnode/v1/n1/#")
        assert node.outcome(request)["state"] == "committed"
        assert node.status["versions"]["software"] == "2"
        assert node.update()["state"] == "up_to_date"
    assert len(node.stored("SELECT 1 FROM results")) == 1


def test_a_node_is_out_of_service_only_while_it_restarts(tmp_path, broker, publisher, replay):
    with InstalledNode(tmp_path, broker, replay, publisher, updates={"probation_s": 60}) as node:
        publisher.software("2")
        node.command("update")
        node.heard.next("status", lambda status: status["state"] == "stopped")
        stopped_s = time.monotonic()
        assert node.heard.next("status")["update"]["state"] == "trial"
        assert node.assess(protocol="free")["versions"]["software"] == "2"
        print(f"from the stop to a new result: {time.monotonic() - stopped_s:.2f} s")


@pytest.mark.parametrize(
    ("defects", "reason"),
    [
        (["crash"], "did not stay up"),
        (["wrong scores"], "self-test failed"),
        (["no updater", "impatient"], "updater does not work"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_bad_release_is_rolled_back_unaided(tmp_path, broker, publisher, replay, defects, reason):
    with InstalledNode(tmp_path, broker, replay, publisher) as node:
        publisher.software("2", *defects)
        nodes = "--node", "n1", "--node", "n2"
        said = cli("update", "--broker", broker.url, *nodes, status=1).stderr
        assert reason in said and "left as they were: n2" in said
        assert node.assess(protocol="free")["versions"]["software"] == "1"
        assert "has failed here" in node.update()["reason"]
        publisher.software("3")
        assert (
            cli_json("update", "--broker", broker.url, "--node", "n1")["n1"]["state"] == "committed"
        )


def test_a_node_that_cannot_stay_up_is_given_what_is_staged():
    state = State({"software": 1}, staged={"software": 2})
    started = [state.start(False, None) or state.running["software"] for _ in range(10)]
    assert started[: MAX_DEFERRALS + MAX_ATTEMPTS + 1] == [1] * MAX_DEFERRALS + [
        2
    ] * MAX_ATTEMPTS + [1]


def test_a_power_cut_at_any_step_leaves_a_whole_node(tmp_path, broker, publisher, replay):
    fill_store(tmp_path / "state", 3, trials=1)
    node = InstalledNode(tmp_path, broker, replay, publisher)
    new = {"software": publisher.software("2")}
    new["protocol/own"] = publisher.text(
        "protocol", "{name: own, feature_set: isometric, attempts: 1, tasks: [name: a]}"
    )
    shutil.copytree(node.folder.path, tmp_path / "before")
    script, came_up = Path(__file__).with_name("crashing.py"), []
    for step in itertools.count(0, sized(7, 1)):
        shutil.rmtree(node.folder.path)
        shutil.copytree(tmp_path / "before", node.folder.path)
        where = step, node.folder.path, node.config, publisher.path
        if (status := subprocess.run([sys.executable, script, *map(str, where)]).returncode) == 0:
            break
        assert status == 9
        node.heard.so_far("status")
        node.start(wait=False)
        if node.folder.read().staged:  # then this start only asks to switch
            node.process.wait()
            node.start(wait=False)
        node.status = node.heard.next(
            "status", lambda s: s["state"] == "idle" and s["update"]["state"] != "staged"
        )
        assert node.status["update"]["state"] in ("idle", "refused", "trial", "committed")
        came_up.append(node.status["versions"]["software"])
        assert (came_up[-1], "own" in node.status["protocols"]) in (("1", False), ("2", True))
        assert node.assess(protocol="free")["sequence"] == 3 + len(came_up)
        node.kill()
        node.heard.next("status", lambda status: status["state"] == "lost")
        if came_up[-1] == "1":  # and nothing that was left behind stops the next try
            subprocess.run(node.command_line("update", "--config", node.config), check=True)
            assert node.folder.read().staged == new
    print(f"{step} steps")
    assert set(came_up) == {"1", "2"}
    assert len(node.stored("SELECT 1 FROM trials")) == 3 + 3 * len(came_up)


def test_firmware_is_flashed_with_the_port_free_and_put_back_on_failure(
    tmp_path, broker, publisher
):
    (tmp_path / "first.hex").write_text("1.0")
    flash = [
        "flock",
        "--nonblock",
        str(tmp_path / "port"),
        "cp",
        "{image}",
        str(tmp_path / "port.flash"),
    ]
    updates = {"firmware": {"source": "bridge1", "flash": flash, "image": "first.hex"}}
    with (
        emulator(tmp_path / "port") as robot,
        InstalledNode(tmp_path, broker, robot.sources, publisher, "robot", updates) as node,
    ):
        publisher.text("firmware", "broken", "2.0")
        outcome = node.update()
        assert (outcome["state"], (tmp_path / "port.flash").read_text()) == ("rolled_back", "1.0")
        assert "reports firmware broken" in outcome["reason"]
        publisher.text("firmware", "3.0", "3.0")
        assert node.update()["state"] == "committed"
        assert node.status["sources"]["bridge1"]["firmware"] == "3.0"


def test_a_site_collects_trains_releases_and_scores(tmp_path, broker, publisher, clock_cohort):
    with clock_cohort.open() as file:
        groups = {row["subject"]: row["group"] for row in csv.DictReader(file)}
    sources = [{"type": "replay", "cohort": str(clock_cohort)}]
    with InstalledNode(tmp_path, broker, sources, publisher) as node:
        sides = {}
        for subject in groups:
            for side in ("left", "right"):
                start = {
                    "assessment": subject,
                    "subject": subject,
                    "side": side,
                    "protocol": "clock",
                }
                if subject not in sides and node.command("start", **start)["ok"]:
                    sides[subject] = side
                    assert node.result(subject)["withheld"].startswith("no_model")
        cli("recordings", node.state_dir, "--out", tmp_path / "cohort")
        text = (table := tmp_path / "cohort/cohort.csv").read_text()
        for subject, group in groups.items():
            text = text.replace(f"{subject},,", f"{subject},{group},")
        table.write_text(text)
        model = cli_json("train", table, "--out", tmp_path)["model"]
        where = "--repo", publisher.path, "--keys", publisher.keys
        cli("release", "add", "model", tmp_path / "model.tflite", *where)
        cli("update", "--broker", broker.url, "--node", "n1")
        result = node.assess(subject="P016", side=sides["P016"])
    assert result["versions"]["model"] == model
    assert result["score"]["p_normal"] < 0.5
