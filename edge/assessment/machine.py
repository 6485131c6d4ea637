"""The assessment as a pure state machine: (state, event) gives (state, actions).

Each step is prepared (the subject comes to rest), cued and measured. A spoiled trial is
tried again, a limited number of times. Inability is a finding, so it is not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from edge.errors import InputError
from edge.protocols import Protocol, Task
from edge.trial import SPOILED, Measurement

Ending = Literal["completed", "stopped", "interrupted"]


class Step(NamedTuple):
    task: Task
    attempt: int


@dataclass(frozen=True)
class State:
    steps: tuple[Step, ...]
    max_repeats: int
    phase: Literal["new", "preparing", "measuring", "paused", "finished"] = "new"
    index: int = 0
    repeats: int = 0

    @property
    def step(self) -> Step:
        return self.steps[self.index]


@dataclass(frozen=True)
class Measured:
    """A trial is stored. While preparing, this means that the start was never reached."""

    spoiled: bool


@dataclass(frozen=True)
class Finish:
    ending: Ending


# "needless": the hand is at the target already, as after an outward reach that failed.
Event = Literal["begin", "ready", "needless", "stop", "pause", "resume", "again"] | Measured
# "restart" prepares after a break, when neither the samples nor the hand's place follow on.
Action = Literal["prepare", "restart", "cue", "rest"] | Finish


def plan(protocol: Protocol, attempts: int | None = None) -> tuple[Step, ...]:
    """Every task once, then every task again, so that tiredness is spread over them."""
    rounds = range(1, (attempts or protocol.attempts) + 1)
    return tuple(
        Step(task, attempt)
        for attempt in rounds
        for task in protocol.tasks
        if attempt <= (task.attempts or attempt)
    )


def is_spoiled(trial: Measurement, before: Measurement | None) -> bool:
    """A partial trial is, unless the one before had the same problems. A sensor that stays dead
    must not make the subject do everything three times."""

    def kinds(problems: list[str]) -> set[tuple[str, ...]]:
        return {tuple(problem.split()[:2]) for problem in problems}

    if trial.outcome == "partial":
        return not kinds(trial.problems) <= kinds(before.problems if before else [])
    return trial.outcome in SPOILED


def at_trial(state: State, trials: Sequence[Measurement]) -> State:
    """As it was while the last of these was being measured."""
    tried = [(trial.task, trial.attempt) for trial in trials]
    planned: list[object] = [(task.name, attempt) for task, attempt in state.steps]
    if tried[-1] not in planned:
        raise InputError("its last trial is no longer among its steps; stop it")
    index = planned.index(tried[-1])
    return replace(state, phase="measuring", index=index, repeats=tried.count(tried[-1]) - 1)


def _next_step(state: State) -> tuple[State, list[Action]]:
    if state.index + 1 == len(state.steps):
        return replace(state, phase="finished"), [Finish("completed")]
    return replace(state, phase="preparing", index=state.index + 1, repeats=0), ["prepare"]


def advance(state: State, event: Event) -> tuple[State, list[Action]]:
    """An event that means nothing in the present phase changes nothing."""
    match state.phase, event:
        case "new" | "preparing" | "measuring" | "paused", "stop":
            return replace(state, phase="finished"), [Finish("stopped")]
        case "new", "begin":
            return replace(state, phase="preparing"), ["prepare"]
        case "preparing" | "measuring", "pause":
            return replace(state, phase="paused"), ["rest"]
        case ("paused", "resume") | ("measuring", "again"):
            return replace(state, phase="preparing"), ["restart"]
        case "preparing", "ready":
            return replace(state, phase="measuring"), ["cue"]
        case "preparing", "needless":
            return _next_step(state)
        case "preparing" | "measuring", Measured(spoiled):
            if spoiled and state.repeats < state.max_repeats:
                return replace(state, phase="preparing", repeats=state.repeats + 1), ["prepare"]
            return _next_step(state)
    return state, []
