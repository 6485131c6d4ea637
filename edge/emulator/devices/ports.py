"""Devices that stream frames over a serial port, and the bridge over UDP as well."""

import binascii
import re
import struct
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from edge.emulator import wire
from edge.emulator.devices.device import GAUGE_FAULTS, Device, Subject, Taken
from edge.emulator.outlets import Pty, Udp
from edge.trial import Floats

_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_LINE_FAULTS = ("unplug", "silent", "noise", "drop", *GAUGE_FAULTS)


def crc_x25(data: bytes) -> int:
    """CCITT's CRC with its bits in the other order."""
    crc = binascii.crc_hqx(data.translate(_REVERSED), 0xFFFF) ^ 0xFFFF
    return _REVERSED[crc & 255] << 8 | _REVERSED[crc >> 8]


def bota_frame(status: int, load: list[float], clock_us: int) -> bytes:
    payload = struct.pack("<H6fIf", status, *load, clock_us % 2**32, 25.5)
    return b"\xaa" + payload + crc_x25(payload).to_bytes(2, "little")


def optoforce_frame(counter: int, status: int, counts: list[int]) -> bytes:
    fields = 4 + 2 * len(counts), counter % 2**16, status, *counts
    body = b"\xaa\x07\x08" + struct.pack(f">BHH{len(counts)}h", *fields)
    return body + sum(body).to_bytes(2, "big")


def text_line(counter: int, values: list[float]) -> bytes:
    line = ",".join(map(str, [counter % 2**32, *values])).encode()
    return b"%b*%04X\r\n" % (line, crc_x25(line))


class _Streaming(Device):
    baud: ClassVar[int | None] = None
    outlet: Pty | Udp

    def plug(self) -> None:
        self.outlet = Pty(self.link)

    def unplug(self) -> None:
        self.outlet.close()

    def frames(self, taken: Taken) -> list[bytes]:
        raise NotImplementedError

    def garbles(self) -> bool:
        agreed = not self.baud or (isinstance(self.outlet, Pty) and self.outlet.is_at(self.baud))
        return "baud" in self.active or not agreed

    def send(self, taken: Taken) -> None:
        frames = self.frames(taken)
        if self.garbles():
            frames = [self.rng.bytes(len(frame)) for frame in frames]
        for at in np.flatnonzero(self.rng.random(len(frames)) < 0.05 * ("noise" in self.active)):
            damaged = bytearray(frames[at])
            damaged[self.rng.integers(len(damaged))] ^= 1 << self.rng.integers(8)
            frames[at] = bytes(damaged)
        self.outlet.send(frames)


class Bridge(_Streaming):
    rigs = ("robot", "platform")
    max_sensors = 8
    faults: ClassVar[tuple[str, ...]] = (*_LINE_FAULTS, "baud", "variant", "status")

    def __init__(self, subject: Subject, link: Path) -> None:
        super().__init__(subject, link)
        self._flash = link.with_name(f"{link.name}.flash")  # holds the version that it reports
        self._unread = b""
        self._shown: wire.Prompt | None = None

    def config(self) -> dict[str, Any]:
        return {"type": "bridge", "port": str(self.link)} | self.subject.source_config()

    def listen(self) -> None:
        prompts, self._unread = wire.read_prompts(self._unread + self.outlet.receive())
        for prompt in prompts:
            if prompt != self._shown:
                self.subject.prompt(prompt)
            self._shown = prompt

    def frames(self, taken: Taken) -> list[bytes]:
        shown = self._shown.number % 256 if self._shown else 0
        flags = taken.flags | wire.EMULATED | wire.FAULT * ("status" in self.active) | shown << 8
        counts = taken.values[:, 1:] if "variant" in self.active else taken.values
        frames = wire.sample_frames(taken.numbers, self.rate_hz, flags, counts)
        if (taken.numbers % round(self.rate_hz) == 0).any() and self._flash.exists():
            frames.append(wire.hello_frame(self._flash.read_bytes()[:32].strip()))
        return frames


class UdpBridge(Bridge):
    faults = (*_LINE_FAULTS, "variant", "status")
    _port = 0

    def config(self) -> dict[str, Any]:
        return {"type": "bridge", "udp": f"127.0.0.1:{self._port}"} | self.subject.source_config()

    def plug(self) -> None:
        self.outlet = udp = Udp(self._port)
        self._port = udp.port


