"""A whole node on several devices, in real time."""

import time
import zlib

import numpy as np
import pytest

import rehabnode
from calibration.simulation.cohorts import simulated_fma
from edge.emulator import wire
from edge.emulator.people import Person
from edge.emulator.platform import PersonAtPlatform
from edge.files.recording import decode_recording
from edge.protocols import load_protocol
from edge.trial import SENSORS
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


def trained_at_1_khz(folder):
    """Norms belong to their rig: the filter leaves less of a faster sensor's noise."""
    rows, groups, scores, time_s = [], [], [], np.arange(6000) / 1000
    for seed, severity in enumerate([0] * 20 + np.linspace(0.15, 0.95, 20).tolist(), 100):
        seated, features = PersonAtPlatform([Person(severity, seed)]), {}
        for number, task in enumerate(load_protocol("adl").tasks):
            loads = []
            for phase, span_s in ((wire.READY, time_s[:3000]), (wire.GO, 3 + time_s[:5000])):
                seated.prompt(wire.Prompt(2 * number + phase, 1, phase, number, False, None))
                loads.append(seated.loads(8 * number + span_s))
            sensors = dict(zip(SENSORS, np.concatenate(loads)[2000:].swapaxes(0, 1), strict=True))
            effort = rehabnode.isometric_features(time_s, sensors, cue_s=1)
            features |= {f"{task.name}.1.{name}": v for name, v in effort.features.items()}
        rows.append([*features.values()])
        scores.append(simulated_fma(Person(severity, seed), 1))
        groups.append("stroke" if severity else "control")
    cohort = rehabnode.cohort_of(rows, groups, names=[*features], clinical={"fma": scores})
    (path := folder / "model.tflite").write_bytes(
        rehabnode.train(cohort, rig="platform").model.data
    )
    return path


def test_48_channels_and_two_encoders_at_1_khz(tmp_path, broker, adl_model):
    model = trained_at_1_khz(tmp_path) if sized(False, True) else adl_model
    drifts, links = np.array([50e-6, -50e-6]), [tmp_path / "a", tmp_path / "b"]
    options = "--link", links[1], "--drift-ppm", 50, "--drift-ppm", -50, "--person", "moderate"
    with (
        emulator(links[0], "--rig", "platform", "--rate-hz", 1000, *options, speed=1) as platform,
        emulator(tmp_path / "r", "--rate-hz", 1000, speed=1) as robot,
    ):
        sources = [*platform.sources, robot.sources[0] | {"name": "robot"}]
        with RunningNode(tmp_path, broker, sources, "platform", model=str(model)) as node:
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
    assert sized(True, all(result["score"] for result in results))
    assert sized(True, {result["counts"]["completed"] for result in results} == {6})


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
