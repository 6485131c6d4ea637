from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rehabnode.commands import options

if TYPE_CHECKING:
    from calibration.release.repository import Repository

command = typer.Typer(help="Build and sign updates for nodes.", rich_markup_mode=None)

Repo = Annotated[Path, typer.Option(help="The repository's folder.")]
KeysOption = Annotated[Path, typer.Option("--keys", help="The folder of private keys.")]
Days = Annotated[int, typer.Option(min=1, max=7000, help="How long the signatures last.")]
_DAYS = 730


class Kind(StrEnum):
    software = "software"
    model = "model"
    calibration = "calibration"
    protocol = "protocol"
    firmware = "firmware"


class Arch(StrEnum):
    aarch64 = "aarch64"
    x86_64 = "x86_64"


class Key(StrEnum):
    release = "release"
    root = "root"


def _open(repo: Path, keys: Path, days: int, new: bool = False) -> "Repository":
    from calibration.release.keys import Keys
    from calibration.release.repository import Repository
    from edge.errors import InputError

    if keys.resolve().is_relative_to(repo.resolve()):
        raise InputError("--keys is inside --repo, which is published")
    return Repository(repo, Keys(keys), days, new)


@command.command()
def init(repo: Repo, keys: KeysOption, days: Days = _DAYS) -> None:
    """Make the keys and an empty repository."""
    _open(repo, keys, days, new=True)
    print(f"Move the two root keys out of {keys}, to two safe places. Only `rotate` needs one.")


@command.command()
def build(
    out: Annotated[Path, typer.Option(help="The bundle to write.")],
    arch: Arch = Arch.aarch64,
    python: Annotated[
        str, typer.Option(help="The nodes': 3.11 on Bookworm, 3.13 on Trixie.")
    ] = "3.13",
    source: Annotated[Path, typer.Option(help="A checkout of rehabnode.")] = Path(),
) -> None:
    """Build a self-contained bundle of wheels."""
    from calibration.release.build import build

    build(source, arch.value, python, out)
    print(f"{out}: {out.stat().st_size / 1e6:.0f} MB")


@command.command()
def add(
    kind: Kind,
    file: Path,
    repo: Repo,
    keys: KeysOption,
    node: Annotated[str | None, typer.Option(help="For this node only.")] = None,
    version: Annotated[str | None, typer.Option(help="What the new firmware reports.")] = None,
    days: Days = _DAYS,
    as_json: options.Json = False,
) -> None:
    """Sign a file into the repository, as its next release."""
    from calibration.release.contents import describe

    release = _open(repo, keys, days).add(file, node=node, **describe(kind.value, file, version))
    if as_json:
        options.print_json(release)
    else:
        print(f"release {release.number}")


@command.command()
def withdraw(number: int, repo: Repo, keys: KeysOption, days: Days = _DAYS) -> None:
    """Take a release out of the repository. Nodes that run it keep it."""
    _open(repo, keys, days).withdraw(number)


@command.command()
def renew(repo: Repo, keys: KeysOption, days: Days = _DAYS) -> None:
    """Sign the repository again, before or after it has expired."""
    _open(repo, keys, days).renew()


@command.command()
def rotate(key: Key, repo: Repo, keys: KeysOption, days: Days = _DAYS) -> None:
    """Replace the release key, or both root keys. Either needs one root key in --keys."""
    _open(repo, keys, days).rotate(root_keys=key == Key.root)


@command.command("list")
def list_releases(repo: Repo, as_json: options.Json = False) -> None:
    """Show the repository's releases."""
    releases = _open(repo, Path("/"), _DAYS).releases()
    if as_json:
        options.print_json(releases)
        return
    for r in releases:
        print(f"{r.number:5}  {r.kind:11}  {r.name}  {r.platform or ''}  {r.node or 'all nodes'}")
