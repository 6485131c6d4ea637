#!/usr/bin/python3 -ES
"""Starts the right release, and falls back from a bad one. It lives outside the releases, is never
updated in the field, and needs only the standard library.

    launcher.py FOLDER prepare             before each start of the node
    launcher.py FOLDER exec ARGUMENTS...   becomes `rehabnode ARGUMENTS...`
    launcher.py FOLDER serve CONFIG        hands the node's notes to the updater
    launcher.py FOLDER install REPOSITORY  the first release
"""

import hashlib
import json
import os
import pwd
import subprocess
import sys
from pathlib import Path
from typing import Any

from edge.errors import InputError, naming
from edge.files.disk import write_durably
from edge.update import bundle
from edge.update.state import FOLDER_VARIABLE, RUNNING_VARIABLE, Folder, State

_START = (
    "import site, sys; site.addsitedir(sys.argv.pop(1)); from rehabnode.cli import main; main()"
)


def _become_owner(folder: Folder) -> None:
    """So that root never touches what the node has written, or owns what the updater must."""
    if os.geteuid() == 0:
        owner = pwd.getpwuid(folder.path.stat().st_uid)
        os.initgroups(owner.pw_name, owner.pw_gid)
        os.setgid(owner.pw_gid)
        os.setuid(owner.pw_uid)
    os.umask(0o022)


def _command(folder: Folder, arguments: list[str]) -> list[str]:
    running = folder.read().running
    os.environ.update({FOLDER_VARIABLE: str(folder.path), RUNNING_VARIABLE: json.dumps(running)})
    site = folder.release(running["software"]) / "site"
    return [sys.executable, "-I", "-S", "-B", "-c", _START, str(site), *arguments]


def _serve(folder: Folder, config: str) -> None:
    """Takes the notes first, so that a broken updater is not started for them again and again."""
    commit, request = folder.collect("commit"), folder.collect("request")
    for option, note in (("--commit", commit), ("--request", request)):
        if note:
            arguments = ["update", "--config", config, option, json.dumps(note)]
            subprocess.run(_command(folder, arguments), check=False)


def _unpack(folder: Folder, file: Path, target: dict[str, Any]) -> None:
    if hashlib.sha256(file.read_bytes()).hexdigest() != target["hashes"]["sha256"]:
        raise InputError(f"{file.name} is damaged")
    release = folder.release(target["custom"]["number"])
    folder.releases.mkdir(exist_ok=True)
    with bundle.becoming(release) as draft:
        bundle.unpack(file, draft / "site", release / "site")


def _install(folder: Folder, repository: Path) -> None:
    """Whoever installs a node vouches for this repository, and its root is trusted from then on."""
    signed = json.loads((repository / "metadata/targets.json").read_bytes())["signed"]
    state = folder.read() if (folder.path / "state.json").exists() else State({})
    if signed["version"] < state.repository_version:
        # As when the script is run again for a new certificate, with the first day's copy.
        print("the repository is older than the node, so its releases and keys stay as they are")
        return
    own = {
        number: name
        for name, target in signed["targets"].items()
        if target["custom"].get("platform") == bundle.this_platform()
        and (number := target["custom"]["number"]) not in state.failed
    }
    if not own:
        raise InputError(f"it has no software for {bundle.this_platform()}")
    if (newest := max(own)) != state.current.get("software"):
        _unpack(folder, repository / "targets" / own[newest], signed["targets"][own[newest]])
    write_durably(folder.path / "root.json", (repository / "metadata/root.json").read_bytes())
    current = state.current | {"software": newest}
    folder.write(State(current, failed=state.failed, repository_version=signed["version"]))


def main(path: str, verb: str, *arguments: str) -> None:
    folder = Folder(Path(path))
    if verb != "install" and (verb != "exec" or arguments[:1] == ("update",)):
        _become_owner(folder)
    if verb == "prepare":
        try:
            folder.prepare()
        except OSError as error:  # with a full disk, the node still starts
            print(f"the attempt cannot be counted: {error}", file=sys.stderr)
    elif verb == "serve":
        _serve(folder, *arguments)
    elif verb == "install":
        with naming(arguments[0]):
            _install(folder, Path(arguments[0]))
    else:
        command = _command(folder, list(arguments))
        os.execv(command[0], command)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except InputError as error:
        sys.exit(f"rehabnode: {error}")
