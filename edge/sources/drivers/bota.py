"""Bota Systems serial sensors (SensONE, Rokubi) that speak the first binary protocol."""

import re
import time
from pathlib import Path
from typing import Literal

from edge.kernels.frames import FrameStream
from edge.sources.driver import DeviceFault, Driver, Line
from edge.sources.lines import SerialLine, closed_on_failure
from edge.sources.wiring import Scale

_BAUD_CODES = {115_200: 2, 230_400: 3, 460_800: 4}
_FRAME_BITS = 370
_SINC_HZ = 51_200
_CHARACTER_S = 0.005
_REPLY_S = 0.5
_TRIES = 4  # opening the port may restart the sensor, which is deaf until it has booted


class Bota(Driver, tag="bota", kw_only=True):
    raw_type = "<f8"

    port: Path
    baud: Literal[115_200, 230_400, 460_800] = 460_800
    rate_hz: Literal[100, 200, 400, 800] = 400

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rate_hz * _FRAME_BITS > self.baud:
            raise ValueError("`baud` is too low for this `rate_hz`")

    def place(self) -> str:
        return str(self.port)

    def new_stream(self) -> FrameStream:
        return FrameStream("bota", 6, rate_hz=self.rate_hz, clock_bits=32, clock_hz=1e6)

    def connect(self, stream: FrameStream) -> tuple[Line, Scale]:
        line = SerialLine(self.port, self.baud)
        calibrated_binary = f"c,0,1,0,{_BAUD_CODES[self.baud]}"
        with closed_on_failure(line):
            for command in ("C", calibrated_binary, f"f,{_SINC_HZ // self.rate_hz},0,0,1", "R"):
                self._command(line, command)
        return line, Scale(si_per_count=(1.0,) * 6)

    def _command(self, line: SerialLine, command: str) -> None:
        heard = b""
        for _ in range(_TRIES):
            for character in command.encode():
                line.write(bytes([character]))
                time.sleep(_CHARACTER_S)
            until_s = time.monotonic() + _REPLY_S
            while time.monotonic() < until_s:
                # Frames may surround the reply.
                heard += line.port.read(line.port.in_waiting)
                if reply := re.search(rb"r,0,%b,(-?\d)" % command[:1].encode(), heard):
                    if reply[1] != b"0":
                        raise DeviceFault(f"device_fault: the sensor refuses `{command}`")
                    return
                time.sleep(_CHARACTER_S)
        if heard:
            raise DeviceFault(f"garbled: bytes arrive but no reply; is `baud` {self.baud} right?")
        raise DeviceFault(f"silent: {self.port} does not answer")

    def explain(self, status: int) -> str:
        return "raw gauge readings, not forces" if status & 8 else "an invalid measurement"
