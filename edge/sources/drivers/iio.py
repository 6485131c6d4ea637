"""An ADC behind Linux's IIO buffer, such as an ADS131E08 or AD7779. Each chip is one source."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from time import monotonic

from edge.kernels.frames import Element, FrameStream
from edge.sources.driver import Channels, DeviceFault, Driver, Line, Rate
from edge.sources.lines import closed_on_failure
from edge.sources.wiring import Scale

_TYPE = re.compile(r"(be|le):([sSuU])(\d+)/(8|16|32|64)>>(\d+)")
_TIMESTAMP = "in_timestamp"
_RATE_FILES = ("sampling_frequency", "in_voltage*sampling_frequency")


def lay_out(types: Sequence[str]) -> tuple[int, list[Element]]:
    """A scan's size and elements. Each starts at a multiple of its own size, and so does a scan."""
    elements, offset = [], 0
    for text in types:
        if not (parts := _TYPE.fullmatch(text)):
            raise DeviceFault(f"wrong_device: a scan element has the unknown type {text[:40]}")
        order, sign, bits, storage, shift = parts.groups()
        size = int(storage) // 8
        offset += -offset % size
        elements.append(Element(offset, size, int(bits), int(shift), order == "be", sign in "sS"))
        offset += size
    return offset + -offset % max(element.bytes for element in elements), elements


def _read(path: Path) -> str:
    return path.read_text().strip()


class _Buffer:
    def __init__(self, node: Path, enable: Path) -> None:
        self._enable, self.full_bytes = enable, 0
        self._fd = os.open(node, os.O_RDONLY | os.O_NONBLOCK)

    def drain(self, stream: FrameStream) -> float:
        try:
            data = os.read(self._fd, self.full_bytes)
        except BlockingIOError:
            return 0.0
        full = len(data) == self.full_bytes and not stream.state.clock_bits
        if full:
            # The kernel drops scans in silence, and with no timestamps only the clock says how
            # many. These were taken straight after the last ones, whenever they are read.
            state = stream.state
            taken_s = len(data) / state.scan_bytes / state.rate_hz
            stream.feed(data, min(monotonic(), state.arrived_s + taken_s))
            stream.interrupt(restarted=True)
        else:
            stream.feed(data, monotonic())
        return len(data) / self.full_bytes

    def write(self, data: bytes) -> None:
        raise TypeError("an ADC has no display")

    def close(self) -> None:
        os.close(self._fd)
        if self._enable.exists():
            self._enable.write_text("0")  # closing alone leaves it running


class Iio(Driver, tag="iio", kw_only=True):
    # The chip's folder by its bus address, as /sys/bus/spi/devices/spi0.1. Its `iio:deviceN`
    # changes from boot to boot.
    device: Path
    dev_dir: Path = Path("/dev")
    channels: Channels  # so many of its voltage inputs are read, in their order in a scan
    rate_hz: Rate
    trigger: str | None = None
    scan_type: str | None = None  # where the kernel's is wrong

    def width(self) -> int:
        return self.channels

    def place(self) -> str:
        return str(self.device)

    def new_stream(self) -> FrameStream:
        return FrameStream("scans", self.channels, rate_hz=self.rate_hz, clock_hz=1e9)

    def connect(self, stream: FrameStream) -> tuple[Line, Scale]:
        folder = next(self.device.glob("iio:device*"), None)
        if folder is None:
            raise DeviceFault(f"unplugged: {self.device} has no iio:device; is its driver loaded?")
        # Opened first: that fails while another program reads the chip, which is then left alone.
        line = _Buffer(self.dev_dir / folder.name, folder / "buffer/enable")
        with closed_on_failure(line):
            (folder / "buffer/enable").write_text("0")
            names = self._set_up(folder)
            types = [_read(folder / f"scan_elements/{name}_type") for name in names]
            types[: self.channels] = [self.scan_type or text for text in types[: self.channels]]
            scan_bytes, elements = lay_out(types)
            stream.lay_out(scan_bytes, elements)
            length = 2 ** int(self.rate_hz).bit_length()  # the kernel rounds up to this anyway
            (folder / "buffer/length").write_text(str(length))
            (folder / "buffer/watermark").write_text("1")
            (folder / "buffer/enable").write_text("1")
            line.full_bytes = length * scan_bytes
            return line, self._scale(folder, names[: self.channels], elements[0])

    def _set_up(self, folder: Path) -> list[str]:
        """Returns the names of the elements that it has enabled, in scan order."""
        indexes = sorted(folder.glob("scan_elements/*_index"), key=lambda path: int(_read(path)))
        every = [path.name.removesuffix("_index") for path in indexes]
        names = [name for name in every if name.startswith("in_voltage")][: self.channels]
        if len(names) < self.channels:
            raise DeviceFault(f"wrong_device: it has {len(names)} `channels`, not {self.channels}")
        if _TIMESTAMP in every:
            (folder / "current_timestamp_clock").write_text("monotonic\n")
            names.append(_TIMESTAMP)
        per_second = self.rate_hz / (1000 if _read(folder / "name").startswith("ads131e") else 1)
        for path in (path for pattern in _RATE_FILES for path in folder.glob(pattern)):
            path.write_text(f"{per_second:g}")
        if self.trigger:
            (folder / "trigger/current_trigger").write_text(self.trigger)
        for name in every:
            (folder / f"scan_elements/{name}_en").write_text(str(int(name in names)))
        return names

    @staticmethod
    def _scale(folder: Path, names: Sequence[str], element: Element) -> Scale:
        def attribute(name: str, what: str) -> float | None:
            paths = (folder / f"{name}_{what}", folder / f"in_voltage_{what}")
            return next((float(_read(path)) for path in paths if path.exists()), None)

        lowest = -(2 ** (element.bits - 1)) if element.is_signed else 0
        volts = [mv / 1000 for name in names if (mv := attribute(name, "scale"))]
        return Scale(
            volts_per_count=tuple(volts) if len(volts) == len(names) else None,
            counts_at_0_v=-(attribute(names[0], "offset") or 0),
            limits_counts=(lowest, lowest + 2**element.bits - 1),
        )
