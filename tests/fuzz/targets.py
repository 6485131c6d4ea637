"""What the fuzzers start from, and what a file reader must hold to whatever it is given."""

from contextlib import suppress

import msgspec
import numpy as np

from edge.emulator.robot import encoder_counts, glide
from edge.errors import InputError
from edge.features import measure
from edge.files import recording
from edge.files.disk import seal_with_crc
from edge.files.inmotion import parse_inmotion
from edge.protocols import load_protocol
from edge.samples import Samples
from edge.sensors import SixAxis
from tests.support.rigs import INMOTION2
from tests.support.streams import SETTINGS, frames_of

FREE = load_protocol("free")
_HEAD = recording.MAGIC + bytes([recording.VERSION])


def frame_seeds(name):
    values = np.random.default_rng(0).integers(-99, 99, (12, 6))
    frames = frames_of(name, range(12), values) if name in SETTINGS else [values.tobytes()]
    return [bytes([5, option, 3, 6 * 40**big, 2, 23, 7, 63]) + b"".join(frames)
            for option in range(4) for big in (0, 1)]  # fmt: skip


def _path_m():
    return np.pad(glide(np.zeros(2), np.array([0, 0.14])), ((60, 60), (0, 0)), "edge")[::5]


def dat_seeds():
    rows = np.column_stack([np.arange(len(_path_m())), _path_m()])
    return [b"# imt log\ns logcolumns 3\ns Hz 40\n#####\n" + rows.tobytes()]


def recording_seeds():
    gauges = SixAxis(tuple(range(6)), np.eye(6).tolist(), (-99, 99), (0.5,) * 6)
    pushed = np.random.default_rng(0).integers(0, 2, (70, 6)) + 30 * (np.arange(70)[:, None] > 20)
    seeds = []
    for protocol, sensors, raw in (
        (FREE, {"hand": INMOTION2}, encoder_counts(_path_m())),
        (load_protocol("adl"), {"thumb": gauges}, pushed.astype("i4")),
    ):
        number = np.arange(len(raw))
        samples = Samples(number / 40, number / 40, number, np.zeros(len(raw), "u2"), raw)
        take = recording.Take(streams=[recording.Stream("s", sensors, samples)], origin="device")
        protocol = msgspec.structs.replace(protocol, tasks=protocol.tasks[:1])
        stored = recording.Recording(
            take=take, rig="r", protocol=protocol, side="left", task="t", attempt=1
        )
        seeds.append(recording.encode_recording(stored)[len(_HEAD) + 4 :])
    return seeds


def read_dat(data):
    with suppress(InputError):
        return measure(parse_inmotion(data, None), FREE)


def read_recording(body):
    """The checksum is made to fit, or nothing would get past it."""
    with suppress(InputError):
        stored = recording.decode_recording(_HEAD + seal_with_crc(body))
        return measure(stored.trial(), stored.protocol)


READERS = {"dat": (read_dat, dat_seeds), "recording": (read_recording, recording_seeds)}
