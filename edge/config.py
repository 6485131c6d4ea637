"""node.yaml, and the protocols and the model that it names."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import msgspec

from edge.errors import InputError, naming
from edge.files.settings import load_settings
from edge.mqtt.broker import Broker
from edge.protocols import Protocol, built_in_names, load_protocol
from edge.scoring.inputs import Withheld
from edge.scoring.model import Model
from edge.scoring.rules import check_suits
from edge.sources.driver import Driver
from edge.sources.drivers import AnyDriver
from edge.sources.drivers.bridge import Bridge
from edge.sources.replay import ReplayConfig
from edge.trial import FILES_RIG, Name

# In multiples of `keep_free_mb`: below these, recordings are freed, and `status` warns.
FREE_BELOW, WARN_BELOW = 10, 5


class Firmware(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    source: Name = "bridge"
    flash: Annotated[list[str], msgspec.Meta(min_length=1)]  # a command, with `{image}` in it
    image: Path  # what the bridge held when the node was installed, to fall back on


class UpdateSettings(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    url: Annotated[str, msgspec.Meta(pattern="^https?://")] | None = None
    probation_s: Annotated[float, msgspec.Meta(ge=0, le=86_400)] = 30
    firmware: Firmware | None = None


class NodeConfig(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    node: Name
    rig: Name
    state_dir: Path
    broker: Broker
    sources: Annotated[list[AnyDriver | ReplayConfig], msgspec.Meta(min_length=1, max_length=16)]
    model: Path | None = None
    calibration: Path | None = None
    keep_free_mb: Annotated[int, msgspec.Meta(ge=1)] = 100
    resume_wait_s: Annotated[float, msgspec.Meta(ge=0, le=86_400)] = 900
    updates: UpdateSettings = msgspec.field(default_factory=UpdateSettings)
    protocols: list[Path] = []  # besides the built-in ones

    def __post_init__(self) -> None:
        # Otherwise a model's norms could meet data from a platform that they do not belong to.
        for source in self.sources:
            if isinstance(source, ReplayConfig) != (self.rig == FILES_RIG):
                raise ValueError(f"a replay source needs `rig: {FILES_RIG}`, and no other may")
        if self.rig == FILES_RIG and len(self.sources) > 1:
            raise ValueError("a replay source must be the only one of `sources`")
        devices = [source for source in self.sources if isinstance(source, Driver)]
        if firmware := self.updates.firmware:
            if firmware.source not in (s.name for s in devices if isinstance(s, Bridge)):
                raise ValueError("`updates.firmware.source` must name a bridge")
            if not any("{image}" in word for word in firmware.flash):
                raise ValueError("`updates.firmware.flash` must have {image} in it")
        for what, names in {
            "`name`": [device.name for device in devices],
            "`port`": [device.place() for device in devices],
            "sensor": [name for device in devices for name in device.sensors],
        }.items():
            if twice := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"two `sources` have the {what} {twice[0]}")

    def load_protocols(self) -> dict[str, Protocol]:
        """A site's protocol replaces a built-in one of the same name."""
        with naming("`protocols`"):
            own = [load_protocol(path) for path in self.protocols]
            if len({protocol.name for protocol in own}) < len(own):
                raise InputError("two files have the same `name`")
        return {p.name: p for p in [*map(load_protocol, built_in_names()), *own]}

    def load_model(self) -> tuple[Model | None, str | None]:
        """With its problem. A node with a bad model still records: an assessment can be scored
        later, but not done again."""
        if self.model is None:
            return None, None
        try:
            model = Model.load(self.model)
        except InputError as error:
            return None, f"`model`: {error}"
        description, protocols = model.description, self.load_protocols()
        alike = (p for p in protocols.values() if p.feature_set == description.feature_set)
        protocol = protocols.get(description.protocol) or next(alike, protocols["free"])
        try:
            check_suits(description, self.rig, protocol)
        except Withheld as why:
            return model, f"`model`: {why}"
        return model, None


def load_config(path: Path) -> NodeConfig:
    config: NodeConfig = load_settings(path, NodeConfig)
    return config
