"""CPU time for each calibrated sample, of eight emulated Bota sensors at 800 Hz.

Both sides wake as often, drain the same pseudo-terminals, check the CRC, unwrap the clock, and
end with each sensor's times and loads as arrays.
"""

import binascii
import os
import queue
import struct
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import serial

from edge.acquisition.sensing import Sensing
from edge.config import load_config
from edge.samples import Samples
from edge.sources.interface import Cue
from edge.sources.live import PERIOD_S
from tests.support.listening import write_config
from tests.support.node import emulator

SECONDS, ROUNDS = 4, 3
_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_FRAME = struct.Struct("<xH6fI6x")


def _ours(config):
    arrivals = queue.SimpleQueue()
    sensing = Sensing(config, arrivals.put)
    runs = {name: [] for name in sensing.feeds}
    sensing.acquisition.start()
    while any(feed.problem for feed in sensing.feeds.values()):
        sensing.accept(arrivals.get())
    sensing.show(Cue(1, "go"), next(iter(runs)))  # as during an assessment
    started_s, until_s = time.process_time(), time.monotonic() + SECONDS
    while time.monotonic() < until_s:
        for name, samples in sensing.accept(arrivals.get()).items():
            runs[name].append(samples)
    found = []
    for name, feed in sensing.feeds.items():
        samples, (sensor,) = Samples.join(runs[name]), feed.sensors.values()
        found.append((samples.time_s, sensor.convert(samples.raw)))
    took_s = time.process_time() - started_s
    sensing.acquisition.stop()
    return took_s, found


def _frames(data, rows):
    """The CRC is the standard library's, in C. Over a frame and its own CRC, it is a constant."""
    mirrored, at = data.translate(_REVERSED), 0
    while 0 <= (at := data.find(b"\xaa", at)) <= len(data) - 37:
        if binascii.crc_hqx(mirrored[at + 1 : at + 37], 0xFFFF) == 0x1D0F:
            rows.append(_FRAME.unpack_from(data, at))
            at += 37
        else:
            at += 1
    return data[at:] if at >= 0 else b""


def _baseline(period_s, config):
    ports = [serial.Serial(str(source.port), source.baud, timeout=0) for source in config.sources]
    unread, rows = [b""] * len(ports), [[] for _ in ports]
    started_s, until_s = time.process_time(), time.monotonic() + SECONDS
    while time.monotonic() < until_s:
        time.sleep(period_s)
        for i, port in enumerate(ports):
            unread[i] = _frames(unread[i] + port.read(4096), rows[i])
    found = []
    for table in map(np.array, rows):
        time_s = np.cumsum(np.diff(table[:, 7], prepend=table[0, 7]) % 2**32) / 1e6
        found.append((time_s, table[:, 1:7] @ np.eye(6)))
    took_s = time.process_time() - started_s
    for port in ports:
        port.close()
    return took_s, found


def _floor(config):
    ports = [serial.Serial(str(source.port), source.baud, timeout=0) for source in config.sources]
    pieces = {port.fileno(): [] for port in ports}
    started_s, until_s = time.process_time(), time.monotonic() + SECONDS
    while time.monotonic() < until_s:
        time.sleep(PERIOD_S)
        for descriptor, read in pieces.items():
            read.append(os.read(descriptor, 4096))
    took_s = time.process_time() - started_s
    for port in ports:
        port.close()
    counts = (sum(map(len, read)) // 37 for read in pieces.values())
    return took_s, [(np.arange(count) / 800, range(count)) for count in counts]


def _per_sample_s(took_s, found):
    for time_s, loads in found:
        assert len(loads) > 740 * SECONDS
        np.testing.assert_allclose(np.diff(time_s[len(time_s) // 2 :]), 1 / 800)
    return took_s / sum(len(loads) for _, loads in found)


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        links = [word for i in range(1, 8) for word in ("--link", folder / f"p{i}")]
        options = "--rig", "platform", "--device", "bota", "--rate-hz", 800, *links
        with emulator(folder / "p0", *options, speed=1) as devices:
            config = load_config(write_config(folder, devices.sources))
            sides = _ours, partial(_baseline, PERIOD_S), partial(_baseline, 0.01), _floor
            times_s = [[_per_sample_s(*side(config)) for side in sides] for _ in range(ROUNDS)]
    ours_s, alike_s, eager_s, floor_s = np.median(times_s, axis=0).tolist()
    yield "", (ours_s, alike_s)
    yield "against_reading_every_10_ms", (ours_s, eager_s)
    yield "against_only_waking_and_reading", (ours_s, floor_s)
