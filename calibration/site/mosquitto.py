"""Mosquitto's configuration and access list for a site."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Literal

from edge.mqtt.messages import topic

Role = Literal["node", "recorder", "console", "subscriber"]

_NEWS = ("status", "live", "trial", "result")
_DELIVERY = ("backfill", "recording")
# What each role may read, and write. A node's rights are to its own topics only.
RIGHTS: dict[Role, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "node": (("cmd/+", "receipt"), (*_NEWS, "reply", *_DELIVERY)),
    "recorder": (("status", "result", *_DELIVERY), ("receipt",)),
    "console": ((*_NEWS, "reply"), ("cmd/+",)),
    "subscriber": (_NEWS, ()),
}


def access_list(members: Iterable[tuple[str, Role]]) -> str:
    lines = []
    for name, role in members:
        lines.append(f"\nuser {name}")
        for access, leaves in zip(("read", "write"), RIGHTS[role], strict=True):
            whose = name if role == "node" else "+"
            lines += [f"topic {access} {topic(whose, leaf)}" for leaf in leaves]
    return "\n".join(["# Written by rehabnode provision. What is not here is denied.", *lines, ""])


def configuration(folder: PurePath, port: int, bind: str) -> str:
    return f"""\
# Written by rehabnode provision.
listener {port} {bind}
cafile {folder / "ca.crt"}
certfile {folder / "broker.crt"}
keyfile {folder / "broker.key"}
crlfile {folder / "revoked.crl"}
require_certificate true
use_identity_as_username true
allow_anonymous false
acl_file {folder / "acl"}
set_tcp_nodelay true
max_packet_size 2000000
max_queued_messages 20000
max_queued_bytes 200000000
"""
