"""Which releases a node runs, has staged or is trying, and every change of that.

    staged --(the idle node asks)--> trial --(it has proved itself)--> current
                                       `--(it fails, or its attempts run out)--> dropped

All of it is in one file, so a power cut leaves one state or the next. The updater's user owns the
folder. The node can write only to its inbox.
"""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from edge.errors import InputError
from edge.files.disk import is_locked, write_durably

FORMAT = 1
MAX_ATTEMPTS = 3
# A node that restarts this often without ever being idle is taken to be broken.
MAX_DEFERRALS = 5
FOLDER_VARIABLE, RUNNING_VARIABLE = "REHABNODE_UPDATES", "REHABNODE_RUNNING"
_COPIES = ("state.json", "state.spare.json")

# By slot: `software`, `model`, `calibration`, `firmware`, or `protocol/<name>`.
Releases = dict[str, int]


@dataclass
class State:
    # Numbers only rise, so this is also the floor against downgrades.
    current: Releases
    staged: Releases | None = None
    trial: Releases | None = None
    attempts: int = 0
    failed: list[int] = field(default_factory=list)
    repository_version: int = 0
    outcome: dict[str, Any] = field(default_factory=lambda: {"state": "idle"})
    format: int = FORMAT

    @property
    def running(self) -> Releases:
        return self.trial or self.current

    def tell(self, state: str, reason: str | None = None) -> None:
        self.outcome |= {"state": state, "reason": reason}

    def start(self, may_switch: bool, failure: str | None) -> None:
        """Before each start of the node."""
        if self.staged:
            self.attempts += 1
            if may_switch or self.attempts > MAX_DEFERRALS:
                self.trial, self.staged, self.attempts = self.staged, None, 1
                self.tell("trial")
        elif self.trial and (failure or self.attempts >= MAX_ATTEMPTS):
            self.failed += sorted(set(self.trial.values()) - set(self.current.values()))
            self.trial, self.attempts = None, 0
            self.tell("rolled_back", failure or f"it did not stay up in {MAX_ATTEMPTS} attempts")
        elif self.trial:
            self.attempts += 1

    def commit(self, proved: object) -> None:
        if self.trial and self.trial == proved:
            self.current, self.trial, self.attempts = self.trial, None, 0
            self.tell("committed")


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.inbox, self.releases = path, path / "inbox", path / "releases"

    def release(self, number: int) -> Path:
        return self.releases / str(number)

    def read(self) -> State:
        for name in _COPIES:
            with suppress(OSError, ValueError, TypeError):
                state = State(**json.loads((self.path / name).read_bytes()))
                fetching = state.outcome["state"] == "fetching"
                if fetching and not is_locked(self.path / "updater.lock"):
                    state.tell("refused", "the updater was interrupted")
                return state
        raise InputError(f"{self.path} has no readable {_COPIES[0]}; run the install script")

    def write(self, state: State) -> None:
        for name in _COPIES:
            write_durably(self.path / name, json.dumps(asdict(state), indent=1).encode())

    @contextmanager
    def holding(self, lock: str) -> Iterator[None]:
        with (self.path / lock).open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    @contextmanager
    def changing(self) -> Iterator[State]:
        with self.holding("state.lock"):
            before = asdict(state := self.read())
            yield state
            if asdict(state) != before:
                self.write(state)

    def post(self, name: str, note: object) -> None:
        """From the node: `request`, `switch`, `commit` or `failure`."""
        write_durably(self.inbox / name, json.dumps(note).encode(), 0o640)

    def collect(self, name: str) -> Any:
        """None if there is no such note, or it is damaged."""
        path = self.inbox / name
        try:
            with path.open("rb") as file:
                return json.loads(file.read(4096))
        except (OSError, ValueError, RecursionError):
            return None
        finally:
            path.unlink(missing_ok=True)

    def prepare(self) -> None:
        """Counts the attempt, durably, before the node starts."""
        switch, failure = self.collect("switch"), self.collect("failure")
        with self.changing() as state:
            state.start(switch == state.staged, failure and str(failure)[:300])
