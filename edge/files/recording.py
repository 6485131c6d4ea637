"""The recording: one trial as the node saw it, with all that is needed to measure it again.

On disk: `RNREC`, a version byte, a CRC-32 of the rest, then MessagePack. See docs/formats.md.
"""

from typing import Any

import msgspec
import numpy as np

import edge
from edge.errors import InputError
from edge.files.disk import seal_with_crc, unseal
from edge.protocols import Protocol
from edge.samples import ASSISTED, OVERLOAD, Samples
from edge.sensors import Sensor, SixAxis, TwoLink
from edge.trial import AXES, Origin, Side, Signal, Trial, Verdict

MAGIC = b"RNREC"
VERSION = edge.WRITES["recording"]
SUFFIX = ".rnrec"
_DTYPES = ("<f8", "<i8", "<i4", "<u2")


class Stream(msgspec.Struct):
    """One source's raw samples, and the calibration that turns them into signals."""

    source: str
    sensors: dict[str, Sensor]
    samples: Samples
    calibration: str | None = None  # its version and checksum

    def __post_init__(self) -> None:
        self.samples.check()
        for sensor in self.sensors.values():
            if max(sensor.channels) >= self.samples.raw.shape[1]:
                raise ValueError("a sensor reads a channel that was not recorded")


class Take(msgspec.Struct, kw_only=True):
    """The samples of one trial, cut from the sources."""

    streams: list[Stream]
    origin: Origin
    target_m: tuple[float, ...] | None = None
    cue_s: float | None = None
    end_s: float | None = None
    rests: bool = True
    notes: tuple[str, ...] = ()
    verdict: Verdict | None = None


class Recording(msgspec.Struct, kw_only=True):
    take: Take
    rig: str
    protocol: Protocol
    side: Side
    task: str
    attempt: int

    def trial(self) -> Trial:
        take, verdict = self.take, self.take.verdict
        if any((stream.samples.flags & ASSISTED).any() for stream in take.streams):
            verdict = Verdict("assisted", "assisted: the robot was helping")
        for stream in take.streams:
            for sensor in stream.sensors.values():
                if isinstance(sensor, TwoLink) and (link := sensor.frozen_link(stream.samples.raw)):
                    problem = f"frozen: the {link} encoder stood still while the other moved"
                    verdict = verdict or Verdict("fault", problem)
        signals = {
            name: Signal(stream.samples.time_s, sensor.convert(stream.samples.raw))
            for stream in take.streams
            for name, sensor in stream.sensors.items()
        }
        faults = {
            name: dict.fromkeys(AXES, "saturated")
            if (stream.samples.flags & OVERLOAD).any()
            else sensor.faults(stream.samples.time_s, stream.samples.raw)
            for stream in take.streams
            for name, sensor in stream.sensors.items()
            if isinstance(sensor, SixAxis)
        }
        return Trial(
            signals,
            target_m=take.target_m,
            cue_s=take.cue_s,
            side=self.side,
            task=self.task,
            attempt=self.attempt,
            notes=take.notes,
            verdict=verdict,
            rests=take.rests,
            end_s=take.end_s,
            channel_faults=faults,
        )


def _pack_array(array: np.ndarray) -> Any:
    return array.dtype.str, array.shape, np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _unpack_array(_: type, packed: Any) -> np.ndarray:
    dtype, shape, data = packed
    if dtype not in _DTYPES:
        raise ValueError("unknown array type")
    return np.frombuffer(data, dtype).reshape(shape)


def encode_recording(recording: Recording) -> bytes:
    body = msgspec.msgpack.encode(recording, enc_hook=_pack_array)
    return seal_with_crc(body, MAGIC + bytes([VERSION]))


def check_recording(data: bytes) -> memoryview:
    """Returns its body. Every version has this seal, so an old recorder keeps a new node's."""
    if len(data) <= len(MAGIC) + 5 or not data.startswith(MAGIC):
        raise InputError("the recording is cut short")
    return unseal(memoryview(data)[len(MAGIC) + 1 :])


def decode_recording(data: bytes) -> Recording:
    body = check_recording(data)
    if not 1 <= (version := data[len(MAGIC)]) <= (newest := edge.READS["recording"]):
        raise InputError(f"the recording has format {version}; this release reads up to {newest}")
    try:
        return msgspec.msgpack.decode(body, type=Recording, dec_hook=_unpack_array)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"the recording is malformed: {error}") from None
