"""The console's addresses, and its server."""

import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import fastapi
import uvicorn
from nicegui import app, ui

from clinic.archive import Archive
from clinic.console import guard
from clinic.console.hub import Hub
from clinic.console.pages import assess, nodes, recovery, result, results, start, subjects
from clinic.console.parts import Clinic
from clinic.subjects import Subjects
from edge.errors import InputError, naming
from edge.mqtt.broker import Broker, is_loopback

Key = Annotated[int, fastapi.Path(ge=0, lt=2**63)]
_STYLE = Path(__file__).with_name("static") / "console.css"


@dataclass
class Address:
    host: str = "127.0.0.1"
    port: int = 8080
    names: Sequence[str] = ()
    cert: Path | None = None
    key: Path | None = None
    users: Path | None = None

    def __post_init__(self) -> None:
        if bool(self.cert) != bool(self.key):
            raise InputError("--cert and --key go together")
        # A further name on loopback means a proxy, which opens it to others just the same.
        if (self.names or not is_loopback(self.host)) and not (self.cert and self.users):
            raise InputError("beyond loopback the console needs --cert, --key and --users")
        if self.host in ("0.0.0.0", "::") and not self.names:
            raise InputError("give the --name by which browsers reach the console")

    def url(self, port: int) -> str:
        name = self.names[0] if self.names else self.host
        return f"http{'s' * bool(self.cert)}://{f'[{name}]' if ':' in name else name}:{port}"


def _add_pages(clinic: Clinic) -> None:
    @ui.page("/")
    def _start(subject: Annotated[int | None, fastapi.Query(ge=0, lt=2**63)] = None) -> None:
        start.StartPage(clinic, subject)

    @ui.page("/assess/{node}")
    def _assess(node: str, assessment: str | None = None) -> None:
        assess.AssessPage(clinic, node, assessment)

    @ui.page("/results")
    def _results() -> None:
        results.results_page(clinic)

    @ui.page("/result/{key}")
    def _result(key: Key, model: str | None = None) -> None:
        result.result_page(clinic, key, model)

    @ui.page("/subjects")
    def _subjects() -> None:
        subjects.subjects_page(clinic)

    @ui.page("/subject/{key}")
    def _subject(key: Key) -> None:
        subjects.subject_page(clinic, key)

    @ui.page("/recovery/{key}")
    def _recovery(key: Key, series: int = 0) -> None:
        recovery.recovery_page(clinic, key, series)

    @ui.page("/nodes")
    def _nodes() -> None:
        nodes.nodes_page(clinic)

    @ui.page("/node/{node}")
    def _node(node: str) -> None:
        nodes.node_page(clinic, node)


def serve(
    broker: Broker, path: Path, address: Address, simulated: bool, announce: Callable[[str], None]
) -> None:
    """Until it is sent SIGTERM or SIGINT."""
    archive, hub = Archive(path), Hub(broker)
    _add_pages(Clinic(path, archive, Subjects(archive), hub, simulated))
    ui.add_css(_STYLE, shared=True)
    app.colors(primary="#17406b", negative="#b3261e")
    app.on_startup(hub.start)
    app.on_shutdown(hub.close)
    site = fastapi.FastAPI(openapi_url=None)
    # Compressing its scripts takes longer than sending them over a clinic's network.
    ui.run_with(
        site,
        title="rehabnode",
        language="en-US",
        tailwind=False,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    names = [address.host, *address.names, *guard.LOOPBACK_NAMES]
    config = uvicorn.Config(
        guard.guarded(site, names, address.users, tls=bool(address.cert)),
        log_level="warning",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
        ssl_certfile=address.cert,
        ssl_keyfile=address.key,
    )
    with naming(f"--cert {address.cert} and its --key"):
        config.load()
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    with naming(f"cannot listen on {address.host}:{address.port}"):
        listener = socket.create_server((address.host, address.port), family=family)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    announce(address.url(listener.getsockname()[1]))
    uvicorn.Server(config).run([listener])
