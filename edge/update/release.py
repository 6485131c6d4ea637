"""What a repository's signed metadata says of a release, and which ones a node takes."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec

import edge
from edge.errors import InputError
from edge.trial import Name
from edge.update.bundle import this_platform
from edge.update.state import State

Kind = Literal["software", "model", "calibration", "protocol", "firmware"]
MAX_BYTES: dict[Kind, int] = {
    "software": 400 * 2**20,
    "model": 32 * 2**20,
    "calibration": 2**20,
    "protocol": 2**20,
    "firmware": 32 * 2**20,
}
LABEL = "release.json"


class Release(msgspec.Struct, omit_defaults=True, kw_only=True):
    number: Annotated[int, msgspec.Meta(ge=1)]
    kind: Kind
    # Flashing tools go by a file's ending.
    file: Annotated[str, msgspec.Meta(pattern=r"^[a-z]+(\.[A-Za-z0-9]{1,8})?$(?!\n)")]
    name: str  # a protocol's name, a model's id, or a version
    node: Name | None = None
    platform: str | None = None
    formats: dict[str, int] = {}  # that software writes

    @property
    def slot(self) -> str:
        return f"protocol/{self.name}" if self.kind == "protocol" else self.kind

    @property
    def target(self) -> str:
        return f"{self.number}-{self.file}"


def _objection(release: Release, state: State, node: str) -> str | None:
    if release.node not in (None, node):
        return f"is for node {release.node}"
    if release.kind == "software" and release.platform != this_platform():
        return f"is for {release.platform}, and this node is {this_platform()}"
    if release.number < (floor := state.current.get(release.slot, 0)):
        return f"is older than release {floor}, which the node runs"
    for name, version in release.formats.items():
        if version > edge.READS.get(name, version):
            return f"writes {name} format {version}, which the release to fall back on cannot read"
    return None


def choose(offered: Sequence[Release], state: State, node: str, only: int | None) -> list[Release]:
    """The newest for each slot, or the one that is named. Empty if the node runs them already."""
    considered = sorted((r for r in offered if only in (None, r.number)), key=lambda r: r.number)
    if only and not considered:
        raise InputError(f"the repository has no release {only}")
    objections = {release.number: _objection(release, state, node) for release in considered}
    newest = {release.slot: release for release in considered if not objections[release.number]}
    due = [
        release for release in newest.values() if release.number != state.current.get(release.slot)
    ]
    if not only:
        # Or a stick that is left in would have it tried at every boot.
        objections |= dict.fromkeys(state.failed, "has failed here; name it to try it again")
        due = [release for release in due if release.number not in state.failed]
    # A release for another node or platform is no news to one that has its own.
    unmet = [
        release
        for release in considered
        if objections[release.number]
        and (only or release.node in (None, node))
        and not (release.slot in newest and newest[release.slot].number > release.number)
    ]
    if unmet and not due and not _served_alike(unmet[-1], newest):
        raise InputError(f"release {unmet[-1].number} {objections[unmet[-1].number]}")
    # Firmware fails if its cable is out, which must not condemn the others.
    return [release for release in due if release.kind != "firmware"] or due


def _served_alike(release: Release, newest: dict[str, Release]) -> bool:
    """Whether it is only another platform's build of the software that the node has."""
    own = newest.get("software")
    return bool(own and release.platform not in (None, own.platform) and release.name == own.name)
