import json
import signal
import subprocess

import pytest

from tests.support.cli import cli_json, command_line, refusal
from tests.support.node import RunningNode, emulator


@pytest.fixture
def node(tmp_path, broker):
    with emulator(tmp_path / "port") as robot, RunningNode(tmp_path, broker, robot.sources) as node:
        yield node


def assess(broker, *more):
    return [
        "assess",
        "--broker",
        broker.url,
        "--node",
        "n1",
        "--subject",
        "Zoë/#",
        "--side",
        "left",
        *more,
    ]


def test_watch_prints_what_assess_gets(node, broker):
    watch = command_line("watch", "--broker", broker.url, "--json", "--count", 1)
    with subprocess.Popen(watch, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watcher:
        watcher.stderr.readline()
        result = cli_json(*assess(broker, "--protocol", "free", "--assistance-off", "--practice"))
        assert json.loads(watcher.communicate(timeout=30)[0]) == result
    assert (result["subject"], result["side"], result["practice"]) == ("Zoë/#", "left", True)
    assert result["counts"]["valid"] == 3
    assert "Zo" not in node.log.read_text()


def test_ctrl_c_ends_early_and_keeps_the_trials(node, broker):
    command = command_line(*assess(broker, "--protocol", "clock", "--assistance-off", "--json"))
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate(timeout=30)[0])
    assert result["ending"] == "stopped"
    assert 1 <= result["counts"]["valid"] < 48


def test_refusals_and_absence_are_named(node, broker):
    assert "`assistance_off`" in refusal(*assess(broker, "--protocol", "clock"))
    assert "`prior`" in refusal(*assess(broker, "--protocol", "clock", "--prior", 2))
    node.kill()
    node.heard.next("status", lambda status: status["state"] == "lost")
    assert "node n1 is lost" in refusal(*assess(broker, "--protocol", "clock"))


def test_the_emulator_leaves_what_is_not_its_own_link_alone(tmp_path):
    (tmp_path / "device").touch()
    (tmp_path / "by-id").symlink_to(tmp_path / "device")
    assert "left alone" in refusal("emulate", "--link", tmp_path / "by-id")
