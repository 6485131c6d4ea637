"""Where an emulated device's bytes leave it. Like a device, each drops what it cannot send."""

import os
import socket
import termios
import tty
from contextlib import suppress
from pathlib import Path

from edge.errors import InputError, naming

BUFFER_BYTES = 2**16  # a device's own transmit buffer


class Pty:
    """A serial port, for whoever opens `link`."""

    def __init__(self, link: Path) -> None:
        self.link = link
        # A real port's name under /dev/serial is a link too.
        if link.exists() and not (link.is_symlink() and link.resolve().parent == Path("/dev/pts")):
            raise InputError(f"{link} exists and is no emulated port, so it is left alone")
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        with naming(link):
            link.unlink(missing_ok=True)
            link.symlink_to(os.ttyname(self._slave))
        self._unsent = b""

    def close(self) -> None:
        self.link.unlink(missing_ok=True)
        os.close(self._master)
        os.close(self._slave)

    def is_at(self, baud: int) -> bool:
        """Whether the reader has set the port to this speed."""
        return termios.tcgetattr(self._slave)[4] == getattr(termios, f"B{baud}")

    def receive(self) -> bytes:
        try:
            return os.read(self._master, 4096)
        except BlockingIOError:
            return b""

    def send(self, frames: list[bytes]) -> None:
        self._unsent = (self._unsent + b"".join(frames))[-BUFFER_BYTES:]
        with suppress(BlockingIOError):
            self._unsent = self._unsent[os.write(self._master, self._unsent) :]


class Udp:
    """A loopback port that sends to whoever spoke to it last."""

    def __init__(self, port: int = 0) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._socket.bind(("127.0.0.1", port))
        self.port: int = self._socket.getsockname()[1]
        self._peer: tuple[str, int] | None = None

    def close(self) -> None:
        self._socket.close()

    def receive(self) -> bytes:
        try:
            data, self._peer = self._socket.recvfrom(4096)
        except BlockingIOError:
            return b""
        return data

    def send(self, frames: list[bytes]) -> None:
        with suppress(BlockingIOError):
            for frame in frames if self._peer else ():
                self._socket.sendto(frame, self._peer or ())
