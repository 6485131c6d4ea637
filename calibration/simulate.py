"""Writes cohorts of simulated people as the files that `train` takes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edge.assessment.machine import plan
from edge.emulator import efforts, reaching
from edge.emulator.people import Person
from edge.errors import InputError, naming
from edge.files.cohort import write_cohort
from edge.files.table import number_lines
from edge.protocols import IsometricProtocol, Protocol, Task
from edge.trial import AXES, SENSORS, Floats

REST_S = 0.3
ENCODER_STEP_M = 4e-5


def _reach_columns(person: Person, task: Task, rng: np.random.Generator) -> dict[str, Floats]:
    start_m, target_m = np.array(task.start_m or (0, 0)), np.array(task.target_m or (0, 0.14))
    rest = round(REST_S * reaching.RATE_HZ)
    hand_m = np.pad(reaching.reach(person, start_m, target_m, rng), ((rest, rest), (0, 0)), "edge")
    x_m, y_m = (np.rint(hand_m / ENCODER_STEP_M) * ENCODER_STEP_M).T
    columns = {"time_s": np.arange(len(x_m)) / reaching.RATE_HZ, "x_m": x_m, "y_m": y_m}
    if task.target_m:
        constants = {"target_x_m": target_m[0], "target_y_m": target_m[1], "cue_s": REST_S}
        columns |= {name: np.full(len(x_m), value) for name, value in constants.items()}
    return columns


def _effort_columns(
    person: Person, task: Task, protocol: IsometricProtocol, rng: np.random.Generator
) -> dict[str, Floats]:
    push = efforts.effort(person, protocol.tasks.index(task), protocol.effort_s, rng)
    loads = efforts.at_rest(person, round(protocol.rest_s * efforts.RATE_HZ) + len(push), rng)
    loads[-len(push) :] += push
    time_s = np.arange(len(loads)) / efforts.RATE_HZ
    return {"time_s": time_s, "cue_s": np.full(len(loads), protocol.rest_s)} | {
        f"{sensor}_{axis}_{'n' if a < 3 else 'nm'}": loads[:, SENSORS.index(sensor), a]
        for sensor in protocol.sensors
        for a, axis in enumerate(AXES)
    }


def _write_trial(path: Path, columns: dict[str, Floats]) -> None:
    rows = number_lines(np.column_stack(list(columns.values())).round(6))
    path.write_text(",".join(columns) + "\n" + rows)


def _people(controls: int, patients: int, seed: int) -> Iterator[tuple[str, Person]]:
    rng = np.random.default_rng(seed)
    for number in range(1, controls + 1):
        yield f"C{number:03}", Person(0.0, int(rng.integers(2**31)))
    for number, severity in enumerate(np.linspace(0.15, 0.95, patients), 1):
        yield f"P{number:03}", Person(float(severity), int(rng.integers(2**31)))


def simulate_cohort(
    out: Path,
    protocol: Protocol,
    controls: int,
    patients: int,
    attempts: int | None = None,
    seed: int = 0,
) -> Path:
    """Returns the path of the cohort CSV."""
    cohort = out / "cohort.csv"
    if cohort.exists():
        raise InputError(f"{cohort} exists already; choose an empty folder")
    rows = []
    with naming(out):
        for subject, person in _people(controls, patients, seed):
            (out / subject).mkdir(parents=True, exist_ok=True)
            rng = person.chance()
            group = "stroke" if person.severity else "control"
            fma = np.clip(round(66 - 56 * person.severity + rng.normal(0, 3)), 0, 66)
            for task, attempt in plan(protocol, attempts):
                path = f"{subject}/{task.name}-{attempt}.csv"
                if isinstance(protocol, IsometricProtocol):
                    _write_trial(out / path, _effort_columns(person, task, protocol, rng))
                else:
                    _write_trial(out / path, _reach_columns(person, task, rng))
                rows.append(
                    {
                        "subject": subject,
                        "group": group,
                        "side": "right",
                        "task": task.name,
                        "attempt": attempt,
                        "path": path,
                        "clinical_fma": fma if person.severity else 66,
                        "synthetic": "yes",
                    }
                )
    write_cohort(cohort, rows)
    return cohort
