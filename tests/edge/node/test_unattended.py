"""A node with a failing card, a jumping clock, a flood of commands, and a watchdog."""

import os
import shutil
import socket
import sqlite3
import stat
import subprocess
import threading
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import msgspec
import numpy as np
import pytest

from edge.config import load_config
from edge.node import loop
from edge.sources.replay import ReplaySource
from edge.store import Store
from tests.support.broker import program, wait_until
from tests.support.delivery import RunningRecorder, fill_store
from tests.support.node import RunningNode, Weight, emulator, full_disk, running
from tests.support.sizes import sized


@pytest.fixture
def node(tmp_path, broker):
    with emulator(tmp_path / "port", speed=5) as robot:
        yield RunningNode(tmp_path, broker, robot.sources)


def whole(result):
    assert [(t["outcome"], t["problems"]) for t in result["trials"]] == [("completed", [])] * 16
    return result["ending"] == "completed"


def test_a_trial_that_cannot_be_stored_waits_until_it_can(node):
    with node:
        assessment = node.begin(attempts=1)
        node.heard.next("trial")
        with full_disk(node.process):
            node.heard.next("status", lambda status: "cannot be written" in str(status["problems"]))
            node.heard.next("live", lambda live: live["phase"] == "idle")
            assert node.command("doctor")["ok"]
        assert whole(node.result(assessment))
    assert len(node.stored("SELECT 1 FROM trials")) == 16


def test_a_write_that_stalls_for_seconds_costs_no_sample_and_none_of_the_subjects_time(node):
    with node, closing(sqlite3.connect(node.state_dir / "node.sqlite")) as other:
        assessment = node.begin(attempts=1)
        node.heard.next("trial")
        other.execute("BEGIN IMMEDIATE")
        time.sleep(3.5)  # for the emulated person, longer than any trial
        other.rollback()
        assert whole(node.result(assessment))
        assert " 0 of " in str(node.command("doctor")["findings"][1])


def test_a_journal_cut_anywhere_keeps_every_whole_trial(tmp_path):
    rng, journal = np.random.default_rng(0), tmp_path / "a/node.sqlite-wal"
    with closing(Store(tmp_path / "a")) as store:
        ends = []
        for number in range(4):
            with store.transaction():
                store.put_trial("a", number, b"", bytes([number]) * 9000)
            ends.append(journal.stat().st_size)
        shutil.copytree(tmp_path / "a", tmp_path / "cut")
        written = journal.read_bytes()
    for at in [*ends, *rng.integers(ends[0], ends[-1], sized(40, 2000))]:
        shutil.copytree(tmp_path / "cut", tmp_path / "b")
        tail = rng.choice([b"", bytes(5000), rng.bytes(5000)])
        (tmp_path / "b/node.sqlite-wal").write_bytes(written[:at] + tail)
        with closing(Store(tmp_path / "b")) as store:
            kept = [recording for _, recording in store.trials("a")]
        assert len(kept) >= sum(end <= at for end in ends)
        assert kept == [bytes([number]) * 9000 for number in range(len(kept))]
        shutil.rmtree(tmp_path / "b")


@pytest.mark.parametrize("spoiled", [slice(0, 100), slice(4096, 65536), slice(-60_000, -10_000)])
def test_a_damaged_store_is_set_aside_and_reported(tmp_path, broker, replay, spoiled):
    fill_store(tmp_path / "state", 20, trials=2)
    data = bytearray((path := tmp_path / "state/node.sqlite").read_bytes())
    data[spoiled] = b"\xff" * len(data[spoiled])
    path.write_bytes(data)
    with (
        RunningRecorder(tmp_path, broker.url),
        RunningNode(tmp_path, broker, replay, "files", wait=False) as node,
    ):
        node.heard.next("status", lambda status: "set aside in damaged-" in str(status["problems"]))
        assert node.assess(protocol="free")["sequence"] == 1
    (aside,) = node.state_dir.glob("damaged-*/node.sqlite")
    assert aside.read_bytes()[spoiled] == data[spoiled]
    assert {
        stat.S_IMODE(path.stat().st_mode) & 0o77
        for path in [node.state_dir, *node.state_dir.rglob("*")]
    } == {0}


