"""The ways in which paho and Mosquitto lose messages. Certificates are in test_site.py."""

import queue
import subprocess
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from edge.config import load_config
from edge.mqtt import ranges
from edge.mqtt.broker import Broker
from edge.mqtt.inbox import Inbox
from edge.mqtt.link import Acknowledged, Connected, Link
from edge.mqtt.outbox import Outbox
from edge.node.loop import Node
from edge.store import Store
from tests.support.broker import Mosquitto, wait_until
from tests.support.cli import command_line
from tests.support.delivery import RunningRecorder, fill_store
from tests.support.node import RunningNode
from tests.support.sizes import sized


def drained(node):
    wait_until(lambda: not node.stored("SELECT 1 FROM unsent LIMIT 1"), sized(60, 600))


def test_results_made_with_no_broker_survive_a_kill(tmp_path, broker, replay):
    fill_store(tmp_path / "state", 5, trials=2)
    node = RunningNode(tmp_path, broker, replay, "files", wait=False)
    broker.stop()
    with node:
        wait_until(lambda: "no broker" in node.log.read_text())
        node.kill()
        broker.start()
        with RunningRecorder(tmp_path, broker.url) as recorder:
            node.start(wait=False)
            recorder.await_all_of(node.state_dir)


def test_a_denied_publish_stays_unsent_and_status_says_why(tmp_path, replay):
    (tmp_path / "acl").write_text("topic deny rehabnode/v1/n1/result\ntopic readwrite #\n")
    fill_store(tmp_path / "state", 1)
    with (
        Mosquitto(tmp_path, f"acl_file {tmp_path / 'acl'}") as broker,
        RunningNode(tmp_path, broker, replay, "files", wait=False) as node,
    ):
        status = node.heard.next("status", lambda status: status["problems"])
    assert (status["backlog"], status["problems"]) == (
        1,
        ["the broker refuses results: Not authorized"],
    )


def test_1200_results_reach_a_recorder_whose_queue_holds_1000(tmp_path, broker, replay):
    fill_store(tmp_path / "state", 1200)
    with RunningRecorder(tmp_path, broker.url) as recorder:
        recorder.kill()
        with RunningNode(tmp_path, broker, replay, "files") as node:
            drained(node)
            recorder.start()
            recorder.await_all_of(node.state_dir)
    assert len(node.heard.so_far("result")) <= 1200  # a plain subscriber gets no repeats
    assert len(node.heard.so_far("backfill")) >= 200


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_the_node_does_not_outlive_its_network_thread(tmp_path, broker, replay, monkeypatch):
    running = RunningNode(tmp_path, broker, replay, "files")
    put = Inbox.put
    monkeypatch.setattr(Inbox, "put", lambda inbox, e: 1 / 0 if b"die" in e else put(inbox, e))

    def kill_it():
        running.heard.next("status")
        broker.publish("rehabnode/v1/n1/cmd/start", b"die")

    threading.Thread(target=kill_it).start()
    with pytest.raises(RuntimeError, match="network thread has died"):
        Node(load_config(running.config)).run()


def test_a_result_over_the_brokers_limit_blocks_nothing_and_is_archived(tmp_path, replay):
    fill_store(tmp_path / "state", 1, trials=1, cautions=["x" * 30_000])
    fill_store(tmp_path / "state", 1, trials=1)
    with (
        Mosquitto(tmp_path, "max_packet_size 10000") as broker,
        RunningNode(tmp_path, broker, replay, "files") as node,
    ):
        assert node.heard.next("result")["sequence"] == 2
        with RunningRecorder(tmp_path, broker.url) as recorder:
            recorder.await_all_of(node.state_dir)
    assert "over the broker's limit" in node.log.read_text()


def test_a_long_backlog_drains_in_bounded_memory(tmp_path, broker, replay):
    """At full size there are more results than MQTT has message ids."""
    fill_store(tmp_path / "state", sized(3000, 70_000))
    node = RunningNode(tmp_path, broker, replay, "files", wait=False)
    node.heard.close()
    with RunningRecorder(tmp_path, broker.url) as recorder, node:
        started_s = time.monotonic()
        drained(node)
        recorder.await_all_of(node.state_dir, timeout_s=600)
        sizes_mb = node.resident_mb(), recorder.resident_mb()
    print(f"{time.monotonic() - started_s:.0f} s; node and recorder peaked at {sizes_mb} MB")
    assert sizes_mb[0] < 80 and sizes_mb[1] < 120


