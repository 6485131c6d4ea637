"""Fetches, checks and stages releases beside the running ones. The node goes on meanwhile."""

import shutil
import tempfile
from pathlib import Path

import msgspec

from edge.config import NodeConfig
from edge.errors import InputError, naming
from edge.sources.calibrations import load_calibration
from edge.sources.driver import Driver
from edge.update import bundle
from edge.update.installed import with_releases
from edge.update.release import LABEL, Release, choose
from edge.update.repository import Repository
from edge.update.state import Folder, Releases, State

TRUSTED_ROOT = "root.json"


def _tidy(folder: Folder, state: State) -> None:
    """Nothing is pending here, so only the current releases can ever be started again."""
    kept = {folder.release(number) for number in state.current.values()}
    for path in [*folder.releases.iterdir(), *folder.path.glob("scratch*")]:
        if path not in kept:
            shutil.rmtree(path, ignore_errors=True)


def _install(folder: Folder, repository: Repository, release: Release) -> None:
    final = folder.release(release.number)
    with naming(f"release {release.number}"), bundle.becoming(final) as draft:
        file = repository.fetch(release)
        if release.kind == "software":
            bundle.unpack(file, draft / "site", final / "site")
        else:
            shutil.move(file, draft / release.file)
        (draft / LABEL).write_bytes(msgspec.json.encode(release))


def _check(config: NodeConfig, folder: Folder, before: Releases, after: Releases) -> None:
    """All that can be known without starting the node. New software judges its data on trial."""
    if after["software"] != before["software"]:
        return
    old, new = (with_releases(config, folder, releases) for releases in (before, after))
    new.load_protocols()
    problem = new.load_model()[1]
    if problem and (new.model != old.model or not old.load_model()[1]):
        raise InputError(problem)
    if new.calibration and new.calibration != old.calibration:
        wired = {name for s in config.sources if isinstance(s, Driver) for name in s.sensors}
        if foreign := load_calibration(new.calibration).sensors.keys() - wired:
            raise InputError(
                f"the calibration is of {', '.join(sorted(foreign))}, which is not here"
            )
    if after.get("firmware") != before.get("firmware") and not config.updates.firmware:
        raise InputError("node.yaml has no `updates.firmware`, so nothing can be flashed")


def _stage(config: NodeConfig, folder: Folder, source: str | None, only: int | None) -> None:
    if not (source := source or config.updates.url):
        raise InputError("node.yaml has no `updates.url`")
    _tidy(folder, state := folder.read())
    with tempfile.TemporaryDirectory(prefix="scratch", dir=folder.path) as scratch:
        tempfile.tempdir = scratch  # where python-tuf downloads to; /tmp may be in memory
        repository = Repository(source, Path(scratch), folder.path / TRUSTED_ROOT)
        if repository.version < state.repository_version:
            raise InputError(
                f"the repository is at version {repository.version}, older than the "
                f"{state.repository_version} that this node has seen"
            )
        with folder.changing() as changed:
            changed.repository_version = repository.version
        chosen = choose(list(repository.releases()), state, config.node, only)
        for release in chosen:
            _install(folder, repository, release)
    after = state.current | {release.slot: release.number for release in chosen}
    _check(config, folder, state.current, after)
    with folder.changing() as changed:
        changed.staged, changed.attempts = after if chosen else None, 0
        changed.outcome["releases"] = [release.number for release in chosen]
        changed.tell("staged" if chosen else "up_to_date")


def update(
    config: NodeConfig, folder: Folder, source: str | None, only: int | None, request: str | None
) -> State:
    """Records the outcome, which the node publishes, and returns the new state."""
    with folder.holding("updater.lock"):
        with folder.changing() as state:
            if state.staged or state.trial:
                raise InputError("an update is under way")
            state.outcome = {"state": "fetching", "request": request}
        try:
            with naming("the update failed"):
                _stage(config, folder, source, only)
        except InputError as error:
            _tidy(folder, state)  # first, as that may make room to record it
            with folder.changing() as state:
                state.tell("refused", str(error).removeprefix("the update failed: ")[:500])
        finally:
            tempfile.tempdir = None
        return folder.read()
