"""Nothing that a node has finished is lost on its way to the archive."""

import itertools
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing

import numpy as np
import yaml

from clinic.client import Client, new_command
from edge.mqtt.broker import Broker
from edge.mqtt.messages import Reply, Status, TrialNews
from tests.support.broker import Cable, wait_until
from tests.support.delivery import RunningRecorder, fill_store, rows, sample_assessment
from tests.support.node import RunningNode, full_disk
from tests.support.sizes import sized


def keep_assessing(url, going, accepted, announced):
    """As a tireless therapist would, who resumes whatever was interrupted."""
    with Client(Broker(url), "n1", ["status", "reply", "trial"]) as client:
        asked, resumable = {}, None
        for number in itertools.takewhile(lambda _: going, itertools.count()):
            if resumable:
                client.send("resume", new_command("resume", assessment=resumable, subject="s"))
            else:
                fields = {"subject": "s", "side": "right", "protocol": "free"}
                client.send(
                    "start", start := new_command("start", assessment=f"a{number}", **fields)
                )
                asked[start.id] = start.assessment
            for _, _, payload in client.news(0.08):
                match payload:
                    case Status():
                        resumable = payload.resumable and payload.resumable.assessment
                    case Reply(ok=True) if payload.id in asked:
                        accepted.add(asked[payload.id])
                    case TrialNews():
                        announced.add((payload.assessment, payload.number))


def test_random_kills_cuts_and_full_disks_lose_and_double_nothing(tmp_path, broker, clock_cohort):
    rng, going, accepted, announced = np.random.default_rng(0), [True], set(), set()
    files = [str(path) for path in sorted((clock_cohort.parent / "C001").iterdir())]
    with ExitStack() as stack:
        cables = [stack.enter_context(closing(Cable(broker))) for _ in range(2)]
        recorder = stack.enter_context(RunningRecorder(tmp_path, cables[0].url))
        node = RunningNode(tmp_path, broker, [{"type": "replay", "files": files}], "files")
        node.config.write_text(node.config.read_text().replace(broker.url, cables[1].url))
        stack.enter_context(node).heard.close()
        therapist = threading.Thread(
            target=keep_assessing, args=[broker.url, going, accepted, announced]
        )
        therapist.start()
        stack.callback(going.clear)
        for _ in range(sized(10, 200)):
            time.sleep(rng.uniform(0.2, 2.5))
            if (mishap := rng.random()) < 0.2:
                rng.choice(cables).cut(rng.uniform(0, 0.5))
            elif mishap < 0.4:
                with full_disk(rng.choice([node, recorder]).process):
                    time.sleep(rng.uniform(0.1, 0.6))
            victim = rng.choice([node, node, recorder, broker])
            victim.kill()
            broker.start() if victim is broker else victim.start(wait=False)
        time.sleep(3)
        going.clear()
        therapist.join()
        node.kill()
        node.config.write_text(node.config.read_text() + "resume_wait_s: 0\n")
        node.start(wait=False)
        unfinished = "SELECT id FROM assessments WHERE id NOT IN (SELECT assessment FROM results)"
        wait_until(lambda: not node.stored(unfinished))
        recorder.await_all_of(node.state_dir, timeout_s=120)
    endings = dict(
        rows(recorder.path, "SELECT assessment, CAST(payload AS TEXT) ->> 'ending' FROM results")
    )
    kept = rows(
        recorder.path, "SELECT assessment, number FROM results JOIN recordings ON result = key"
    )
    print(
        f"{len(endings)} assessments, {len(kept)} recordings,",
        node.log.read_text().count("resumed"),
        "resumed",
    )
    assert accepted and accepted <= endings.keys()
    assert announced <= set(kept)
    assert recorder.count("set_aside") == 0


def test_an_archive_restored_from_an_old_backup_is_filled_again(tmp_path, broker, replay):
    with RunningNode(tmp_path, broker, replay, "files") as node:
        for backup in ("old", "new"):
            with RunningRecorder(tmp_path, broker.url) as recorder:
                node.assess(protocol="free")
                recorder.await_all_of(node.state_dir)
            shutil.copy(recorder.path, tmp_path / backup)
        shutil.copy(tmp_path / "old", recorder.path)
        assert recorder.count("results") == 1
        with recorder:
            recorder.await_all_of(node.state_dir)


