"""For each wire format: a decoder, and frames that the emulator's own code has made."""

from itertools import pairwise

import numpy as np

from edge.emulator.devices.netft import rdt_record
from edge.emulator.devices.ports import bota_frame, optoforce_frame, text_line
from edge.emulator.wire import sample_frames
from edge.kernels.frames import FIRST_CHANNEL, FrameStream

RATE_HZ = 1000
SERIAL = ("bridge", "bota", "optoforce", "text")
SETTINGS = {
    "bridge": {"counter_bits": 32, "clock_bits": 32, "clock_hz": 1e6},
    "bota": {"rate_hz": RATE_HZ, "clock_bits": 32, "clock_hz": 1e6},
    "optoforce": {"rate_hz": RATE_HZ, "counter_bits": 16},
    "netft": {"rate_hz": RATE_HZ, "counter_bits": 32, "datagrams": True},
    "text": {"rate_hz": RATE_HZ, "counter_bits": 32, "checksum": True},
}
_FRAME = {
    "bota": lambda n, row: bota_frame(0, row, 1000 * n),
    "optoforce": lambda n, row: optoforce_frame(n, 0, row),
    "netft": lambda n, row: rdt_record(n, 7 * n, 0, row),
    "text": text_line,
}


def stream_for(name, channels=6, **settings):
    return FrameStream(name, channels, **SETTINGS[name] | settings)


def frames_of(name, numbers, values):
    if name == "bridge":
        return sample_frames(np.asarray(numbers), RATE_HZ, np.zeros(len(values), int), values)
    return [_FRAME[name](int(n), row) for n, row in zip(numbers, values.tolist(), strict=True)]


def decode(stream, pieces):
    """All the rows, and their channels alone."""
    for piece in pieces:
        stream.feed(piece, 0.0)
    decoded = stream.take()
    rows = decoded.rows if decoded else np.empty((0, FIRST_CHANNEL + stream.state.channels))
    return rows, rows[:, FIRST_CHANNEL:]


def chopped(rng, data, pieces=40):
    cuts = [0, *np.sort(rng.integers(0, len(data), pieces)), len(data)]
    return [bytes(data[a:b]) for a, b in pairwise(cuts)]
