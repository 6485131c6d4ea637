"""Each driver against its emulated device, and the ways in which such devices fail in the field."""

import os
import time

import numpy as np
import pytest

from edge.emulator.devices import DEVICES
from edge.emulator.faults import Fault
from edge.emulator.robot import Robot, glide
from edge.errors import InputError
from edge.samples import EMULATED, SENSOR_FAULT
from edge.sources.drivers.iio import lay_out
from tests.support.listening import Listening
from tests.support.node import Weight, emulator, running

FORCE_DEVICES = [name for name, kind in DEVICES.items() if "platform" in kind.rigs]
LOAD = Weight.load


@pytest.mark.parametrize("name", FORCE_DEVICES)
def test_every_axis_has_its_sign_and_scale_and_samples_are_even(name, tmp_path):
    with running(name, Weight(), tmp_path / "d") as (device, sources):
        with Listening(tmp_path, sources) as rig:
            rig.until_each_has(1.2)
            reading = rig.sensing.read()["thumb"]
        samples = rig.samples(rig.feeds[0])[5:]
    np.testing.assert_allclose(reading.values, LOAD, rtol=2e-3)
    steps_s = np.diff(samples.time_s) / np.diff(samples.number)
    np.testing.assert_allclose(steps_s, 1 / device.rate_hz, rtol=0.05)
    assert (samples.flags == EMULATED).all()


@pytest.mark.parametrize(
    ("types", "offsets", "size"),
    [
        ("32 32 32 32 32 32", [0, 4, 8, 12, 16, 20], 24),
        ("32 32 32 64", [0, 4, 8, 16], 24),
        ("16 16 16 16 16 16 64", [0, 2, 4, 6, 8, 10, 16], 24),
        ("32 16", [0, 4], 8),
        ("16 32 32 64", [0, 4, 8, 16], 24),
    ],
)
def test_iio_scans_are_padded_as_the_kernel_pads_them(types, offsets, size):
    scan_bytes, elements = lay_out([f"le:s12/{bits}>>4" for bits in types.split()])
    assert ([element.offset for element in elements], scan_bytes) == (offsets, size)


def test_iio_stamps_by_the_monotonic_clock_and_is_left_stopped(tmp_path):
    with running("ad7779", Weight(), tmp_path / "d") as (_, sources):
        with Listening(tmp_path, sources) as rig:
            rig.until_each_has(0.2)
        assert rig.samples(rig.feeds[0]).device_s[-1] == pytest.approx(time.monotonic(), abs=5)
        assert (tmp_path / "d/iio:device3/buffer/enable").read_text() == "0"


@pytest.mark.parametrize("name", ["ads131e08", "ad7779", "bota", "bridge"])
def test_a_stalled_reader_counts_what_it_lost_and_leaves_a_gap(name, tmp_path):
    rate = {"rate_hz": 800 if name == "bota" else 1000}
    with (
        running(name, Weight(), tmp_path / "d", **rate) as (device, sources),
        Listening(tmp_path, sources) as rig,
    ):
        rig.until_each_has(0.3)
        rig.stall(3.5)
        rig.until_each_has(4.2)
    samples = rig.samples(rig.feeds[0])
    gaps_s = np.diff(samples.time_s) - 1 / device.rate_hz
    assert gaps_s.max() > 0.5
    missing = samples.number[-1] - samples.number[0] + 1 - len(samples)
    assert (
        rig.feeds[0].health.lost_samples
        == missing
        == pytest.approx(gaps_s.sum() * device.rate_hz, abs=2)
    )
    errors = rig.feeds[0].sensors["thumb"].convert(samples.raw) / LOAD - 1
    assert np.abs(errors).max() < 0.01


def test_usb_bursts_lose_nothing_and_leave_no_trace_in_the_times(tmp_path):
    with running("bota", Weight(), tmp_path / "d", rate_hz=800) as (device, sources):
        send, held, due_s = device.outlet.send, [], [0.0]

        def in_bursts(frames):
            held.extend(frames)
            if time.monotonic() > due_s[0]:
                due_s[0] = time.monotonic() + 0.016
                send(held[:])
                held.clear()

        device.outlet.send = in_bursts
        with Listening(tmp_path, sources) as rig:
            rig.until_each_has(1)
    np.testing.assert_allclose(np.diff(rig.samples(rig.feeds[0]).time_s), 1 / 800)


