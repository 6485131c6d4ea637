"""A whole node on several devices, in real time."""

import time
import zlib

import numpy as np
import pytest

from edge.files.recording import decode_recording
from tests.support.listening import Listening
from tests.support.node import RunningNode, emulator
from tests.support.sizes import sized

BRIEF = """
name: brief
feature_set: isometric
attempts: 1
relax_s: 0.5
effort_s: 3.5
max_repeats: 0
tasks: [{name: glass}]
"""


def recordings(node):
    return map(decode_recording, node.stored("SELECT recording FROM trials ORDER BY rowid"))


def assess_briefly(tmp_path, broker, *options):
    (tmp_path / "brief.yaml").write_text(BRIEF)
    cues = "--broker", broker.url, "--node", "n1"
    with (
        emulator(tmp_path / "d0", "--rig", "platform", *cues, *options, speed=1) as rig,
        RunningNode(tmp_path, broker, rig.sources, protocols=["brief.yaml"]) as node,
    ):
        return node.assess(protocol="brief"), node


def test_five_kinds_of_device_measure_one_effort_together(tmp_path, broker):
    kinds = "bota", "optoforce", "netft", "ads131e08", "text"
    options = [word for kind in kinds for word in ("--device", kind)]
    options += [word for i in range(1, 5) for word in ("--link", tmp_path / f"d{i}")]
    result, node = assess_briefly(tmp_path, broker, *options)
    assert (result["origin"], result["trials"][0]["outcome"]) == ("emulated", "completed")
    (stored,) = recordings(node)
    named = {stream.source: stream.calibration for stream in stored.take.streams}
    assert named == result["versions"]["calibration"]
    assert len(set(named.values())) == 5


@pytest.mark.parametrize(("device", "fault"), [("bota", "saturated"), ("optoforce", "frozen")])
def test_a_dead_sensor_gives_no_features(tmp_path, broker, device, fault):
    result, _ = assess_briefly(tmp_path, broker, "--device", device, "--fault", fault)
    (trial,) = result["trials"]
    assert (trial["outcome"], result["score"]) == ("fault", None)
    assert f"{fault}: thumb" in str(trial["problems"])


def test_48_channels_and_two_encoders_at_1_khz(tmp_path, broker, adl_model):
    drifts, links = np.array([50e-6, -50e-6]), [tmp_path / "a", tmp_path / "b"]
    options = "--link", links[1], "--drift-ppm", 50, "--drift-ppm", -50, "--person", "moderate"
    with (
        emulator(links[0], "--rig", "platform", "--rate-hz", 1000, *options, speed=1) as platform,
        emulator(tmp_path / "r", "--rate-hz", 1000, speed=1) as robot,
    ):
        sources = [*platform.sources, robot.sources[0] | {"name": "robot"}]
        with RunningNode(tmp_path, broker, sources, "platform", model=str(adl_model)) as node:
            started_s, cpu_s, sizes_mb, results = time.monotonic(), node.cpu_s(), [], []
            while time.monotonic() < started_s + sized(0.1, 600):
                assessment = node.begin(protocol="adl", attempts=1)
                if sized(True, False):
                    node.heard.next("trial")
                    node.command("stop", assessment=assessment)
                results.append(node.result(assessment))
                sizes_mb.append(node.resident_mb())
            took_s = time.monotonic() - started_s
            print(
                f"{took_s:.0f} s; per cent of a core by thread",
                100 * (node.cpu_s() - cpu_s) / took_s,
            )
            node.heard.so_far("status")
            node.begin(protocol="adl")
            health = node.heard.next("status")["sources"].values()
    assert [(h["lost_samples"], h["interruptions"]) for h in health] == [(0, 0)] * 3
    assert min(h["samples"] for h in health) > 990 * took_s
    apart_s = []
    for stored in recordings(node):
        lags_s = []
        for stream, link, drift in zip(stored.take.streams, links, drifts, strict=True):
            switched_on_s = zlib.crc32(link.name.encode()) / 1000
            true_s = (stream.samples.device_s - switched_on_s) % (2**32 / 1e6) / (1 + drift)
            lags_s.append((stream.samples.time_s - true_s)[[0, -1]])
        apart_s.append(np.abs(lags_s[0] - lags_s[1]).max())
    print(f"MB {sizes_mb}; {len(apart_s)} trials at most {max(apart_s) * 1e3:.3f} ms apart")
    assert max(apart_s) < 0.001
    assert max(sizes_mb) < min(80, sizes_mb[min(2, len(sizes_mb) - 1)] + 2)
    if sized(False, True):
        # The model knows the noise of 100 Hz, so it finds some of these people unlike its own.
        assert all(r["score"] or r["withheld"].startswith("outside_support") for r in results)
        assert any(r["score"] for r in results)
        assert {r["counts"]["completed"] for r in results} == {6}


def test_at_ten_times_the_rate_any_loss_is_counted_exactly(tmp_path):
    options = "--rig", "platform", "--rate-hz", 10_000, "--link", tmp_path / "b"
    with (
        emulator(tmp_path / "a", *options, speed=1) as platform,
        Listening(tmp_path, platform.sources) as rig,
    ):
        rig.until_each_has(sized(0.5, 10))
        print("lost before a stall:", [feed.health.lost_samples for feed in rig.feeds])
        rig.stall(0.5)
        rig.until_each_has(sized(2, 12))
    for feed in rig.feeds:
        # By the device's clock, where the node goes by its counter.
        taken = np.rint(np.diff(rig.samples(feed).device_s) % (2**32 / 1e6) * 10_000)
        assert 1000 < (taken - 1).sum() == feed.health.lost_samples
