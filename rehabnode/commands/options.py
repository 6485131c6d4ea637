"""Options that several subcommands share."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from edge.errors import InputError

if TYPE_CHECKING:
    from edge.mqtt.broker import Broker
    from edge.mqtt.messages import Reply


class Side(StrEnum):
    left = "left"
    right = "right"


Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same outcome.")]
Protocol = Annotated[
    str | None, typer.Option(help="A built-in protocol's name, or a protocol file.")
]
Rig = Annotated[
    str | None, typer.Option(help="The type of platform that plain files came from [files].")
]
Map = Annotated[Path | None, typer.Option("--map", help="A column map for foreign files.")]
Prior = Annotated[
    float | None, typer.Option(help="The probability of being normal beforehand [0.5].")
]
Group = Annotated[str | None, typer.Option(help="Only this group of a cohort: control or stroke.")]
Visit = Annotated[str | None, typer.Option(help="Only this visit of a cohort.")]
Attempts = Annotated[
    int | None, typer.Option(min=1, max=200, help="Attempts at each task, if not the protocol's.")
]
_BROKER = typer.Option(
    "--broker",
    envvar="REHABNODE_BROKER",
    help="mqtt://HOST:PORT, mqtts://HOST:PORT, or a YAML file like `broker` in node.yaml.",
)
BrokerOption = Annotated[str, _BROKER]
OptionalBroker = Annotated[str | None, _BROKER]
Archive = Annotated[
    Path, typer.Option(envvar="REHABNODE_ARCHIVE", help="The clinic's archive, an SQLite file.")
]
Subject = Annotated[str | None, typer.Option(help="Only this subject's results.")]
Simulated = Annotated[bool, typer.Option("--simulated", help="Also emulated and replayed results.")]
Node = Annotated[str, typer.Option(help="The node's name.")]


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.buffer.flush()


def broker_from(option: str) -> "Broker":
    from edge.files.settings import load_settings
    from edge.mqtt.broker import Broker

    if "://" not in option:
        broker: Broker = load_settings(Path(option), Broker)
        return broker
    try:
        # Every broker speaks 3.1.1, and a client gains nothing from version 5.
        return Broker(option, "3.1.1")
    except ValueError as error:
        raise InputError(f"--broker: {error}") from None


def checked_name(option: str, name: str) -> str:
    from edge.trial import Name

    try:
        return str(msgspec.convert(name, Name))
    except msgspec.ValidationError:
        raise InputError(f"{option} takes up to 64 letters, digits, `-` and `_`") from None


def ask(broker: str, node: str, name: str, **fields: object) -> "Reply":
    from clinic import client

    return client.ask(broker_from(broker), checked_name("--node", node), name, **fields)
