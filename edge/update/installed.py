"""The node's configuration with its released model, calibration and protocols in place."""

import json
import os
from pathlib import Path

import msgspec

from edge.config import NodeConfig, load_config
from edge.errors import naming
from edge.protocols import load_protocol
from edge.update.release import LABEL, Release
from edge.update.state import FOLDER_VARIABLE, RUNNING_VARIABLE, Folder, Releases


def launched() -> tuple[Folder, Releases] | None:
    """What the launcher has said, if it started this process."""
    if FOLDER_VARIABLE not in os.environ:
        return None
    return Folder(Path(os.environ[FOLDER_VARIABLE])), json.loads(os.environ[RUNNING_VARIABLE])


def installed(folder: Folder, number: int) -> tuple[Release, Path]:
    with naming(f"release {number}"):
        release = msgspec.json.decode((folder.release(number) / LABEL).read_bytes(), type=Release)
    return release, folder.release(number) / release.file


def with_releases(config: NodeConfig, folder: Folder, releases: Releases) -> NodeConfig:
    files = {slot: installed(folder, n)[1] for slot, n in releases.items() if slot != "software"}
    with naming("`protocols`"):
        own = [p for p in config.protocols if f"protocol/{load_protocol(p).name}" not in files]
    return msgspec.structs.replace(
        config,
        model=files.get("model", config.model),
        calibration=files.get("calibration", config.calibration),
        protocols=own + [path for slot, path in files.items() if slot.startswith("protocol/")],
    )


def load_running_config(path: Path) -> NodeConfig:
    config, running = load_config(path), launched()
    with naming(path):
        return with_releases(config, *running) if running else config
