"""What a driver is: a device's entry in node.yaml, which knows how to connect to it."""

import typing
from typing import Annotated, ClassVar

import msgspec

from edge.kernels.frames import MAX_CHANNELS, FrameStream
from edge.sources.interface import Cue
from edge.sources.wiring import Encoders, Gauges, Scale
from edge.trial import HAND, SENSORS, Name

Baud = Annotated[int, msgspec.Meta(ge=9600, le=12_000_000)]
Channels = Annotated[int, msgspec.Meta(ge=1, le=MAX_CHANNELS)]
Rate = Annotated[float, msgspec.Meta(ge=50, le=64_000)]


class DeviceFault(Exception):
    """Reads `code: explanation`. edge/doctor/advice.py says what to do about each code."""


class Line(typing.Protocol):
    def drain(self, stream: FrameStream) -> float:
        """Feeds all that has come, without waiting, and returns how full the kernel's buffer was.
        Raises `OSError` or `DeviceFault`."""

    def write(self, data: bytes) -> None:
        """Drops what the device does not take at once."""

    def close(self) -> None: ...


class Driver(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    # Such a device streams only after it is asked, so silence is met by connecting again.
    must_be_started: ClassVar[bool] = True
    raw_type: ClassVar[str] = "<i4"

    name: Name
    sensors: Annotated[dict[str, Encoders | Gauges], msgspec.Meta(min_length=1)]
    emulated: bool = False

    def __post_init__(self) -> None:
        for name, sensor in self.sensors.items():
            allowed = (HAND,) if isinstance(sensor, Encoders) else SENSORS
            if name not in allowed:
                raise ValueError(f"`sensors.{name}` must be named {' or '.join(allowed)}")
            if max(sensor.channels) >= self.width():
                raise ValueError(
                    f"`sensors.{name}.channels` must be from 0 to {self.width() - 1}, as the "
                    f"source has {self.width()}"
                )
        used = [channel for sensor in self.sensors.values() for channel in sensor.channels]
        if len(set(used)) < len(used):
            raise ValueError("two `sensors` read the same channel")

    def require_limits(self) -> None:
        """For a device that says nothing of its range."""
        for name, sensor in self.sensors.items():
            if isinstance(sensor, Gauges) and sensor.limits_counts is None:
                raise ValueError(f"`sensors.{name}` needs `limits_counts`, or saturation is unseen")

    def width(self) -> int:
        """How many channels a sample has."""
        return 6

    def place(self) -> str:
        """The port or address, for messages."""
        raise NotImplementedError

    def new_stream(self) -> FrameStream:
        raise NotImplementedError

    def connect(self, stream: FrameStream) -> tuple[Line, Scale]:
        """Opens the device and starts it. Runs in a thread of its own, so it may wait."""
        raise NotImplementedError

    def cue_frame(self, cue: Cue) -> bytes | None:
        """For a device with a display."""
        return None

    def explain(self, status: int) -> str:
        """The fault that a frame's status word reports."""
        return "a fault"
