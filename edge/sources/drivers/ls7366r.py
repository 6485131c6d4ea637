"""LS7366R quadrature counters on SPI, one chip for each encoder.

They have no buffer, so a thread reads them on a schedule, and stamps each reading with the
monotonic clock. SPI has no check either, so each count is read twice.
"""

import fcntl
import socket
import struct
import threading
import time
import typing
from collections import deque
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import msgspec

from edge.kernels.frames import Element, FrameStream
from edge.sources.driver import DeviceFault, Driver, Line
from edge.sources.wiring import Encoders, Scale

_X4_FREE_RUNNING = 0x03
_SET_UP = (bytes([0x88, _X4_FREE_RUNNING]), b"\x90\x00", b"\x20", b"\x30")
_READ_MODE, _READ_STATUS = b"\x48\0", b"\x70\0"
_LATCH_AND_READ, _READ_LATCHED = b"\x60\0\0\0\0", b"\x68\0\0\0\0"
_POWER_LOST = 0x04
_MAX_SKEW_NS = 2_000_000  # a reading that was held up for longer has no known time
_MAX_BAD_READINGS = 10


class _Chip(typing.Protocol):
    def transfer(self, data: bytes) -> bytes: ...

    def close(self) -> None: ...


class _EmulatedChip:
    """The emulator stands in at the transfer, behind a local socket."""

    def __init__(self, path: Path) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.settimeout(2)
        self.close = self._socket.close
        self._socket.connect(str(path))

    def transfer(self, data: bytes) -> bytes:
        self._socket.send(data)
        return self._socket.recv(len(data)).ljust(len(data), b"\0")


def _trouble(chip: _Chip) -> str | None:
    mode, status = chip.transfer(_READ_MODE)[1], chip.transfer(_READ_STATUS)[1]
    if status & _POWER_LOST and status != 0xFF:
        return "power_lost: a counter lost power, and with it its count"
    return None if mode == _X4_FREE_RUNNING else "unplugged: a counter does not answer"


class _Poller(threading.Thread):
    def __init__(self, chips: list[_Chip], opened: ExitStack, rate_hz: float) -> None:
        super().__init__(name="ls7366r", daemon=True)
        self._chips, self._opened, self._period_s = chips, opened, 1 / rate_hz
        self._scans: deque[bytes] = deque(maxlen=int(rate_hz))
        self._stopping = False
        self._error: Exception | None = None

    def run(self) -> None:
        with self._opened:
            bad = 0
            while not self._stopping and not self._error:
                time.sleep(self._period_s - time.monotonic() % self._period_s)
                try:
                    trouble = self._sample()
                except OSError as error:
                    self._error = error
                    return
                bad = bad + 1 if trouble else 0
                if bad == _MAX_BAD_READINGS:
                    self._error = DeviceFault(trouble)

    def _sample(self) -> str | None:
        before_ns = time.monotonic_ns()
        counts = [chip.transfer(_LATCH_AND_READ)[1:] for chip in self._chips]
        took_ns = time.monotonic_ns() - before_ns
        for chip, count in zip(self._chips, counts, strict=True):
            if chip.transfer(_READ_LATCHED)[1:] != count:
                return "garbled: a counter gives two answers for one count"
            if trouble := _trouble(chip):
                return trouble
        if took_ns < _MAX_SKEW_NS:
            self._scans.append(b"".join(counts) + struct.pack(">q", before_ns + took_ns // 2))
        return None

    def drain(self, stream: FrameStream) -> float:
        scans = [self._scans.popleft() for _ in range(len(self._scans))]
        stream.feed(b"".join(scans), time.monotonic())
        if self._error:
            raise self._error
        return len(scans) * self._period_s

    def write(self, data: bytes) -> None:
        raise TypeError("a counter has no display")

    def close(self) -> None:
        self._stopping = True


class Ls7366r(Driver, tag="ls7366r", kw_only=True):
    chips: Annotated[list[Path], msgspec.Meta(min_length=1, max_length=8)]
    spi_hz: Annotated[int, msgspec.Meta(ge=100_000, le=5_000_000)] = 1_000_000
    rate_hz: Annotated[float, msgspec.Meta(ge=50, le=1000)] = 200

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(isinstance(s, Encoders) and s.incremental for s in self.sensors.values()):
            raise ValueError(
                "these counters start from zero; their sensor needs `incremental: true`"
            )

    def width(self) -> int:
        return len(self.chips)

    def place(self) -> str:
        return str(self.chips[0])

    def new_stream(self) -> FrameStream:
        stream = FrameStream("scans", self.width(), rate_hz=self.rate_hz, clock_hz=1e9)
        counts = [Element(4 * i, 4, 32, 0, True, True) for i in range(self.width())]
        clock = Element(4 * len(counts), 8, 64, 0, True, True)
        stream.lay_out(clock.offset + clock.bytes, [*counts, clock])
        return stream

    def _open(self, path: Path, opened: ExitStack) -> _Chip:
        if self.emulated:
            chip: _Chip = _EmulatedChip(path)
        else:
            from periphery import SPI

            # Setting a chip up clears its count, which a second program must never do.
            fcntl.flock(opened.enter_context(path.open("rb")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            chip = typing.cast(_Chip, SPI(str(path), 0, self.spi_hz))
        opened.callback(chip.close)
        return chip

    def connect(self, stream: FrameStream) -> tuple[Line, Scale]:
        with ExitStack() as opened:
            chips = [self._open(path, opened) for path in self.chips]
            for chip in chips:
                for command in _SET_UP:
                    chip.transfer(command)
                if trouble := _trouble(chip):
                    raise DeviceFault(trouble)
            poller = _Poller(chips, opened.pop_all(), self.rate_hz)
        poller.start()
        return poller, Scale()