def test_eight_fast_streams_take_few_reads_and_leave_no_backlog(tmp_path, monkeypatch):
    links = [word for i in range(1, 8) for word in ("--link", tmp_path / f"p{i}")]
    options = "--rig", "platform", "--device", "bota", "--rate-hz", 800, *links
    sizes, read = [], os.read
    with emulator(tmp_path / "p0", *options, speed=1) as devices:
        with Listening(tmp_path, devices.sources) as rig:
            rig.until_each_has(0.2)
            monkeypatch.setattr(os, "read", lambda *a: sizes.append(len(data := read(*a))) or data)
            rig.until_each_has(2.2)
        monkeypatch.undo()
    assert np.mean(sizes) > 6 * 37
    assert [feed.health.lost_samples for feed in rig.feeds] == [0] * 8


def test_a_port_has_one_reader_and_comes_back_while_the_others_run(tmp_path):
    options = "--rig", "platform", "--device", "bota", "--link", tmp_path / "b"
    with (
        emulator(tmp_path / "a", *options, "--fault", "unplug@3-4", speed=1) as devices,
        Listening(tmp_path, devices.sources) as rig,
    ):
        rig.until_each_has(0.1)
        pulled, other = rig.feeds
        with Listening(tmp_path, devices.sources[1:]) as second:
            second.until(lambda: second.feeds[0].problem.startswith("in_use"))
        rig.until(lambda: pulled.health.interruptions and not pulled.problem)
    assert pulled.health.last_interruption.startswith("unplugged")
    assert np.diff(rig.samples(pulled).time_s).max() > 0.9
    assert pulled.health.lost_samples > 0.9 * 400
    assert (other.health.lost_samples, other.health.interruptions) == (0, 0)


@pytest.mark.parametrize("fault", ["frozen", "saturated"])
def test_a_dead_sensor_cannot_be_tared(fault, tmp_path):
    with (
        running("ads131e08", Weight(), tmp_path / "d", schedule=[Fault(fault)]) as (_, sources),
        Listening(tmp_path, sources) as rig,
    ):
        rig.until_each_has(1.7)
        with pytest.raises(InputError, match=f"cannot tare: {fault}: thumb"):
            rig.sensing.tare(None)


def test_a_tare_outlives_the_node(tmp_path):
    with running("netft", Weight(), tmp_path / "d") as (_, sources):
        with Listening(tmp_path, sources) as rig:
            rig.until_each_has(1.1)
            rig.sensing.tare("thumb")
        with Listening(tmp_path, sources) as rig:
            rig.until_each_has(1.1)
            np.testing.assert_allclose(rig.sensing.read()["thumb"].values, 0, atol=0.02)


def test_counters_must_be_homed_and_again_after_losing_power(tmp_path):
    robot, north_m = Robot(np.zeros(2)), np.array([0, 0.14])

    with (
        running("ls7366r", robot, tmp_path / "d", schedule=[Fault("noise")]) as (device, sources),
        Listening(tmp_path, sources) as rig,
    ):
        (feed,) = rig.feeds
        rig.until_each_has(1.1)
        assert feed.problem.startswith("unhomed")
        assert (rig.samples(feed).flags & SENSOR_FAULT).all()
        rig.sensing.home()
        robot.follow(np.concatenate([glide(np.zeros(2), north_m), glide(north_m, np.zeros(2))]))
        rig.until_each_has(4.6)
        path_m = feed.sensors["hand"].convert(rig.samples(feed).raw)
        assert path_m[:, 1].max() == pytest.approx(0.14, abs=2e-4)
        assert np.abs(path_m[:, 0]).max() < 2e-3  # so no damaged count got through
        assert rig.sensing.home()["hand"].slip_m < 1e-6
        device.schedule = [Fault("power")]
        rig.until(lambda: "after power_lost" in (feed.problem or ""))
        assert rig.samples(feed).flags[-1] & SENSOR_FAULT
