"""A site's folder: the authority, a register of its members, `broker/` and `clients/`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import yaml

from calibration.site import mosquitto
from calibration.site.authority import AUTHORITY_DAYS, Identity, issue, revocation_list
from calibration.site.mosquitto import Role
from edge.errors import InputError, field_error, naming
from edge.files.disk import read_bytes, write_durably

BROKER = "broker"
Host = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9.:-]{1,253}$(?!\n)")]
_NODE_YAML = """\
rig: CHANGE-ME   # the type of platform; like nodes share it
state_dir: /var/lib/rehabnode
sources: []      # see docs/hardware.md
"""


class Member(msgspec.Struct):
    role: Role | Literal["broker"]
    serials: list[str]
    expires_utc: datetime


class Register(msgspec.Struct, kw_only=True):
    format: Literal[1] = 1
    hosts: Annotated[list[Host], msgspec.Meta(min_length=1)]
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)]
    bind: Host | None
    broker_dir: Annotated[str, msgspec.Meta(pattern=r"^/[^\n]*$(?!\n)")]
    members: dict[str, Member] = {}
    revoked: list[str] = []


def _write(folder: Path, files: dict[str, bytes | str]) -> None:
    with naming(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, data in files.items():
            write_durably(folder / name, data.encode() if isinstance(data, str) else data, 0o600)


class Site:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with naming(folder / "site.json"):
            try:
                self.register = msgspec.json.decode(read_bytes(folder / "site.json"), type=Register)
                self._authority = Identity.load(
                    *(read_bytes(folder / f) for f in ("ca.key", "ca.crt"))
                )
            except ValueError as error:
                raise field_error(error) from None

    @classmethod
    def create(cls, folder: Path, days: int, **settings: object) -> "Site":
        if (folder / "ca.key").exists():
            raise InputError(
                f"{folder} has an authority already; a new one would lock every node out"
            )
        try:
            register = msgspec.convert(settings, Register)
        except ValueError as error:
            raise field_error(error) from None
        authority = issue("rehabnode site", AUTHORITY_DAYS, None)
        files = {"ca.crt": authority.certificate_pem(), "site.json": msgspec.json.encode(register)}
        _write(folder, {**files, "ca.key": authority.key_pem()})
        site = cls(folder)
        site._issue(BROKER, "broker", days)
        return site

    def add(self, name: str, role: Role, days: int) -> Path:
        if name in self.register.members:
            raise InputError(f"the site has {name} already; renew or revoke it")
        return self._issue(name, role, days)

    def _member(self, name: str) -> Member:
        if name not in self.register.members:
            raise InputError(f"the site has no {name}, but {', '.join(self.register.members)}")
        return self.register.members[name]

    def renew(self, name: str, days: int) -> Path:
        """The old certificate lasts until its own date, so that nobody is cut off meanwhile."""
        return self._issue(name, self._member(name).role, days)

    def revoke(self, name: str) -> None:
        if name == BROKER:
            raise InputError(
                "clients do not check revocations; if the broker's key is lost, start anew"
            )
        self.register.revoked += self._member(name).serials
        del self.register.members[name]
        self._save()

    def _issue(self, name: str, role: Role | Literal["broker"], days: int) -> Path:
        register = self.register
        identity = issue(name, days, self._authority, register.hosts if role == BROKER else ())
        earlier = register.members[name].serials if name in register.members else []
        serials = [*earlier, f"{identity.certificate.serial_number:x}"]
        register.members[name] = Member(role, serials, identity.certificate.not_valid_after_utc)
        self._save()  # first, so that there is never a certificate that cannot be revoked
        stem = BROKER if role == BROKER else "client"
        folder = self.folder / (BROKER if role == BROKER else f"clients/{name}")
        files: dict[str, bytes | str] = {
            "ca.crt": self._authority.certificate_pem(),
            f"{stem}.crt": identity.certificate_pem(),
            f"{stem}.key": identity.key_pem(),
        }
        host = register.hosts[0]
        broker = {
            "url": f"mqtts://{f'[{host}]' if ':' in host else host}:{register.port}",
            "ca_file": "ca.crt",
            "cert_file": "client.crt",
            "key_file": "client.key",
        }
        if role != BROKER:
            files["broker.yaml"] = yaml.safe_dump(broker, sort_keys=False)
        if role == "node" and not (folder / "node.yaml").exists():
            own = yaml.safe_dump({"node": name, "broker": broker}, sort_keys=False)
            files["node.yaml"] = own + _NODE_YAML
        _write(folder, files)
        return folder

    def _save(self) -> None:
        register = self.register
        _write(self.folder, {"site.json": msgspec.json.format(msgspec.json.encode(register))})
        clients = [(n, m.role) for n, m in register.members.items() if m.role != "broker"]
        settings = Path(register.broker_dir), register.port, register.bind or ""
        files: dict[str, bytes | str] = {
            "mosquitto.conf": mosquitto.configuration(*settings),
            "acl": mosquitto.access_list(clients),
            "revoked.crl": revocation_list(self._authority, (int(s, 16) for s in register.revoked)),
        }
        _write(self.folder / BROKER, files)
