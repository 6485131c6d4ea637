"""A six-axis OptoForce sensor on its USB DAQ."""

from pathlib import Path
from typing import Literal

from edge.kernels.frames import FrameStream
from edge.sources.driver import Baud, Driver, Line
from edge.sources.lines import SerialLine, closed_on_failure
from edge.sources.wiring import Positive, Scale

_PERIODS_MS = {100: 10, 333: 3, 1000: 1}
# The widest of the DAQ's low-pass filters that is at most half the rate: 50, 150 and 500 Hz.
_FILTERS = {100: 3, 333: 2, 1000: 1}
_SENSOR_FAULTS = {1: "no sensor", 2: "a failed sensor", 4: "a temperature fault"}


class OptoForce(Driver, tag="optoforce", kw_only=True):
    port: Path
    baud: Baud = 1_000_000
    rate_hz: Literal[100, 333, 1000] = 1000
    # From the sensor's sensitivity report, for x, y and z. The device does not send them.
    counts_per_n: tuple[Positive, Positive, Positive]
    counts_per_nm: tuple[Positive, Positive, Positive]

    def place(self) -> str:
        return str(self.port)

    def new_stream(self) -> FrameStream:
        # The counter counts either frames or milliseconds.
        period_ms = _PERIODS_MS[self.rate_hz]
        return FrameStream(
            "optoforce", 6, rate_hz=1000 / period_ms, counter_bits=16, counter_step=period_ms
        )

    def connect(self, stream: FrameStream) -> tuple[Line, Scale]:
        line = SerialLine(self.port, self.baud)
        setup = bytes([0xAA, 0, 0x32, 3, _PERIODS_MS[self.rate_hz], _FILTERS[self.rate_hz], 0])
        with closed_on_failure(line):
            line.write(setup + sum(setup).to_bytes(2))
            # Frames at the earlier rate come before the reply.
            line.port.timeout = 0.5
            line.port.read_until(b"\xaa\x00\x50\x01\x00\x00\xfb")
        si_per_count = tuple(1 / counts for counts in self.counts_per_n + self.counts_per_nm)
        return line, Scale(si_per_count=si_per_count, limits_counts=(-(2**15), 2**15 - 1))

    def explain(self, status: int) -> str:
        return _SENSOR_FAULTS.get(status >> 10 & 7, "a fault in the DAQ")
