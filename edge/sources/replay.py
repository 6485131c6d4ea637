"""Plays trial files into a node, each whole and as one trial, so it scores as `analyse` does."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from edge.assessment.machine import Step, plan
from edge.errors import InputError
from edge.features.from_files import step_in_name
from edge.files.cohort import read_cohort
from edge.files.columns import load_map
from edge.files.recording import Stream, Take
from edge.files.trials import read_trial
from edge.files.visits import Listed
from edge.protocols import IsometricProtocol, Protocol, Task
from edge.samples import Samples
from edge.sensors import AlreadySi
from edge.sources.interface import Cue, Health, Played
from edge.trial import Name, Origin, Side, Signal, Verdict


class ReplayConfig(msgspec.Struct, tag="replay", forbid_unknown_fields=True, kw_only=True):
    """With `cohort`, an assessment plays its subject's trials. With `files`, it plays them all."""

    name: Name = "replay"
    cohort: Path | None = None
    files: list[Path] = []
    map: Path | None = None

    def __post_init__(self) -> None:
        if bool(self.cohort) == bool(self.files):
            raise ValueError("give either `cohort` or `files`")


def _stream(source: str, name: str, signal: Signal) -> Stream:
    time_s, values = signal
    samples = Samples(time_s, time_s, np.arange(len(time_s)), np.zeros(len(time_s), "u2"), values)
    return Stream(source, {name: AlreadySi(tuple(range(values.shape[1])))}, samples)


def _steps(files: Sequence[Listed], protocol: Protocol) -> dict[Listed, Step]:
    """Efforts that a shortened protocol leaves out are not played."""
    steps: dict[Listed, Step] = {}
    for file in files:
        name, attempt = (
            (file.task, file.attempt) if file.task else step_in_name(file.path, protocol)
        )
        task = Task(name or "trial")
        steps[file] = Step(task, attempt or 1 + sum(step.task == task for step in steps.values()))
    if isinstance(protocol, IsometricProtocol) and any(task.attempts for task in protocol.tasks):
        planned = {(task.name, attempt) for task, attempt in plan(protocol)}
        return {file: s for file, s in steps.items() if (s.task.name, s.attempt) in planned}
    return steps


class ReplaySource:
    origin: Origin = "replay"
    period_s = 0.1

    def __init__(self, config: ReplayConfig) -> None:
        self.name = config.name
        self.health = Health()
        self._files = [Listed(path) for path in config.files]
        self._visits = read_cohort(config.cohort).visits if config.cohort else []
        self._map = load_map(config.map) if config.map else None
        self._playlist: list[Listed] = []
        self._due: deque[tuple[Cue, Path]] = deque()

    def choose(
        self, subject: str, side: Side, visit: str | None, protocol: Protocol
    ) -> tuple[Step, ...]:
        """Lines up an assessment's files. Each step's cue then plays one."""
        matches = [
            v
            for v in self._visits
            if v.subject == subject and v.side in (None, side) and visit in (None, v.visit)
        ]
        if self._visits and not matches:
            raise InputError("the replay cohort has no trials for this `subject`, side and visit")
        if len(matches) > 1:
            raise InputError("the replay cohort has several visits of this subject; give `visit`")
        steps = _steps(matches[0].trials if matches else self._files, protocol)
        if not steps:
            raise InputError("none of the files to replay is a trial of this `protocol`")
        self._playlist = list(steps)
        return tuple(steps.values())

    def show(self, cue: Cue) -> None:
        if cue.phase == "go":
            self._due.append((cue, self._playlist[cue.step].path))

    def read(self, monotonic_s: float) -> Played | None:
        if not self._due:
            return None
        cue, path = self._due.popleft()
        return Played(cue.number, self._take(path, cue.side))

    def _take(self, path: Path, side: Side) -> Take:
        try:
            trial, _, _, take = read_trial(path, self._map)
            if trial.side not in (None, side):
                raise InputError(f"it was recorded with side {trial.side}, not {side}")
        except InputError as error:
            # The path may name the subject, and problems are published.
            cause = str(error).removeprefix(f"{path}: ")
            return Take(
                streams=[], origin="replay", verdict=Verdict("fault", f"unreadable: {cause}")
            )
        self.health.samples += sum(len(signal.time_s) for signal in trial.signals.values())
        if take:
            return msgspec.structs.replace(take, origin="replay")
        return Take(
            streams=[_stream(self.name, *item) for item in trial.signals.items()],
            origin="replay",
            target_m=trial.target_m,
            cue_s=trial.cue_s,
            notes=trial.notes,
            rests=trial.rests,
        )

    def close(self) -> None:
        self._due.clear()
