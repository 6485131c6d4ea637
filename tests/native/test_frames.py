"""The C decoders against published bytes, a real capture, and the emulator's encoders."""

import struct

import numpy as np
import pytest

from edge.emulator.devices.ports import bota_frame, optoforce_frame
from edge.kernels.frames import Element, FrameStream
from edge.samples import OVERLOAD, SENSOR_FAULT
from tests.support.streams import SERIAL, SETTINGS, chopped, decode, frames_of, stream_for

BOTA_LOAD = "00 00 C0 3F 00 00 10 C0 00 00 20 41 00 00 00 3E 00 00 80 BD 00 00 00 3F"
LOAD = [1.5, -2.25, 10, 0.125, -0.0625, 0.5]


def values_for(seed, count, channels=6):
    return np.random.default_rng(seed).integers(-(2**15), 2**15, (count, channels))


@pytest.mark.parametrize(
    ("name", "frame", "flags", "values"),
    [
        ("bota", f"AA 00 00 {BOTA_LOAD} 40 42 0F 00 00 00 CC 41 F0 BA", 0, LOAD),
        ("bota", f"AA 02 00 {BOTA_LOAD} AA AA AA AA 00 00 CC 41 27 E9", OVERLOAD, LOAD),
        (
            "optoforce",
            "AA 07 08 10 03 E8 00 00 00 96 FF 1F 03 E8 00 7D FF C2 01 F4 07 86",
            0,
            [150, -225, 1000, 125, -62, 500],
        ),
        (
            "netft",
            "00000001 00001B58 00000000 0016E360 FFDDAAF0 00989680 0001E848 FFFF0BDC 0007A120",
            0,
            np.multiply(LOAD, 1e6),
        ),
    ],
)
def test_worked_examples(name, frame, flags, values):
    rows, found = decode(stream_for(name), [bytes.fromhex(frame)])
    np.testing.assert_array_equal(found, [values])
    assert rows[0, 3] == flags


@pytest.mark.parametrize(
    ("status", "flags"),
    [(0x80010000, 0), (0x80020000, OVERLOAD), (0x80000000, SENSOR_FAULT), (0x100, SENSOR_FAULT)],
)
def test_a_net_fts_latched_threshold_is_no_fault(status, flags):
    rows, _ = decode(stream_for("netft"), [struct.pack(">III24x", 1, 1, status)])
    assert rows[0, 3] == flags


def test_the_real_optoforce_capture(data):
    capture = (data / "hardware/optoforce-capture.bin").read_bytes()
    stream = stream_for("optoforce", 3)
    rows, counts = decode(stream, chopped(np.random.default_rng(0), capture, 500))
    assert (len(rows), stream.state.lost) == (34_320, 54)
    assert (np.diff(rows[:, 2]) == 2).sum() == 54
    assert counts[0].tolist() == [-9, -5, 7]


@pytest.mark.parametrize("channels", [1, 2, 48, 253])
@pytest.mark.parametrize("name", ["bridge", "text"])
def test_frames_of_any_width_survive_any_chopping(name, channels):
    rng = np.random.default_rng(channels)
    values = rng.integers(-(2**31), 2**31, (600, channels))
    data = b"".join(frames_of(name, range(600), values))
    for pieces in (chopped(rng, data), [data]):
        rows, found = decode(stream_for(name, channels), pieces)
        np.testing.assert_array_equal(found, values)
        np.testing.assert_allclose(rows[:, 0], np.arange(600) / 1000)


