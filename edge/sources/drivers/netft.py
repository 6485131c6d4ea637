"""ATI's Net F/T box: its settings over HTTP, then RDT records over UDP."""

import struct
from contextlib import closing
from typing import Annotated

import msgspec

from edge.kernels.frames import FrameStream
from edge.sources.driver import DeviceFault, Driver, Line, Rate
from edge.sources.lines import UdpLine, closed_on_failure
from edge.sources.wiring import Scale
from edge.units import newton_metres, newtons

Port = Annotated[int, msgspec.Meta(ge=1, le=65535)]

_STOP, _STREAM = (struct.pack(">HHI", 0x1234, command, 0) for command in (0, 2))
_MAX_PAGE_BYTES = 2**18


class NetFt(Driver, tag="netft", kw_only=True):
    host: Annotated[str, msgspec.Meta(pattern=r"^[\w.-]{1,253}$(?!\n)")]
    udp_port: Port = 49152
    http_port: Port = 80
    rate_hz: Rate  # the RDT output rate, as set on the box

    def place(self) -> str:
        return f"{self.host}:{self.udp_port}"

    def new_stream(self) -> FrameStream:
        return FrameStream("netft", 6, rate_hz=self.rate_hz, counter_bits=32, datagrams=True)

    def connect(self, stream: FrameStream) -> tuple[Line, Scale]:
        scale = self._scale()
        line = UdpLine(self.place(), farewell=_STOP)
        with closed_on_failure(line):
            line.write(_STREAM)
        return line, scale

    def _scale(self) -> Scale:
        """Never assumed: boxes differ in their counts per unit, and in their units."""
        # Only a node with this box should pay the memory for these.
        from http.client import HTTPConnection, HTTPException
        from xml.etree import ElementTree

        try:
            with closing(HTTPConnection(self.host, self.http_port, timeout=2)) as box:
                box.request("GET", "/netftapi2.xml")
                page = ElementTree.fromstring(box.getresponse().read(_MAX_PAGE_BYTES))
            cpf, cpt, force_unit, torque_unit = (
                page.findtext(f".//{tag}", "") for tag in ("cfgcpf", "cfgcpt", "scfgfu", "scfgtu")
            )
            n, nm = newtons(force_unit) / float(cpf), newton_metres(torque_unit) / float(cpt)
        except (HTTPException, ElementTree.ParseError, ValueError, ZeroDivisionError) as error:
            raise DeviceFault(
                f"wrong_device: {self.host} gives no Net F/T's units: {error}"
            ) from None
        return Scale(si_per_count=(n, n, n, nm, nm, nm))

    def explain(self, status: int) -> str:
        return f"status {status:08X}"
