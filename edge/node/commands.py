"""Checks a command before the node acts on it."""

from datetime import datetime

import msgspec

from edge.errors import InputError, field_error
from edge.mqtt.link import Message
from edge.mqtt.messages import COMMANDS, MAX_COMMAND_BYTES, Command


class _Envelope(msgspec.Struct):
    id: str


def command_id(message: Message) -> str | None:
    """The id of even a malformed command, so that its sender can find the refusal."""
    try:
        return msgspec.json.decode(message.payload[:MAX_COMMAND_BYTES], type=_Envelope).id[:64]
    except (ValueError, RecursionError):
        return None


def parse_command(name: str, message: Message, now_utc: datetime) -> Command:
    if name not in COMMANDS:
        raise InputError(f"unknown command; the node knows {', '.join(COMMANDS)}")
    if message.retained:
        raise InputError("a retained command is never run, as it would run again at each start")
    if len(message.payload) > MAX_COMMAND_BYTES:
        raise InputError(f"the command is longer than {MAX_COMMAND_BYTES} bytes")
    try:
        command = msgspec.json.decode(message.payload, type=COMMANDS[name])
    except (ValueError, RecursionError) as error:
        raise field_error(error) from None
    if command.expires_utc < now_utc:
        raise InputError(
            f"the command's `expires_utc` has passed; the node's clock says "
            f"{now_utc:%Y-%m-%dT%H:%M:%SZ}"
        )
    return command