def test_a_renamed_node_on_a_restored_card_loses_and_doubles_nothing(tmp_path, broker, replay):
    fill_store(tmp_path / "state", 2, trials=1, node="old-name")
    shutil.copytree(tmp_path / "state", tmp_path / "image")
    with RunningRecorder(tmp_path, broker.url) as recorder:
        for sequence in (3, 4):
            shutil.rmtree(tmp_path / "state")
            shutil.copytree(tmp_path / "image", tmp_path / "state")
            with RunningNode(tmp_path, broker, replay, "files") as node:
                node.heard.next("receipt")
                assert node.assess(protocol="free")["sequence"] == sequence
                wait_until(lambda: recorder.count("recordings") == 3 * sequence - 4)  # noqa: B023
    assert (recorder.count("results"), recorder.count("set_aside")) == (4, 0)


def test_space_is_freed_only_of_what_the_recorder_holds(tmp_path, broker, replay):
    fill_store(tmp_path / "state", 3, trials=2)
    with RunningNode(tmp_path, broker, replay, "files", keep_free_mb=10**9) as node:
        assert node.status["problems"][0].startswith("disk: under")
        start = {"assessment": "a", "subject": "s", "side": "left", "protocol": "free"}
        assert "could not store" in node.command("start", **start)["error"]
        receipt = {"store": node.status["store"], "results": [[1, 3]], "whole": [[1, 3]]}
        broker.publish("rehabnode/v1/n1/receipt", receipt | {"store": "0" * 16})
        broker.publish("rehabnode/v1/n1/receipt", receipt, "-r")
        broker.publish("rehabnode/v1/n1/receipt", receipt | {"whole": [[2, 2]]})
        wait_until(lambda: len(node.stored("SELECT 1 FROM trials")) < 6)
        assert node.stored("SELECT DISTINCT assessment FROM trials") == ["n1-1", "n1-3"]
        with RunningRecorder(tmp_path, broker.url) as recorder:
            wait_until(lambda: not node.stored("SELECT 1 FROM trials"))
    assert (recorder.count("results"), recorder.count("recordings")) == (3, 4)


def test_malformed_messages_are_set_aside_and_the_recorder_carries_on(tmp_path, broker, replay):
    result, (recording, *_), _ = sample_assessment()
    result["node"] = "another than its sender"
    chunk = {"store": result["store"], "sequence": result["sequence"], "number": 1, "offset": 0}
    bad = [
        *(("result", payload) for payload in (b"{", b"\xff", b"[" * 9999, {"id": 1})),
        ("result", result | {"id": "mine"}),
        ("result", result | {"assessment": "another, under the same id"}),
        ("result", result | {"sequence": 2**70}),
        ("status", b"null"),
        ("recording", chunk | {"size": 3, "data": "AAAA"}),
        ("recording", chunk | {"size": len(recording) * 2**20, "data": ""}),
    ]
    with RunningRecorder(tmp_path, broker.url) as recorder:
        for leaf, payload in [("result", result), *bad, *bad]:
            broker.publish(f"rehabnode/v1/n2/{leaf}", payload)
        with RunningNode(tmp_path, broker, replay, "files") as node:
            node.assess(protocol="free")
            wait_until(lambda: recorder.count("recordings") == 3)
    assert (recorder.count("results"), recorder.count("set_aside")) == (2, len(bad))
    assert rows(recorder.path, "SELECT node FROM results") == [("n2",), ("n1",)]
    assert result["subject"] not in recorder.log.read_text().split()


def test_one_recorder_holds_a_fleet(tmp_path, broker, replay):
    names = [f"n{i}" for i in range(sized(8, 200))]
    for name in names:
        fill_store(tmp_path / name, 10, trials=2, node=name)
        config = {"node": name, "rig": "files", "state_dir": name, "broker": {"url": broker.url}}
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(config | {"sources": replay}))
    with ExitStack() as stack:
        recorder = stack.enter_context(RunningRecorder(tmp_path, broker.url))
        heard, started_s = broker.subscribe("rehabnode/v1/+/status"), time.monotonic()
        for at in range(0, len(names), 50):  # paho's select() takes only 1,024 descriptors
            configs = [tmp_path / f"{name}.yaml" for name in names[at : at + 50]]
            fleet = subprocess.Popen([sys.executable, "-m", "tests.support.fleet", *configs])
            stack.callback(stack.enter_context(fleet).kill)
        waiting = set(names)
        while waiting:
            if (name := heard.next("status")["node"]) in waiting:
                waiting.remove(name)
                fields = {"assessment": name, "subject": "s", "side": "left", "protocol": "free"}
                broker.publish(f"rehabnode/v1/{name}/cmd/start", RunningNode.payload(**fields))
        wait_until(lambda: recorder.count("results") == 11 * len(names), 120)
        recorder.await_all_of(*(tmp_path / name for name in names), timeout_s=300)
        print(
            f"{len(names)} nodes in {time.monotonic() - started_s:.0f} s; "
            f"{recorder.resident_mb():.0f} MB"
        )
