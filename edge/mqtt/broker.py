"""Where a broker is, and how a client proves itself to it."""

import hashlib
import ipaddress
import ssl
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

import msgspec

from edge.errors import naming
from edge.files.disk import decode, read_bytes


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Broker(msgspec.Struct, forbid_unknown_fields=True):
    url: str
    version: Literal[5, "3.1.1"] = 5
    ca_file: Path | None = None
    username: str | None = None
    password_file: Path | None = None
    allow_plain: bool = False
    cert_file: Path | None = None
    key_file: Path | None = None
    # Version 5 learns this from the broker.
    max_packet_bytes: Annotated[int, msgspec.Meta(ge=1024)] | None = None

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if parts.scheme not in ("mqtt", "mqtts") or not parts.hostname or parts.port == 0:
            raise ValueError("the broker's `url` must be mqtt://HOST:PORT or mqtts://HOST:PORT")
        if "@" in parts.netloc:
            raise ValueError("the broker's `url` holds a login; use `username` and `password_file`")
        if parts.scheme == "mqtt" and not (self.allow_plain or is_loopback(parts.hostname)):
            raise ValueError(
                f"the broker's `url` would send patients' results to {parts.hostname} unencrypted; "
                "use mqtts://, or set `allow_plain`"
            )
        if (self.cert_file or self.key_file) and not (
            self.cert_file and self.key_file and parts.scheme == "mqtts"
        ):
            raise ValueError("`cert_file` and `key_file` go together, and with mqtts://")

    def private_id(self, name: str) -> str:
        """Whoever knows a client id can throw its owner off, so this one hangs on the key."""
        if self.key_file is None:
            return name
        with naming(f"`key_file` {self.key_file}"):
            secret = hashlib.sha256(name.encode() + read_bytes(self.key_file))
        return f"{name}-{secret.hexdigest()[:16]}"

    def tls(self) -> ssl.SSLContext:
        with naming(f"`ca_file` {self.ca_file}"):
            context = ssl.create_default_context(cafile=self.ca_file)
        if self.cert_file:
            with naming(f"`cert_file` {self.cert_file} and its `key_file`"):
                context.load_cert_chain(self.cert_file, self.key_file, password="")
        return context

    def password(self) -> str | None:
        if self.password_file is None:
            return None
        with naming(f"`password_file` {self.password_file}"):
            return decode(read_bytes(self.password_file)).rstrip("\r\n")