@pytest.mark.parametrize("name", SERIAL)
def test_a_false_header_or_damaged_byte_costs_only_its_own_frame(name):
    # Steady values that look like every format's header.
    values = np.tile([-22009, 2064, 23205, -21846, 2570, 10], (150, 1))
    frames = frames_of(name, 0xAAAAAAAA // 1000 + np.arange(150), values)
    rng, hit = np.random.default_rng(0), frames[2]
    for at in range(len(hit)):
        assert len(decode(stream_for(name), [b"".join(frames)[at:]])[0]) >= 149
        flipped = hit[:at] + bytes([hit[at] ^ 1 << at % 8]) + hit[at + 1 :]
        for damaged in (hit[:at] + hit[at + 1 :], hit[:at] + b"\xaa" + hit[at:], flipped):
            data = b"".join([*frames[:2], damaged, *frames[3:]])
            rows, found = decode(stream_for(name), chopped(rng, data))
            assert set(rows[:, 2]) >= {1, 2, *range(4, 151)}
            assert (found == values[0]).all()


@pytest.mark.parametrize("name", SERIAL)
def test_a_uart_that_drops_eight_bytes_at_a_time_loses_what_the_counter_says(name):
    rng, values = np.random.default_rng(1), values_for(1, 2000)
    data = bytearray(b"".join(frames_of(name, range(2000), values)))
    for at in np.sort(rng.integers(200, len(data) - 4000, 100))[::-1]:
        del data[at : at + 8]
    stream = stream_for(name)
    rows, found = decode(stream, chopped(rng, data))
    np.testing.assert_array_equal(found, values[rows[:, 2].astype(int) - 1])
    assert 80 < stream.state.lost == 2000 - len(rows) < 200


def test_optoforce_variants_and_replies_do_not_hide_the_right_frames():
    reply = bytes.fromhex("AA 00 50 01 00 00 FB")
    frames = (optoforce_frame(n, 0, [n] * axes) + reply for n in range(9) for axes in (3, 6, 12))
    stream = stream_for("optoforce")
    assert decode(stream, frames)[1][:, 0].tolist() == list(range(9))
    assert (stream.state.skipped_bytes, stream.state.other_channels) == (0, 12)


@pytest.mark.parametrize("step", [1, 10])
def test_an_optoforce_counter_may_count_frames_or_milliseconds(step):
    numbers = np.delete(np.arange(50), 20)
    stream = stream_for("optoforce", rate_hz=100, counter_step=10)
    rows, _ = decode(stream, frames_of("optoforce", numbers * step, values_for(0, 49)))
    np.testing.assert_allclose(rows[:, 0], numbers / 100)
    assert stream.state.lost == 1


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("wrap", [2**16, 2**32 // 1000, 2**32])
def test_counters_and_clocks_wrap_and_lost_samples_are_counted(name, wrap):
    numbers = np.delete(np.arange(100), [40, 41, 70])
    stream = stream_for(name)
    rows, _ = decode(stream, frames_of(name, wrap - 50 + numbers, values_for(0, 97)))
    np.testing.assert_allclose(rows[:, 0], numbers / 1000)
    assert stream.state.lost == 3


@pytest.mark.parametrize("away_s", [0.0, 3.0])
def test_a_restarted_device_leaves_a_gap(away_s):
    stream, values = stream_for("bridge"), values_for(0, 10)
    stream.feed(b"".join(frames_of("bridge", range(500, 510), values)), 100.0)
    before = stream.take()
    stream.feed(b"".join(frames_of("bridge", range(10), values)), 100.0 + away_s)
    after = stream.take()
    assert after.rows[0, 0] - before.rows[-1, 0] == pytest.approx(max(away_s, 0.25))
    assert after.broken


def test_late_repeated_and_cut_datagrams_give_no_sample():
    frames = frames_of("netft", range(6), values_for(0, 6))
    arrived = [frames[i] for i in (0, 2, 1, 2)] + [frames[3][:-1], frames[4] + frames[5]]
    rows, _ = decode(stream_for("netft"), arrived)
    assert rows[:, 2].tolist() == [1, 3, 5, 6]


def test_a_float_that_is_no_number_is_a_lost_sample():
    frames = [
        bota_frame(0, [value] * 6, 1000 * n) for n, value in enumerate([1, np.nan, np.inf, 2])
    ]
    stream = stream_for("bota")
    assert (decode(stream, frames)[1][:, 0].tolist(), stream.state.lost) == ([1, 2], 2)


def test_text_lines_as_sketches_print_them():
    lines = b"booting\n1, 2.5, -3\r\n2\t4e1\t5\n\n3;6;nan\n4 7\n5 8 1e999\n6.5 1 1\n7 9 10 \n"
    stream = stream_for("text", 2, checksum=False)
    assert decode(stream, [lines])[1].tolist() == [[2.5, -3], [40, 5], [9, 10]]
    assert stream.state.lost == 4


def test_filler_bits_in_a_scan_are_ignored():
    stream = FrameStream("scans", 6, rate_hz=1000)
    stream.lay_out(24, [Element(4 * i, 4, 24, 8, True, True) for i in range(6)])
    scan = bytes.fromhex("0000017E FFFFFF01 7FFFFFFF 800000AA 0F424011 F0BDC0FF")
    assert decode(stream, [scan])[1].tolist() == [[1, -1, 8388607, -8388608, 1000000, -1000000]]


@pytest.mark.parametrize("name", SERIAL)
def test_noise_gives_no_samples(name):
    alphabet = list(b"".join(frames_of(name, [0], np.zeros((1, 6), int)))[:8])
    noise = np.random.default_rng(0).choice([*alphabet, 10], 100_000).astype("u1")
    assert len(decode(stream_for(name), [noise.tobytes()])[0]) == 0
