"""The node under commands, faults and restarts."""

import sqlite3
from contextlib import closing

import pytest
import yaml

from tests.support.broker import wait_until
from tests.support.cli import cli, cli_json, refusal
from tests.support.node import RunningNode, emulator


@pytest.fixture
def robot(tmp_path):
    with emulator(tmp_path / "port", "--person", "mild") as process:
        yield process


@pytest.fixture
def node(tmp_path, broker, robot, clock_model):
    with RunningNode(tmp_path, broker, robot.sources, model=str(clock_model)) as node:
        yield node


def stored(node, query):
    with closing(sqlite3.connect(node.state_dir / "node.sqlite")) as db:
        return db.execute(query).fetchone()[0]


def test_the_recordings_give_the_published_result_again(node, tmp_path, clock_model):
    result = node.assess(attempts=1, side="left")
    assert stored(node, "SELECT count(*) FROM results") == 1
    assert result["counts"]["completed"] == 16
    assert (result["origin"], result["synthetic"], result["sequence"]) == ("emulated", True, 1)
    assert result["features"]["reaction_time_s"] > 0.2
    cli("recordings", node.state_dir, "--out", tmp_path / "out")
    again = cli_json("analyse", tmp_path / "out/cohort.csv", "--model", clock_model)
    assert result["score"] is not None
    assert (again["score"], again["features"]) == (result["score"], result["features"])


def test_malformed_commands_name_the_field_and_the_node_goes_on(node):
    good = {"assessment": "a", "subject": "s", "side": "left", "protocol": "free"}
    for change, named in [
        ({"side": "up"}, "`side`"),
        ({"subject": 7}, "`subject`"),
        ({"protocol": "none"}, "`protocol`"),
        ({"assessment": "../x"}, "`assessment`"),
        ({"prior": 1}, "`prior`"),
        ({"colour": 1}, "`colour`"),
        ({"expires_utc": "2020-01-01T00:00:00Z"}, "`expires_utc`"),
        ({}, "`assistance_off`"),
    ]:
        payload = node.payload(**good) | change
        reply = node.send("start", payload)
        assert (reply["id"], reply["ok"]) == (payload["id"], False)
        assert named in reply["error"]
    for payload in (b"", b"{", b"\xff\xfe", b"[" * 3000, b"null", b"x" * 100_000):
        assert not node.send("start", payload)["ok"]
    assert "unknown command" in node.command("dance", assessment="a")["error"]
    assert node.assess(protocol="free")["counts"]["valid"] == 3


def test_a_command_runs_once_and_a_retained_one_never(node):
    fields = {"subject": "s", "side": "left", "protocol": "clock", "assistance_off": True}
    assert "retained" in node.send("start", node.payload(assessment="r", **fields), "-r")["error"]
    start = node.payload(assessment="a", **fields)
    assert node.send("start", start)["ok"]
    assert node.send("start", start)["ok"]
    assert "busy" in node.command("start", assessment="b", **fields)["error"]
    assert not node.command("stop", assessment="b")["ok"]
    assert node.command("stop", assessment="a")["ok"]
    assert node.result("a")["ending"] == "stopped"
    assert stored(node, "SELECT count(*) FROM assessments") == 1


def interrupted(node):
    assessment = node.begin(attempts=1)
    node.heard.next("trial", lambda news: news["number"] == 3)
    node.kill()
    node.heard.next("status", lambda status: status["state"] == "lost")
    node.start()
    return assessment


def test_after_a_kill_the_assessment_goes_on_once_the_subject_is_confirmed(node):
    assessment = interrupted(node)
    assert node.status["resumable"]["trials"] >= 3
    resume = {"assessment": assessment, "subject": "s1", "assistance_off": True}
    assert "`subject`" in node.command("resume", **resume | {"subject": "s2"})["error"]
    assert "assistance" in node.command("resume", **resume | {"assistance_off": False})["error"]
    assert node.command("resume", **resume)["ok"]
    result = node.result(assessment)
    assert (result["ending"], result["counts"]["attempted"]) == ("completed", 16)
    assert len({trial["task"] for trial in result["trials"]}) == 16


@pytest.mark.parametrize("then", ["wait", "stop", "start"])
def test_what_is_not_resumed_gets_a_result_of_its_finished_trials(node, then):
    if then == "wait":
        node.config.write_text(node.config.read_text() + "resume_wait_s: 0.5\n")
    assessment = interrupted(node)
    if then != "wait":
        node.begin() if then == "start" else node.command("stop", assessment=assessment)
    result = node.result(assessment)
    assert result["ending"] == "interrupted"
    assert result["counts"]["valid"] >= 3


