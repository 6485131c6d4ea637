from pathlib import Path
from typing import Annotated

import typer

from edge.errors import InputError
from rehabnode.commands import options


def command(
    broker: options.OptionalBroker = None,
    archive: Annotated[
        Path | None, typer.Option(envvar="REHABNODE_ARCHIVE", help="The recorder's archive.")
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8080,
    name: Annotated[
        list[str] | None, typer.Option(help="A name by which browsers reach it; or several.")
    ] = None,
    cert: Annotated[Path | None, typer.Option(help="Its TLS certificate.")] = None,
    key: Annotated[Path | None, typer.Option(help="That certificate's key.")] = None,
    users: Annotated[Path | None, typer.Option(help="The file of those who may log in.")] = None,
    add_user: Annotated[
        str | None, typer.Option(help="Only set this user's password in --users.")
    ] = None,
    simulated: Annotated[
        bool, typer.Option("--simulated", help="Draw emulated and replayed results in curves too.")
    ] = False,
) -> None:
    """Serve the therapist's pages: assess, results, recovery, subjects and nodes."""
    if add_user and users:
        from clinic.console.guard import set_password

        set_password(
            users, add_user, typer.prompt("Password", hide_input=True, confirmation_prompt=True)
        )
    elif broker and archive and not add_user:
        from clinic.console.app import Address, serve

        address = Address(host, port, name or (), cert, key, users)
        serve(
            options.broker_from(broker),
            archive,
            address,
            simulated,
            lambda url: print(url, flush=True),
        )
    else:
        raise InputError("give --broker and --archive, or --add-user and --users")