@pytest.mark.parametrize("jump", ["-1h", "+14d"])
def test_a_clock_that_jumps_changes_no_order_spacing_or_timeout(node, tmp_path, jump):
    (clock := tmp_path / "clock").write_text("+0")
    node.environment = {
        "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
        "FAKETIME_TIMESTAMP_FILE": str(clock),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    with node:
        first = node.assess(protocol="free", attempts=1)
        assessment = node.begin(attempts=1)
        node.heard.next("trial", lambda news: news["number"] == 3)
        (tmp_path / "next").write_text(jump)
        (tmp_path / "next").replace(clock)
        result = node.result(assessment)
    started, ended, before = (
        datetime.fromisoformat(r[f"{end}_utc"])
        for r, end in ((result, "started"), (result, "ended"), (first, "ended"))
    )
    assert whole(result) and result["sequence"] == 2
    assert 0 < (ended - started).total_seconds() < 60 < abs(ended - before).total_seconds()


def test_a_flood_of_commands_is_refused_and_disturbs_nothing(node, broker):
    good = [node.payload() for _ in range(400)]
    expired = node.payload() | {"expires_utc": "2020-01-01T00:00:00Z"}
    lines = [
        *map(msgspec.json.encode, [*good, *[expired] * 300]),
        *[b"{"] * 300,
        *[b"x" * 5000] * 50,
    ]
    publish = [program("mosquitto_pub"), *broker.client_options, "-t", "rehabnode/v1/n1/cmd/doctor"]
    with node:
        assessment = node.begin(attempts=1)
        subprocess.run([*publish, "-l", "-q", "1"], input=b"\n".join(lines[::-1]), check=True)
        broker.publish("rehabnode/v1/n1/cmd/start", b"x" * 2**21)
        assert whole(node.result(assessment))
        errors = [node.heard.next("reply")["error"] for _ in range(900)]
        assert node.resident_mb() < 80
    for cause in ("too many commands", "has passed", "truncated", "longer than"):
        assert any(cause in str(error) for error in errors)


def test_the_watchdog_starves_while_acquisition_hangs(tmp_path, broker, replay, monkeypatch):
    flowing, nodes = threading.Event(), []
    flowing.set()
    monkeypatch.setattr(ReplaySource, "read", lambda *_: flowing.wait() and None)
    monkeypatch.setattr(loop, "MAX_ACQUISITION_STALL_S", 0.3)
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
    config = load_config(RunningNode(tmp_path, broker, replay, "files").config)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(20)
        thread = threading.Thread(target=lambda: nodes.append(loop.Node(config)) or nodes[0].run())
        thread.start()
        try:
            assert systemd.recv(99) == b"READY=1\nWATCHDOG=1"
            flowing.clear()
            systemd.settimeout(2.5)
            with pytest.raises(TimeoutError):
                systemd.recv(99), systemd.recv(99)
            flowing.set()
            assert systemd.recv(99) == b"WATCHDOG=1"
        finally:
            flowing.set()
            wait_until(lambda: nodes)[0].stop()
            thread.join()


def test_the_node_stays_small_over_many_assessments(tmp_path, broker, adl_model):
    protocol = (
        "{name: one, feature_set: isometric, attempts: 1, relax_s: 0.5, tasks: [name: glass]}"
    )
    (tmp_path / "one.yaml").write_text(protocol)
    settings = {"model": str(adl_model), "protocols": ["one.yaml"]}
    with (
        emulator(tmp_path / "port", "--rig", "platform", speed=30) as platform,
        RunningRecorder(tmp_path, broker.url) as recorder,
        RunningNode(tmp_path, broker, platform.sources, "platform", **settings) as node,
    ):
        sizes_mb = []
        for number in range(sized(6, 500)):
            node.assess(protocol="one" if number % 25 else "adl", attempts=1)
            sizes_mb.append(node.resident_mb())
        recorder.await_all_of(node.state_dir)
    print(
        "peak MB so far, at each fifth:",
        sizes_mb[len(sizes_mb) // 5 :: len(sizes_mb) // 5],
        sizes_mb[-1],
    )
    assert sizes_mb[-1] < min(80, sizes_mb[len(sizes_mb) // 5] + sized(4, 1))


def test_a_tare_that_a_crash_cut_short_is_not_run_again(tmp_path, broker):
    with (
        running("bridge", Weight(), tmp_path / "d", speed=5) as (_, sources),
        RunningNode(tmp_path, broker, sources) as node,
    ):
        tare = node.payload(sensor="toe")
        assert "unknown `sensor`" in node.send("tare", tare)["error"]
        wait_until(lambda: node.command("read")["ok"])
        # Writing to a pipe that nobody reads holds the node up in the middle of the tare.
        os.mkfifo(node.state_dir / f".tare.json.{node.process.pid}")
        broker.publish("rehabnode/v1/n1/cmd/tare", tare := tare | {"sensor": "thumb"})
        wait_until(lambda: node.stored("SELECT id FROM commands"))
        node.kill()
        node.start()
        wait_until(lambda: node.command("read")["ok"])
        assert "send a new `id`" in node.send("tare", tare)["error"]
        assert not (node.state_dir / "tare.json").exists()
