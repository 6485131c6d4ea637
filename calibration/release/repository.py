"""A TUF repository in a folder, which a web server or a stick takes to the nodes.

Two root keys, of which either is enough, say who may sign. One release key signs all else.
"""

import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from securesystemslib.signer import CryptoSigner
from tuf.api.exceptions import RepositoryError
from tuf.api.metadata import Metadata, MetaFile, Root, Snapshot, TargetFile, Targets, Timestamp

from calibration.release.keys import Keys
from edge.errors import InputError, field_error, naming
from edge.files.disk import write_durably
from edge.update.release import MAX_BYTES, Release

ROOT_DAYS = 20 * 365
_RELEASE_ROLES = ("targets", "snapshot", "timestamp")


def _expiry(days: int) -> datetime:
    return datetime.now(UTC).replace(microsecond=0) + timedelta(days)


class Repository:
    def __init__(self, folder: Path, keys: Keys, days: int, new: bool = False) -> None:
        """`days` is how long whatever is signed now will last."""
        self._folder, self._keys, self._days = folder, keys, days
        if new:
            self._create()
            return
        with naming(folder):
            try:
                self._root = Metadata[Root].from_bytes(self._path("root").read_bytes()).signed
                self._targets = (
                    Metadata[Targets].from_bytes(self._path("targets").read_bytes()).signed
                )
            except RepositoryError as error:
                raise InputError(f"its metadata is damaged: {error}") from None

    def _path(self, name: str) -> Path:
        return self._folder / "metadata" / f"{name}.json"

    def _create(self) -> None:
        if self._path("root").exists():
            raise InputError(f"{self._folder} is a repository already")
        with naming(self._folder):
            for part in ("metadata", "targets"):
                (self._folder / part).mkdir(parents=True, exist_ok=True)
        self._root, self._targets = Root(consistent_snapshot=False), Targets()
        self._root.version = self._targets.version = 0
        self._replace_release_key()
        self._publish_root(self._replace_root_keys())

    def _write(
        self, name: str, signed: Root | Targets | Snapshot | Timestamp, *by: CryptoSigner
    ) -> bytes:
        metadata = Metadata(signed)  # type: ignore[type-var]
        for signer in {signer.public_key.keyid: signer for signer in by}.values():
            metadata.sign(signer, append=True)
        with naming(self._path(name)):
            write_durably(self._path(name), data := metadata.to_bytes())
        return data

    def _signer(self, role: str) -> CryptoSigner:
        return self._keys.one_of(
            self._root.roles[role].keyids, "root" if role == "root" else "release"
        )

    def _replace(self, role: str, *signers: CryptoSigner) -> None:
        for key_id in list(self._root.roles[role].keyids):
            self._root.revoke_key(key_id, role)
        for signer in signers:
            self._root.add_key(signer.public_key, role)

    def _replace_release_key(self) -> None:
        signer = self._keys.new("release")
        for role in _RELEASE_ROLES:
            self._replace(role, signer)

    def _replace_root_keys(self) -> CryptoSigner:
        main, spare = self._keys.new("root"), self._keys.new("root-spare")
        self._replace("root", main, spare)
        return main

    def _publish_root(self, *by: CryptoSigner) -> None:
        self._root.version += 1
        self._root.expires = _expiry(ROOT_DAYS)
        for name in (f"{self._root.version}.root", "root"):
            self._write(name, self._root, *by)
        self.renew()

    def rotate(self, root_keys: bool) -> None:
        """Nodes follow, since a root key that they trust signs the change."""
        signers = [self._signer("root")]
        if root_keys:
            self._signer("targets")  # fails now, if it would fail half-way
            signers.append(self._replace_root_keys())
        else:
            self._replace_release_key()
        self._publish_root(*signers)

    def renew(self) -> None:
        signer, expires = self._signer("targets"), _expiry(self._days)
        self._targets.version = version = self._targets.version + 1
        self._targets.expires = expires
        targets = MetaFile.from_data(
            version, self._write("targets", self._targets, signer), ["sha256"]
        )
        self._write("snapshot", Snapshot(version, None, expires, {"targets.json": targets}), signer)
        self._write("timestamp", Timestamp(version, None, expires, MetaFile(version)), signer)

    def releases(self) -> list[Release]:
        found = (
            msgspec.convert(target.custom, Release) for target in self._targets.targets.values()
        )
        return sorted(found, key=lambda release: release.number)

    def add(self, file: Path, /, **fields: object) -> Release:
        """Its number is the repository's next version, so no number is ever used twice."""
        self._signer("targets")
        try:
            release = msgspec.convert({"number": self._targets.version + 1} | fields, Release)
        except msgspec.ValidationError as error:
            raise field_error(error) from None
        with naming(file):
            if file.stat().st_size > (limit := MAX_BYTES[release.kind]):
                raise InputError(f"nodes take no {release.kind} over {limit // 2**20} MiB")
            copy = shutil.copyfile(file, self._folder / "targets" / release.target)
        target = TargetFile.from_file(release.target, str(copy))
        target.unrecognized_fields["custom"] = msgspec.to_builtins(release)
        self._targets.targets[release.target] = target
        self.renew()
        return release

    def withdraw(self, number: int) -> None:
        release = next((release for release in self.releases() if release.number == number), None)
        if release is None:
            raise InputError(f"the repository has no release {number}")
        del self._targets.targets[release.target]
        self.renew()
        (self._folder / "targets" / release.target).unlink(missing_ok=True)
