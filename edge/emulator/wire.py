"""The device's side of the bridge frame, written from docs/bridge.md."""

import struct
import zlib
from typing import NamedTuple

import numpy as np

SYNC = b"\xa5\x5a"
ASSISTED, EMULATED, FAULT = 1, 2, 4
IDLE, READY, GO = range(3)
_CUE = struct.Struct("<2sBBHHBBBBiiI")


class Prompt(NamedTuple):
    """A cue, as the device receives it."""

    number: int
    assessment: int
    phase: int
    task_index: int
    left: bool
    place_m: tuple[float, float] | None


def sample_frames(
    numbers: np.ndarray, rate_hz: float, flags: np.ndarray, counts: np.ndarray
) -> list[bytes]:
    channels = counts.shape[1]
    bodies = np.zeros(len(counts), f"u1,u1,<u2,<u4,<u4,<u2,({channels},)<i4")
    clock_us = np.rint(numbers * (1e6 / rate_hz)).astype(np.int64)
    fields = 1, 1, 10 + 4 * channels, numbers % 2**32, clock_us % 2**32, flags, counts
    for name, value in zip(bodies.dtype.names or (), fields, strict=True):
        bodies[name] = value
    data, size = bodies.tobytes(), bodies.itemsize
    pieces = (data[at : at + size] for at in range(0, len(data), size))
    return [SYNC + body + zlib.crc32(body).to_bytes(4, "little") for body in pieces]


def read_prompts(data: bytes) -> tuple[list[Prompt], bytes]:
    """The intact cues in `data`, and the bytes that may begin another."""
    prompts = []
    while len(data) >= _CUE.size:
        sync, _, kind, _, number, assessment, phase, task, flags, x_um, y_um, crc = (
            _CUE.unpack_from(data)
        )
        if sync != SYNC or kind != 2 or crc != zlib.crc32(data[2 : _CUE.size - 4]):
            data = data[1:]
            continue
        place_m = (x_um / 1e6, y_um / 1e6) if flags & 1 else None
        prompts.append(Prompt(number, assessment, phase, task, bool(flags & 2), place_m))
        data = data[_CUE.size :]
    return prompts, data


def hello_frame(firmware: bytes) -> bytes:
    body = struct.pack("<BBH", 1, 3, len(firmware)) + firmware
    return SYNC + body + zlib.crc32(body).to_bytes(4, "little")
