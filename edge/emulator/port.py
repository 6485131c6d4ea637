"""A pseudo-terminal that behaves as a device's serial port does."""

import os
import time
import tty
import typing
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from edge.emulator import wire
from edge.errors import InputError, naming

PERIOD_S = 0.002
# A device's own transmit buffer. What does not fit is dropped, as a real one drops it.
BUFFER_BYTES = 2**16
# If this process is held up, the device's time stands still, and no flood follows.
MAX_STALL_S = 0.01


class Device(typing.Protocol):
    rate_hz: float

    def source_config(self) -> dict[str, Any]:
        """The `channels` and `sensors` that describe this device in `node.yaml`."""

    def prompt(self, prompt: wire.Prompt) -> None: ...

    def sample(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The flags and the raw counts of the next `count` samples."""


class Port:
    """Sends a device's samples to whoever opens `link`, and hands it the cues that come back."""

    def __init__(self, device: Device, link: Path) -> None:
        self._device, self._link = device, link
        # A real port's name under /dev/serial is a link too.
        if link.exists() and not (link.is_symlink() and link.resolve().parent == Path("/dev/pts")):
            raise InputError(f"{link} exists and is no emulated port, so it is left alone")
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        with naming(link):
            link.unlink(missing_ok=True)
            link.symlink_to(os.ttyname(self._slave))
        self._unread = self._unsent = b""
        self._sampled = 0
        self._switched_on = zlib.crc32(link.name.encode())  # no two devices' clocks agree
        self._last_prompt: wire.Prompt | None = None

    def close(self) -> None:
        self._link.unlink(missing_ok=True)
        os.close(self._master)
        os.close(self._slave)

    def catch_up(self, device_s: float) -> None:
        self._listen()
        count = int(device_s * self._device.rate_hz) - self._sampled
        if count > 0:
            flags, counts = self._device.sample(count)
            rate_hz = self._device.rate_hz
            first = self._switched_on + self._sampled
            shown = self._last_prompt.number % 256 if self._last_prompt else 0
            frames = wire.sample_frames(first, rate_hz, flags | wire.EMULATED | shown << 8, counts)
            self._sampled += count
            self._unsent = (self._unsent + frames)[-BUFFER_BYTES:]
        try:
            self._unsent = self._unsent[os.write(self._master, self._unsent) :]
        except BlockingIOError:
            return

    def _listen(self) -> None:
        try:
            prompts, self._unread = wire.read_prompts(self._unread + os.read(self._master, 4096))
        except BlockingIOError:
            return
        for prompt in prompts:
            if prompt != self._last_prompt:
                self._device.prompt(prompt)
            self._last_prompt = prompt


def run_ports(ports: list[Port], speed: float, keep_going: Callable[[], bool]) -> None:
    """Runs the devices on one clock, `speed` times as fast as real time."""
    device_s, before_s = 0.0, time.monotonic()
    while keep_going():
        time.sleep(PERIOD_S)
        now_s = time.monotonic()
        # In real time the device must keep time with the node, whatever holds this process up.
        device_s += speed * (min(now_s - before_s, MAX_STALL_S) if speed > 1 else now_s - before_s)
        before_s = now_s
        for port in ports:
            port.catch_up(device_s)
