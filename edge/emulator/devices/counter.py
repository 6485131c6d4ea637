"""Two LS7366R chips. Each SPI transfer is a message on a local socket."""

import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from edge.emulator.devices.device import Device, Subject, Taken
from edge.errors import naming

MDR0, MDR1, CNTR, OTR, STR = 1, 2, 4, 5, 6
CLEAR, READ, WRITE, LOAD = range(4)
POWER_LOSS = 0x04


class Chip:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.power_up()

    def power_up(self) -> None:
        self.registers = {MDR0: 0, MDR1: 0, CNTR: 0, OTR: 0, STR: POWER_LOSS}

    def count(self, edges: int) -> None:
        """In any mode but x4, the count would be wrong."""
        with self.lock:
            self.registers[CNTR] += edges if self.registers[MDR0] & 3 == 3 else abs(edges) // 4

    def transfer(self, sent: bytes) -> bytes:
        operation, register, registers = sent[0] >> 6, sent[0] >> 3 & 7, self.registers
        with self.lock:
            if operation in (CLEAR, WRITE):
                registers[register] = int.from_bytes(sent[1:], "big")
            elif register == CNTR or (operation, register) == (LOAD, OTR):
                registers[OTR] = registers[CNTR]
            value = registers[register] if operation == READ else 0
        return b"\0" + (value % 256 ** (len(sent) - 1)).to_bytes(len(sent) - 1, "big")


class Ls7366r(Device):
    rigs = ("robot",)
    faults = ("unplug", "noise", "power")
    usual_rate_hz = 1000  # of the emulation; the node reads at its own pace

    def __init__(self, subject: Subject, link: Path) -> None:
        super().__init__(subject, link)
        self._chips = Chip(), Chip()
        self._paths = [self.link.with_name(f"{link.name}.{select}") for select in (0, 1)]
        self._last = self._start = subject.counts(np.zeros(1))[1][0]
        self._flickers = 0

    def config(self) -> dict[str, Any]:
        sensors = self.subject.source_config()["sensors"]
        (hand,) = sensors.values()
        turned_rad = 2 * np.pi * self._start / hand["counts_per_turn"]
        hand["offset_rad"] = ((turned_rad + hand["offset_rad"]) % (2 * np.pi)).tolist()
        hand["incremental"] = True
        chips = list(map(str, self._paths))
        return {"type": "ls7366r", "chips": chips, "emulated": True, "sensors": sensors}

    def plug(self) -> None:
        self._sockets = []
        for chip, path in zip(self._chips, self._paths, strict=True):
            server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            with naming(path):
                server.bind(str(path))
            server.listen()
            self._sockets.append(server)
            threading.Thread(target=self._serve, args=[server, chip], daemon=True).start()

    def unplug(self) -> None:
        for server, path in zip(self._sockets, self._paths, strict=True):
            path.unlink()
            server.shutdown(socket.SHUT_RDWR)
            server.close()

    def _serve(self, server: socket.socket, chip: Chip) -> None:
        rng = np.random.default_rng(0)
        while server.fileno() >= 0:
            with suppress(OSError), server.accept()[0] as bus:
                while sent := bus.recv(8):
                    answer = bytearray(chip.transfer(sent) if self.plugged else len(sent))
                    if "noise" in self.active and len(sent) > 2 and rng.random() < 0.03:
                        answer[rng.integers(len(answer))] ^= 1 << rng.integers(8)
                    bus.send(answer)

    def send(self, taken: Taken) -> None:
        moved = (taken.values[-1] - self._last + 2**15) % 2**16 - 2**15
        self._last, flickers = taken.values[-1], int(taken.time_s[-1])
        for chip, edges in zip(self._chips, moved.tolist(), strict=True):
            chip.count(edges)
            if "power" in self.active and flickers != self._flickers:
                chip.power_up()
        self._flickers = flickers
