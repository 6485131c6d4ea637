"""A Net F/T box on loopback. It is set to pounds and inches, with unequal counts for each."""

import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import numpy as np

from edge.emulator.devices.device import GAUGE_FAULTS, Device, Taken
from edge.emulator.outlets import Udp
from edge.trial import Floats

_PAGE = b"""<netft><prodname>Net F/T</prodname><cfgcpf>1000000</cfgcpf><cfgcpt>2500000</cfgcpt>
<scfgfu>lbf</scfgfu><scfgtu>lbf-in</scfgtu></netft>"""
_COUNTS_PER_SI = np.repeat([1_000_000 / 4.44822161526, 2_500_000 / 0.112984829028], 3)


def rdt_record(sequence: int, internal: int, status: int, counts: list[int]) -> bytes:
    return struct.pack(">III6i", sequence % 2**32, internal % 2**32, status, *counts)


class NetFt(Device):
    faults = ("unplug", "silent", "drop", "variant", "status", "rate", *GAUGE_FAULTS)
    full_scale = 2**27
    usual_rate_hz = 1000
    _ports = (0, 0)
    _first: int | None = None  # the sample that the stream started with

    def config(self) -> dict[str, Any]:
        return {
            "type": "netft",
            "host": "127.0.0.1",
            "udp_port": self._ports[0],
            "http_port": self._ports[1],
            "rate_hz": self.rate_hz,
            "emulated": True,
            "sensors": {n: {"type": "six_axis"} for n in self.subject.source_config()["sensors"]},
        }

    def plug(self) -> None:
        box = self

        class Pages(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                known = self.path == "/netftapi2.xml" and "variant" not in box.active
                self.send_response(200 if known else 404)
                self.end_headers()
                self.wfile.write(_PAGE if known else b"<html/>")

            def log_message(self, *_: object) -> None:
                pass

        self._udp = Udp(self._ports[0])
        self._http = HTTPServer(("127.0.0.1", self._ports[1]), Pages)
        self._ports, self._first = (self._udp.port, self._http.server_port), None
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()

    def unplug(self) -> None:
        self._udp.close()
        self._http.shutdown()
        self._http.server_close()

    def listen(self) -> None:
        while request := self._udp.receive():
            if request[:2] == b"\x12\x34":
                self._first = self.number if request[2:4] == b"\x00\x02" else None

    def measure(self, time_s: Floats) -> tuple[np.ndarray, np.ndarray]:
        counts = (self.subject.loads(time_s) * _COUNTS_PER_SI).clip(-(2**30), 2**30)
        return np.zeros(len(time_s), int), np.rint(counts).astype(int)

    def send(self, taken: Taken) -> None:
        if (first := self._first) is None:
            return
        status = 0x80020000 * ("saturated" in self.active) | 0x80000100 * ("status" in self.active)
        samples = zip(taken.numbers.tolist(), taken.values.tolist(), strict=True)
        self._udp.send([rdt_record(n - first + 1, 7 * n, status, row) for n, row in samples])
