"""Writes cohorts of simulated people as the files that `train` takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from calibration.simulation.generative import Distribution
from edge.assessment.machine import Step, plan
from edge.cores import on_all_cores
from edge.emulator import efforts, reaching
from edge.emulator.people import Person
from edge.errors import InputError, naming
from edge.files.writing import number_lines, write_cohort
from edge.kernels.generation import RATE_HZ, Draws
from edge.protocols import IsometricProtocol, Protocol, Task
from edge.trial import AXES, SENSORS, Floats

FIRST_DAY = 21  # of therapy, after the stroke
REST_S = 0.3
ENCODER_STEP_M = 4e-5


def _reach_columns(draws: Draws, task: Task, rng: np.random.Generator) -> dict[str, Floats]:
    start_m, target_m = np.array(task.start_m or (0, 0)), np.array(task.target_m or (0, 0.14))
    rest = round(REST_S * RATE_HZ)
    hand_m = np.pad(reaching.reach(draws, start_m, target_m, rng), ((rest, rest), (0, 0)), "edge")
    x_m, y_m = (np.rint(hand_m / ENCODER_STEP_M) * ENCODER_STEP_M).T
    columns = {"time_s": np.arange(len(x_m)) / RATE_HZ, "x_m": x_m, "y_m": y_m}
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


def simulated_fma(person: Person, visit: int) -> int:
    """As a rater would score them that day."""
    fma = 66 - 56 * person.present_severity + person.chance(10**6 + visit).normal(0, 2)
    return min(max(round(fma), 0), 66) if person.severity else 66


def _people(controls: int, patients: int, seed: int) -> Iterator[tuple[str, Person]]:
    rng = np.random.default_rng(seed)
    for number in range(1, controls + 1):
        yield f"C{number:03}", Person(0.0, int(rng.integers(2**31)))
    for number, severity in enumerate(np.linspace(0.15, 0.95, patients), 1):
        yield f"P{number:03}", Person(float(severity), int(rng.integers(2**31)))


def _write_visit(
    folder: Path,
    person: Person,
    steps: Sequence[Step],
    protocol: Protocol,
    fitted: Distribution | None,
) -> Iterator[dict[str, object]]:
    folder.mkdir(parents=True, exist_ok=True)
    rng = person.chance(round(10 * person.day))
    for task, attempt in steps:
        if isinstance(protocol, IsometricProtocol):
            columns = _effort_columns(person, task, protocol, rng)
        else:
            draws = fitted.draw(1, rng) if fitted else reaching.draw(person, 1, rng)
            columns = _reach_columns(draws, task, rng)
        _write_trial(folder / (name := f"{task.name}-{attempt}.csv"), columns)
        yield {"task": task.name, "attempt": attempt, "path": f"{folder.name}/{name}"}


def simulate_cohort(
    out: Path,
    protocol: Protocol,
    controls: int,
    patients: int,
    attempts: int | None = None,
    seed: int = 0,
    days: Sequence[float] = (0,),
    fitted: Mapping[str, Distribution] | None = None,
) -> Path:
    """Patients come on each of the `days` of therapy. Returns the path of the cohort CSV.

    With `fitted`, each group's reaches are drawn from its distribution, and have no clinical score.
    """
    cohort, steps = out / "cohort.csv", plan(protocol, attempts)
    if cohort.exists():
        raise InputError(f"{cohort} exists already; choose an empty folder")

    def rows_of(named: tuple[str, Person]) -> list[dict[str, object]]:
        (subject, person), rows = named, []
        group = "stroke" if person.severity else "control"
        for visit, day in enumerate(days if person.severity else days[:1], 1):
            today = replace(person, day=day)
            known = {
                "subject": subject,
                "group": group,
                "visit": visit,
                "day": FIRST_DAY + day if person.severity else None,
                "side": "right",
                "synthetic": "yes",
            }
            if not fitted:
                known["clinical_fma"] = simulated_fma(today, visit)
            folder = out / (subject if visit == 1 else f"{subject}-{visit}")
            with naming(out):
                written = _write_visit(
                    folder, today, steps, protocol, fitted[group] if fitted else None
                )
                rows += [known | trial for trial in written]
        return rows

    everyone = on_all_cores(rows_of, [*_people(controls, patients, seed)])
    write_cohort(cohort, [*chain.from_iterable(everyone)])
    return cohort
