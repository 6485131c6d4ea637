"""Lines of text over a serial port, from a lab's own microcontroller."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from edge.kernels.frames import FrameStream
from edge.sources.driver import Baud, Channels, Driver, Line, Rate
from edge.sources.lines import SerialLine
from edge.sources.wiring import Scale


class TextLines(Driver, tag="text", kw_only=True):
    must_be_started = False
    raw_type = "<f8"

    port: Path
    baud: Baud = 115_200
    channels: Channels
    rate_hz: Rate
    first: Literal["counter", "micros"] = "counter"
    first_bits: Annotated[int, msgspec.Meta(ge=16, le=32)] = 32
    checksum: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_limits()

    def width(self) -> int:
        return self.channels

    def place(self) -> str:
        return str(self.port)

    def new_stream(self) -> FrameStream:
        stamp = {"counter_bits" if self.first == "counter" else "clock_bits": self.first_bits}
        return FrameStream(
            "text",
            self.channels,
            rate_hz=self.rate_hz,
            clock_hz=1e6,
            checksum=self.checksum,
            **stamp,
        )

    def connect(self, stream: FrameStream) -> tuple[Line, Scale]:
        return SerialLine(self.port, self.baud), Scale()
