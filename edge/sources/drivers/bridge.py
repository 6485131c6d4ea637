"""A microcontroller or robot controller that sends bridge frames (docs/bridge.md)."""

import struct
import zlib
from pathlib import Path

from edge.kernels.frames import FrameStream
from edge.sources.driver import Baud, Channels, Driver, Line
from edge.sources.interface import Cue
from edge.sources.lines import Address, SerialLine, UdpLine
from edge.sources.wiring import Scale
from edge.trial import Name

_PHASES = {"idle": 0, "ready": 1, "go": 2}


class Bridge(Driver, tag="bridge", kw_only=True):
    must_be_started = False

    name: Name = "bridge"
    port: Path | None = None
    baud: Baud = 921_600
    udp: Address | None = None
    channels: Channels

    def __post_init__(self) -> None:
        if bool(self.port) == bool(self.udp):
            raise ValueError("give either `port` or `udp`")
        super().__post_init__()
        self.require_limits()

    def width(self) -> int:
        return self.channels

    def place(self) -> str:
        return str(self.port or self.udp)

    def new_stream(self) -> FrameStream:
        stamps = {"counter_bits": 32, "clock_bits": 32, "clock_hz": 1e6}
        return FrameStream("bridge", self.channels, datagrams=bool(self.udp), **stamps)

    def connect(self, stream: FrameStream) -> tuple[Line, Scale]:
        return SerialLine(self.port, self.baud) if self.port else UdpLine(self.place()), Scale()

    def cue_frame(self, cue: Cue) -> bytes:
        x_um, y_um = (round(metres * 1e6) for metres in cue.place_m or (0, 0))
        flags = (cue.place_m is not None) | (cue.side == "left") << 1
        counts = cue.number % 2**16, cue.assessment % 2**8
        payload = struct.pack(
            "<HBBBBii", *counts, _PHASES[cue.phase], cue.task_index, flags, x_um, y_um
        )
        body = struct.pack("<BBH", 1, 2, len(payload)) + payload
        return b"\xa5\x5a" + body + struct.pack("<I", zlib.crc32(body))