class Text(_Streaming):
    rigs = ("robot", "platform")
    faults = (*_LINE_FAULTS, "baud", "variant", "rate")
    baud = 115_200

    def config(self) -> dict[str, Any]:
        own = {"type": "text", "port": str(self.link), "rate_hz": self.rate_hz, "emulated": True}
        return own | self.subject.source_config()

    def frames(self, taken: Taken) -> list[bytes]:
        values = taken.values[:, 1:] if "variant" in self.active else taken.values
        return list(map(text_line, taken.numbers.tolist(), values.tolist()))


class Bota(_Streaming):
    faults = (*_LINE_FAULTS, "baud", "status")
    baud = 460_800
    full_scale = 500.0
    usual_rate_hz = 400
    _COMMAND = re.compile(rb"C|R|c(?:,\d){4}|f,(\d+)(?:,\d){3}")
    _heard, _running, _calibrated = b"", True, False

    def config(self) -> dict[str, Any]:
        sensors = {name: {"type": "six_axis"} for name in self.subject.source_config()["sensors"]}
        own = {"type": "bota", "port": str(self.link), "rate_hz": round(self.rate_hz)}
        return own | {"emulated": True, "sensors": sensors}

    def measure(self, time_s: Floats) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(len(time_s), int), self.subject.loads(time_s)

    def listen(self) -> None:
        self._heard = (self._heard + self.outlet.receive())[-64:]
        if self.garbles() or "silent" in self.active:
            self._heard = b""
        while command := self._COMMAND.search(self._heard):
            self._heard, letter = self._heard[command.end() :], command[0][:1]
            refused = self._running and letter in b"cf"
            if letter in b"CR":
                self._running = letter == b"R"
            elif letter == b"c" and not refused:
                self._calibrated = command[0][4:5] == b"1"
            elif not refused:
                self.rate_hz = 51_200 / int(command[1])
            self.outlet.send([b"r,0,%b,%d\n" % (letter, refused)])

    def frames(self, taken: Taken) -> list[bytes]:
        status = 2 * ("saturated" in self.active) | 4 * ("status" in self.active)
        status |= 0 if self._calibrated else 8
        clock_us = np.rint(taken.numbers * (1e6 / self.rate_hz)).astype(np.int64).tolist()
        samples = zip(taken.values.tolist(), clock_us, strict=True)
        return [bota_frame(status, *sample) for sample in samples if self._running]


class OptoForce(_Streaming):
    faults = (*_LINE_FAULTS, "variant", "status", "rate")
    full_scale = 2**15 - 1
    usual_rate_hz = 1000
    _COUNTS_PER_N, _COUNTS_PER_NM = [210.0, 190.0, 48.0], [9000.0, 9500.0, 12000.0]

    def config(self) -> dict[str, Any]:
        return {
            "type": "optoforce",
            "port": str(self.link),
            "rate_hz": round(self.rate_hz),
            "counts_per_n": list(self._COUNTS_PER_N),
            "counts_per_nm": list(self._COUNTS_PER_NM),
            "emulated": True,
            "sensors": {n: {"type": "six_axis"} for n in self.subject.source_config()["sensors"]},
        }

    def measure(self, time_s: Floats) -> tuple[np.ndarray, np.ndarray]:
        counts = self.subject.loads(time_s) * (self._COUNTS_PER_N + self._COUNTS_PER_NM)
        counts += self.rng.normal(0, 1, counts.shape)
        return np.zeros(len(time_s), int), np.rint(counts).astype(int)

    def listen(self) -> None:
        setup = self.outlet.receive()[-9:]
        if setup[:4] == b"\xaa\x00\x32\x03" and sum(setup[:7]) == int.from_bytes(setup[7:], "big"):
            self.rate_hz = 1000 / setup[4]
            self.outlet.send([b"\xaa\x00\x50\x01\x00\x00\xfb"] * ("silent" not in self.active))

    def frames(self, taken: Taken) -> list[bytes]:
        status = 0x0080 * ("saturated" in self.active) | 0x0800 * ("status" in self.active)
        counts = taken.values[:, : 3 if "variant" in self.active else 6].clip(-(2**15), 2**15 - 1)
        milliseconds = (taken.numbers * round(1000 / self.rate_hz)).tolist()
        samples = zip(milliseconds, counts.tolist(), strict=True)
        return [optoforce_frame(counter, status, row) for counter, row in samples]