def test_the_therapist_pauses_skips_and_repeats(node, tmp_path):
    assessment = node.begin(attempts=1)
    node.heard.next("trial")

    def order(name, **fields):
        return node.command(name, assessment=assessment, **fields)

    assert order("pause")["ok"]
    node.heard.next("status", lambda status: status.get("progress", {}).get("paused"))
    assert "paused" in order("skip")["error"]
    for name, fields in (
        ("resume", {"subject": "s1"}),
        ("repeat", {}),
        ("skip", {}),
        ("unable", {}),
    ):
        assert order(name, **fields)["ok"]
    result = node.result(assessment)
    codes = [
        problem.partition(":")[0] for trial in result["trials"] for problem in trial["problems"]
    ]
    assert codes == ["rejected", "skipped", "unable"]
    assert (result["counts"]["repeated"], result["counts"]["unable"]) == (1, 1)
    cli("recordings", node.state_dir, "--out", tmp_path / "out")
    assert cli_json("analyse", tmp_path / "out/cohort.csv", status=1)["counts"] == result["counts"]


def test_a_result_waits_out_the_brokers_absence_and_a_restart(node, broker):
    assessment = node.begin(attempts=1)
    broker.stop()
    wait_until(lambda: stored(node, "SELECT count(*) FROM unsent"))
    node.kill()
    broker.start()
    node.heard = broker.subscribe("rehabnode/v1/n1/#")
    node.start()
    assert node.result(assessment)["counts"]["valid"] == 16
    wait_until(lambda: not stored(node, "SELECT count(*) FROM unsent"))


def test_an_unplugged_cable_spoils_a_trial_which_is_repeated(node, robot, tmp_path):
    assessment = node.begin(attempts=1)
    node.heard.next("trial")
    robot.terminate()
    node.heard.next("status", lambda status: status["problems"])
    with emulator(tmp_path / "port", "--person", "mild"):
        counts = node.result(assessment)["counts"]
    assert (counts["valid"], counts["unable"]) == (16, 0)
    assert counts["spoiled"] == counts["repeated"]


def test_a_clean_stop_is_told_from_a_lost_node(node):
    node.process.terminate()
    assert node.process.wait() == 0
    assert node.heard.next("status", lambda s: s["state"] != "idle")["state"] == "stopped"


def test_a_damaged_model_is_named_and_the_node_still_records(tmp_path, broker, robot, clock_model):
    (tmp_path / "m.tflite").write_bytes(clock_model.read_bytes()[:-1] + b"x")
    with RunningNode(tmp_path, broker, robot.sources, model="m.tflite") as node:
        assert "`checksum`" in node.status["problems"][0]
        result = node.assess(protocol="free")
    assert (result["score"], result["counts"]["valid"]) == (None, 3)
    assert "damaged" in result["withheld"]


def test_a_bad_configuration_names_the_field(node, tmp_path):
    good = yaml.safe_load(node.config.read_text())
    source = good["sources"][0]
    for change, named in [
        ({}, "another node is using this `state_dir`"),
        ({"node": "a/b"}, "`node`"),
        ({"modle": "x"}, "`modle`"),
        ({"rig": "files"}, "`rig: files`"),
        ({"broker": {"url": "http://127.0.0.1"}}, "`url`"),
        ({"broker": {"url": "mqtt://clinic.invalid"}}, "unencrypted"),
        ({"sources": [source | {"baud": "fast"}]}, "`sources[0].baud`"),
        ({"sources": [source | {"channels": 1}]}, "`sensors.hand.channels`"),
        ({"protocols": ["absent.yaml"]}, "`protocols`"),
    ]:
        (tmp_path / "bad.yaml").write_text(yaml.safe_dump(good | change))
        message = refusal("run", "--config", tmp_path / "bad.yaml")
        assert "bad.yaml" in message
        assert named in message


def test_a_stopped_assessment_does_not_train_a_model(node, tmp_path):
    node.assess(attempts=1)
    stopped = node.begin()
    node.heard.next("trial", lambda news: news["assessment"] == stopped)
    node.command("stop", assessment=stopped)
    node.result(stopped)
    cli("recordings", node.state_dir, "--out", tmp_path / "out")
    done = cli("features", tmp_path / "out/cohort.csv", "--out", tmp_path / "table.csv")
    assert done.stderr.startswith("left out s1, visit 2, right: too_few_trials")
