"""The serial port and the UDP socket that most drivers read."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Annotated

import msgspec
import serial

from edge.kernels.frames import FrameStream
from edge.sources.driver import DeviceFault, Line

# An IPv4 address or a host's name, and a port.
Address = Annotated[str, msgspec.Meta(pattern=r"^[\w.-]{1,253}:[1-9]\d{0,4}$(?!\n)")]

_TTY_BYTES = 4096  # beyond them, a USB adapter is told to wait, and soon drops data
_DATAGRAMS = 256  # fit a socket's buffer of the usual size
# So that one flooding device cannot starve the others.
_MAX_READS = 1024


@contextmanager
def closed_on_failure(line: Line) -> Iterator[None]:
    try:
        yield
    except BaseException:
        line.close()
        raise


class SerialLine:
    def __init__(self, path: Path, baud: int) -> None:
        # Exclusive, since a second reader would steal bytes. With `inter_byte_timeout`, an empty
        # port raises and only an unplugged one gives nothing.
        self.port = serial.Serial(str(path), baud, inter_byte_timeout=0, exclusive=True)
        self._fd = self.port.fileno()
        with suppress(ValueError):  # only USB adapters have a latency timer
            self.port.set_low_latency_mode(True)

    def drain(self, stream: FrameStream) -> float:
        for reads in range(_MAX_READS):
            try:
                data = os.read(self._fd, _TTY_BYTES)
            except BlockingIOError:
                break
            if not data:
                raise DeviceFault(f"unplugged: {self.port.name} has gone")
            stream.feed(data, monotonic())
            if len(data) < _TTY_BYTES // 2:
                return reads or len(data) / _TTY_BYTES
        return reads

    def write(self, data: bytes) -> None:
        with suppress(BlockingIOError):
            os.write(self._fd, data)  # pyserial's write spins on a full buffer

    def close(self) -> None:
        # Closing waits up to 30 s for unsent bytes. It fails if the port has gone.
        with suppress(Exception):
            self.port.reset_output_buffer()
        self.port.close()


class UdpLine:
    """Connected, so that the kernel passes on only this device's datagrams."""

    def __init__(self, address: str, farewell: bytes = b"") -> None:
        host, _, port = address.rpartition(":")
        self._farewell = farewell
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        with closed_on_failure(self):
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
            self._socket.connect((host, int(port)))

    def drain(self, stream: FrameStream) -> float:
        for reads in range(_MAX_READS):
            try:
                stream.feed(self._socket.recv(65536), monotonic())
            except BlockingIOError:
                return reads / _DATAGRAMS
        return 1.0

    def write(self, data: bytes) -> None:
        with suppress(BlockingIOError):
            self._socket.send(data)

    def close(self) -> None:
        if self._farewell:
            with suppress(OSError):
                self._socket.send(self._farewell)
        self._socket.close()
