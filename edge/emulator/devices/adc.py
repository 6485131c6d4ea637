"""Eight-channel ADCs as Linux IIO shows them: a folder for sysfs, and a FIFO for the device."""

import fcntl
import os
import shutil
import struct
import termios
import time
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np

from edge.emulator.devices.device import GAUGE_FAULTS, Device, Taken
from edge.errors import naming

_CLOCKS = {"monotonic": time.monotonic_ns, "realtime": time.time_ns}


class _Adc(Device):
    usual_rate_hz = 1000
    files: ClassVar[dict[str, str]]
    shift: ClassVar[int]
    rate_unit_hz: ClassVar[int]

    def config(self) -> dict[str, Any]:
        own = {"type": "iio", "device": str(self.link), "dev_dir": str(self.link / "dev")}
        return own | {"rate_hz": self.rate_hz, "emulated": True} | self.subject.source_config()

    def plug(self) -> None:
        self._sys, node = self.link / "iio:device3", self.link / "dev/iio:device3"
        files = self.files | {"buffer/enable": "0", "buffer/length": "2", "buffer/watermark": "1"}
        for channel in range(4 if any(f.name == "variant" for f in self.schedule) else 8):
            element = f"scan_elements/in_voltage{channel}"
            files[f"{element}_en"] = str(channel // 7)  # as an earlier program might leave it
            files[f"{element}_index"] = str(channel)
            files[f"{element}_type"] = f"be:s24/32>>{self.shift}"
        with naming(self.link):
            node.parent.mkdir(parents=True)  # fails, rather than use a folder that is not ours
        os.mkfifo(node)
        for name, text in files.items():
            (self._sys / name).parent.mkdir(parents=True, exist_ok=True)
            (self._sys / name).write_text(text + "\n")
        self._fifo = os.open(node, os.O_RDWR | os.O_NONBLOCK)
        fcntl.fcntl(self._fifo, fcntl.F_SETPIPE_SZ, 2**20)
        self._channels: list[int] = []
        self._enabled_ns = 0

    def unplug(self) -> None:
        os.close(self._fifo)
        for folder in (self._sys, self.link / "dev"):
            shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            self.link.rmdir()

    def _read(self, name: str) -> str:
        return (self._sys / name).read_text().strip() if (self._sys / name).exists() else ""

    def listen(self) -> None:
        written_ns = (self._sys / "buffer/enable").stat().st_mtime_ns
        if self._read("buffer/enable") != "1":
            self._channels = []
        elif written_ns != self._enabled_ns or not self._channels:
            self._enabled_ns = written_ns
            self._channels = [
                c for c in range(8) if self._read(f"scan_elements/in_voltage{c}_en") == "1"
            ]
            self._stamped = self._read("scan_elements/in_timestamp_en") == "1"
            self._clock = _CLOCKS[self._read("current_timestamp_clock") or "realtime"]
            self._length = int(self._read("buffer/length"))
            rate = self._read("in_voltage_sampling_frequency") or self._read("sampling_frequency")
            self.rate_hz = self.rate_unit_hz * int(rate)
            self._epoch_ns: int | None = None

    def send(self, taken: Taken) -> None:
        if not self._channels or not len(taken.numbers):
            return
        inputs = np.pad(taken.values, ((0, 0), (0, 2)))[:, self._channels].astype(np.int64)
        filler = self.rng.integers(0, 256, inputs.shape) << (24 - 3 * self.shift)
        words = ((inputs & 0xFFFFFF) << self.shift | filler).astype(">u4")
        scans = words.view(np.uint8)
        if self._stamped:
            self._epoch_ns = self._epoch_ns or self._clock() - int(taken.time_s[-1] * 1e9)
            late_ns = self.rng.integers(0, 30_000, len(words))  # the interrupt's jitter
            stamps = (self._epoch_ns + (taken.time_s * 1e9).astype("<i8") + late_ns)[:, None]
            padding = self.rng.integers(0, 256, (len(words), 4 * (words.shape[1] % 2)), np.uint8)
            scans = np.hstack([scans, padding, stamps.view(np.uint8)])
        (queued,) = struct.unpack("i", fcntl.ioctl(self._fifo, termios.FIONREAD, bytes(4)))
        room = max(self._length - queued // scans.shape[1], 0)
        os.write(self._fifo, scans[:room].tobytes())  # the newest are dropped, in silence


class Ads131e08(_Adc):
    faults = ("unplug", "silent", "variant", "rate", *GAUGE_FAULTS)
    files: ClassVar = {
        "name": "ads131e08",
        "in_voltage_sampling_frequency": "1",
        **{f"in_voltage{channel}_scale": "0.000286102" for channel in range(8)},
    }
    shift, rate_unit_hz = 8, 1000


class Ad7779(_Adc):
    faults = ("unplug", "silent", "variant", "drop", *GAUGE_FAULTS)
    files: ClassVar = {
        "name": "ad7779",
        "sampling_frequency": "8000",
        "current_timestamp_clock": "realtime",
        "scan_elements/in_timestamp_en": "0",
        "scan_elements/in_timestamp_index": "8",
        "scan_elements/in_timestamp_type": "le:s64/64>>0",
    }
    shift, rate_unit_hz = 0, 1
