"""Tells systemd that the process is ready, and that it still lives."""

import os
import socket
import time
from contextlib import suppress

FEED_S = 1.0


class Watchdog:
    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._fed_s = 0.0

    def tell(self, state: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
                manager.sendto(state.encode(), socket.MSG_DONTWAIT, self._address)

    def feed(self) -> None:
        if (now_s := time.monotonic()) >= self._fed_s + FEED_S:
            self.tell("WATCHDOG=1" if self._fed_s else "READY=1\nWATCHDOG=1")
            self._fed_s = now_s
