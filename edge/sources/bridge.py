"""A microcontroller or robot controller that sends bridge frames over a serial port.

docs/bridge.md gives the frames; native/bridge.c finds and checks them.
"""

import os
import struct
import zlib
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import serial

from edge.kernels.decoding import BridgeScan, decode_bridge
from edge.sensors import SixAxis, TwoLink
from edge.sources.clock import DeviceClock
from edge.sources.interface import Cue, Health
from edge.sources.samples import EMULATED, SENSOR_FAULT, Samples
from edge.trial import HAND, SENSORS, Name, Origin

REOPEN_S = 0.25
RESEND_CUE_S = 0.5
SILENCE_S = 1.0
MAX_READ_BYTES = 2**18
_PHASES = {"idle": 0, "ready": 1, "go": 2}


class BridgeConfig(msgspec.Struct, tag="bridge", forbid_unknown_fields=True, kw_only=True):
    name: Name = "bridge"
    port: Path
    baud: Annotated[int, msgspec.Meta(ge=9600, le=12_000_000)] = 921_600
    channels: Annotated[int, msgspec.Meta(ge=1, le=253)]
    sensors: Annotated[dict[str, TwoLink | SixAxis], msgspec.Meta(min_length=1)]

    def __post_init__(self) -> None:
        for name, sensor in self.sensors.items():
            allowed = (HAND,) if isinstance(sensor, TwoLink) else SENSORS
            if name not in allowed:
                raise ValueError(f"`sensors.{name}` must be named {' or '.join(allowed)}")
            if max(sensor.channels) >= self.channels:
                raise ValueError(
                    f"`sensors.{name}.channels` must be from 0 to {self.channels - 1}, as the "
                    f"source has {self.channels}"
                )
        used = [channel for sensor in self.sensors.values() for channel in sensor.channels]
        if len(set(used)) < len(used):
            raise ValueError("two `sensors` read the same channel")


def cue_frame(cue: Cue) -> bytes:
    x_um, y_um = (round(metres * 1e6) for metres in cue.place_m or (0, 0))
    flags = (cue.place_m is not None) | (cue.side == "left") << 1
    fields = cue.number % 2**16, cue.assessment % 2**8, _PHASES[cue.phase], cue.task_index, flags
    payload = struct.pack("<HBBBBii", *fields, x_um, y_um)
    body = struct.pack("<BBH", 1, 2, len(payload)) + payload
    return b"\xa5\x5a" + body + struct.pack("<I", zlib.crc32(body))


class BridgeSource:
    def __init__(self, config: BridgeConfig) -> None:
        self.name = config.name
        self.sensors = config.sensors
        self.origin: Origin = "device"
        self.health = Health("no samples yet")
        self._config = config
        self._clock = DeviceClock()
        self._port: serial.Serial | None = None
        self._unread = b""
        self._cue = Cue(0, "idle")
        self._sent_cue: Cue | None = None
        self._reopen_at_s = self._resend_at_s = self._heard_s = 0.0
        self._why_silent: str | None = None

    def show(self, cue: Cue) -> None:
        self._cue = cue

    def close(self) -> None:
        if self._port:
            self._port.close()
        self._port, self._unread = None, b""

    def read(self, monotonic_s: float) -> Samples | None:
        if self._port is None and monotonic_s < self._reopen_at_s:
            return None
        try:
            port = self._port or self._open(monotonic_s)
            self._send_cue(port, monotonic_s)
            data = self._drain(port)
        except (OSError, ValueError) as error:  # pyserial's errors are among these
            self.close()
            self._reopen_at_s = monotonic_s + REOPEN_S
            self.health.problem = f"cannot read {self._config.port}: {error}"
            return None
        samples = self._decode(data, monotonic_s) if data else None
        if monotonic_s - self._heard_s > SILENCE_S:
            self.health.problem = self._why_silent or f"{self._config.port} sends nothing"
        return samples

    def _open(self, monotonic_s: float) -> serial.Serial:
        # Exclusive, since a second reader would steal bytes.
        port = serial.Serial(str(self._config.port), self._config.baud, timeout=0, exclusive=True)
        self._port, self._heard_s, self._why_silent = port, monotonic_s, None
        return port

    @staticmethod
    def _drain(port: serial.Serial) -> bytes:
        data = b""
        while len(data) < MAX_READ_BYTES and (more := port.read(4096)):
            data += more
        return data

    def _send_cue(self, port: serial.Serial, monotonic_s: float) -> None:
        """Repeated, so that a frame lost on the line or a restarted device costs half a second."""
        cue = self._cue
        if cue is self._sent_cue and monotonic_s < self._resend_at_s:
            return
        self._sent_cue, self._resend_at_s = cue, monotonic_s + RESEND_CUE_S
        try:
            os.write(port.fileno(), cue_frame(cue))  # pyserial's write spins on a full buffer
        except BlockingIOError:
            return  # a device with no display need not read

    def _decode(self, data: bytes, monotonic_s: float) -> Samples | None:
        data = self._unread + data
        scan = decode_bridge(data, self._config.channels)
        self._unread = data[scan.consumed :]
        self.health.skipped_bytes += scan.skipped
        if not len(scan.rows):
            self._why_silent = self._diagnose(scan) or self._why_silent
            return None
        stamps, flags = scan.rows[:, :2].astype(np.uint32), scan.rows[:, 2].astype(np.uint16)
        timed = self._clock.place(stamps, monotonic_s)
        self._heard_s, self._why_silent = monotonic_s, None
        self.origin = "emulated" if flags[-1] & EMULATED else "device"
        self.health.samples += len(flags)
        self.health.lost_samples += timed.lost
        self.health.problem = "the device reports a fault" if flags[-1] & SENSOR_FAULT else None
        number = stamps[:, 0].astype(np.int64)
        return Samples(timed.time_s, stamps[:, 1] / 1e6, number, flags, scan.rows[:, 3:])

    def _diagnose(self, scan: BridgeScan) -> str | None:
        if scan.other_channels:
            return f"the device sends {scan.other_channels} `channels`, not {self._config.channels}"
        if scan.other_version:
            return f"the device sends frame version {scan.other_version}; this release reads 1"
        if scan.skipped:
            return f"bytes arrive but no intact frame; is `baud` {self._config.baud} right?"
        return None
