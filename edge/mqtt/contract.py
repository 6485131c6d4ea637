"""The AsyncAPI document and JSON Schemas, made from the message types.

`python -m edge.mqtt.contract docs/contract` writes them.
"""

import sys
from pathlib import Path
from typing import Any

import msgspec

from edge.mqtt.messages import COMMANDS, PAYLOADS, topic

_KINDS = {**PAYLOADS, **{f"cmd/{name}": kind for name, kind in COMMANDS.items()}}


def _asyncapi() -> dict[str, Any]:
    references, schemas = msgspec.json.schema_components(
        _KINDS.values(), ref_template="#/components/schemas/{name}"
    )
    channels, operations = {}, {}
    for leaf, reference in zip(_KINDS, references, strict=True):
        name = leaf.replace("/", "_")
        channels[name] = {
            "address": topic("{node}", leaf),
            "parameters": {"node": {"description": "The node's name."}},
            "messages": {name: {"payload": reference}},
        }
        mqtt = {"qos": int(leaf not in ("live", "receipt")), "retain": leaf == "status"}
        operations[name] = {
            "action": "receive" if leaf.startswith("cmd/") or leaf == "receipt" else "send",
            "channel": {"$ref": f"#/channels/{name}"},
            "bindings": {"mqtt": mqtt | {"bindingVersion": "0.2.0"}},
        }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "rehabnode", "version": "1", "description": "A node's MQTT topics."},
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": operations,
        "components": {"schemas": schemas},
    }


def documents() -> dict[str, bytes]:
    """By file name."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    found = {
        f"{leaf.replace('/', '_')}.schema.json": dialect | msgspec.json.schema(kind)
        for leaf, kind in _KINDS.items()
    }
    api = msgspec.json.format(msgspec.json.encode(_asyncapi()), indent=1)
    return {name: msgspec.json.encode(one) for name, one in found.items()} | {"asyncapi.json": api}


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    for file_name, text in documents().items():
        Path(sys.argv[1], file_name).write_bytes(text + b"\n")