def test_an_acknowledgement_may_come_before_publish_returns(tmp_path, broker):
    class Slow(Link):
        def publish(self, *arguments):
            queued, mid = events.qsize(), super().publish(*arguments)
            wait_until(lambda: events.qsize() > queued)
            return mid

    fill_store(tmp_path, 30)
    events = queue.SimpleQueue()
    link = Slow(Broker(broker.url), ["none"], events.put, client_id="n")
    link.start()
    assert events.get(timeout=10) == Connected()
    with closing(link), closing(Store(tmp_path)) as store:
        outbox = Outbox(store, link, "t")
        while store.backlog():
            outbox.send()
            assert isinstance(event := events.get(timeout=10), Acknowledged)
            assert outbox.acknowledged(event) and outbox.note_taken()


def test_commands_are_heard_after_the_broker_restarts(tmp_path, broker, replay):
    with RunningNode(tmp_path, broker, replay, "files") as node:
        broker.kill()
        broker.start()
        node.heard = broker.subscribe("rehabnode/v1/n1/#")
        node.heard.next("status")
        assert node.assess(protocol="free")["counts"]["valid"] == 3


@pytest.mark.parametrize("version", ["5", "'3.1.1'"])
def test_a_named_subscriber_gets_what_came_while_it_was_away(tmp_path, broker, replay, version):
    (tmp_path / "b.yaml").write_text(f"{{url: '{broker.url}', version: {version}}}")
    watch = command_line("watch", "--broker", tmp_path / "b.yaml", "--session", "w", "--json")
    with subprocess.Popen(watch, stderr=subprocess.PIPE) as first:
        first.stderr.readline()
        first.kill()
    with RunningNode(tmp_path, broker, replay, "files") as node:
        result = node.assess(protocol="free")
    assert result["id"].encode() in subprocess.check_output([*watch, "--count", "1"], timeout=30)


@pytest.mark.parametrize("version", [5, "3.1.1"])
def test_a_retained_command_runs_at_most_once_over_restarts(tmp_path, broker, replay, version):
    node = RunningNode(tmp_path, broker, replay, "files")
    node.config.write_text(
        node.config.read_text().replace("  url:", f"  version: '{version}'\n  url:")
    )
    with node:
        start = node.payload(assessment="a", subject="s", side="left", protocol="free")
        assert node.send("start", start, "-r")["ok"] == (version != 5)
        for _ in range(2):
            node.kill()
            node.start(wait=False)
            assert "retained" in node.heard.next("reply")["error"]
    assert len(node.stored("SELECT id FROM assessments")) == (version != 5)


def test_a_result_outlives_a_broker_that_acknowledged_it_and_died(tmp_path, broker, replay):
    with RunningRecorder(tmp_path, broker.url) as recorder:
        recorder.kill()
        with RunningNode(tmp_path, broker, replay, "files") as node:
            node.assess(protocol="free")
            drained(node)
            broker.kill()
            broker.start()
            recorder.start()
            recorder.await_all_of(node.state_dir)


def test_a_link_closes_while_its_thread_is_ending(broker, monkeypatch):
    events, stopping, current_thread = queue.Queue(), threading.Event(), threading.current_thread

    def deliver(event):
        events.put(event)
        if not isinstance(event, Connected):
            stopping.wait(10)

    def once_the_thread_has_ended():
        """paho asks this between its two looks at the thread."""
        stopping.set()
        link._client.network_thread.join(10)
        return current_thread()

    link = Link(Broker(broker.url), ["a"], deliver, client_id="c")
    link.start()
    assert events.get(timeout=10) == Connected()
    delaying = SimpleNamespace(current_thread=once_the_thread_has_ended)
    monkeypatch.setattr("paho.mqtt.client.threading", delaying)
    link.close()
    assert stopping.is_set() and not link.is_alive()


def test_ranges_are_the_set_of_their_numbers():
    held, numbers = [], set()
    for number in np.random.default_rng(0).integers(1, 60, 150).tolist():
        ranges.add(held, number)
        numbers.add(number)
        assert {n for n in range(70) if ranges.holds(held, n)} == numbers
        lacking = [n for low, high in ranges.gaps(held, 9, 50) for n in range(low, high + 1)]
        assert lacking == sorted(set(range(9, 51)) - numbers)
        assert len(held) == sum(n - 1 not in numbers for n in numbers)
