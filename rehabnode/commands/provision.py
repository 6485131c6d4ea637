from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rehabnode.commands import options

command = typer.Typer(help="Make a site's certificates and broker settings.", rich_markup_mode=None)

Folder = Annotated[Path, typer.Option("--site", help="The site's folder. Keep it private.")]
Name = Annotated[str, typer.Argument(help="For a node, its name in node.yaml.")]
Days = Annotated[int, typer.Option(min=1, max=9000, help="How long the certificate lasts.")]
_DAYS = 5 * 365
_RELOAD = "Copy {} to the broker, and restart Mosquitto."


class Role(StrEnum):
    node = "node"
    recorder = "recorder"
    console = "console"
    subscriber = "subscriber"


@command.command()
def init(
    site: Folder,
    host: Annotated[list[str], typer.Option(help="The broker's name or address; or several.")],
    port: int = 8883,
    bind: Annotated[str | None, typer.Option(help="The one address that it listens on.")] = None,
    broker_dir: Annotated[Path, typer.Option(help="Where the broker's files will lie.")] = Path(
        "/etc/mosquitto/rehabnode"
    ),
    days: Days = _DAYS,
) -> None:
    """Make the site's authority, and Mosquitto's certificate and configuration."""
    from calibration.site.folder import Site

    Site.create(site, days, hosts=host, port=port, bind=bind, broker_dir=str(broker_dir.absolute()))
    print(_RELOAD.format(site / "broker"))


@command.command()
def add(role: Role, name: Name, site: Folder, days: Days = _DAYS) -> None:
    """Make the bundle of a node, recorder, console (any operator) or read-only subscriber."""
    from calibration.site.folder import Site

    bundle = Site(site).add(options.checked_name("the name", name), role.value, days)
    print(f"The bundle is {bundle}.", _RELOAD.format(site / "broker"))


@command.command()
def renew(name: Name, site: Folder, days: Days = _DAYS) -> None:
    """Give a member, or `broker`, a new key and certificate."""
    from calibration.site.folder import Site

    print(f"The new bundle is {Site(site).renew(name, days)}.")


@command.command()
def revoke(name: Name, site: Folder) -> None:
    """Shut out every certificate that a member has had. Its name can then be added anew."""
    from calibration.site.folder import Site

    Site(site).revoke(name)
    print(_RELOAD.format(site / "broker"))


@command.command("list")
def list_members(site: Folder, as_json: options.Json = False) -> None:
    """Show the members, the first to expire first."""
    from calibration.site.folder import Site

    members = Site(site).register.members
    if as_json:
        options.print_json(members)
        return
    for name, member in sorted(members.items(), key=lambda item: item[1].expires_utc):
        print(f"{member.expires_utc:%Y-%m-%d}  {member.role:10}  {name}")
