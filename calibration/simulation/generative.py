"""The distribution of a cohort's reaches, for the generative model to draw from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.cores import on_all_cores
from edge.emulator.reaching import usual_pattern
from edge.errors import InputError
from edge.features import reach
from edge.features.from_files import FileOptions, protocol_for
from edge.files.cohort import is_cohort, read_cohort
from edge.files.trials import read_trial
from edge.kernels.generation import MAX_PEAKS, PARAMETERS, Draws
from edge.protocols import ReachProtocol
from edge.trial import HAND, Floats, Side, Signal, Trial

MIN_REACHES = 8
PATH_POINTS = 100
# A drawn reach is a real one with its time, and its sideways speed, scaled by about this much.
JITTER = 0.05


class Reach(NamedTuple):
    features: dict[str, float | None]
    pattern: Floats
    path_m: Floats  # from onset to end, at even steps of time

    @property
    def distance_m(self) -> float:
        return (self.features["mv_l_m_s"] or 0) * (self.features["duration_s"] or 0)


def reach_of(trial: Trial, protocol: ReachProtocol) -> Reach:
    """A left arm's path is mirrored. Raises `InputError` for what the model cannot describe."""
    if trial.verdict or HAND not in trial.signals or trial.signals[HAND].values.shape[1] != 2:
        raise InputError(trial.verdict.problem if trial.verdict else "it is no planar reach")
    measured, pattern = reach.measure_with_pattern(trial, protocol)
    if not measured.valid:
        raise InputError(measured.problems[0])
    if None in map(measured.features.get, PARAMETERS) or measured.features["npk"] != len(pattern):
        raise InputError(f"it needs from 1 to {MAX_PEAKS} speed peaks")
    time_s, hand_m = trial.signals[HAND]
    known, even_s = (
        np.isfinite(hand_m).all(axis=1),
        np.linspace(measured.onset_s or 0, measured.end_s or 0, PATH_POINTS),
    )
    path_m = np.column_stack([np.interp(even_s, time_s[known], x[known]) for x in hand_m.T])
    found = Reach(measured.features, pattern, path_m * [-1 if trial.side == "left" else 1, 1])
    if found.distance_m < 0.5 * (measured.features["extent_m"] or 0):
        raise InputError("it is no point-to-point reach: the hand comes back")
    return found


def measure_path(path_m: Floats, rate_hz: float, protocol: ReachProtocol) -> Reach:
    return reach_of(Trial({HAND: Signal(np.arange(len(path_m)) / rate_hz, path_m)}), protocol)


def read_reaches(
    paths: Sequence[Path], options: FileOptions, group: str | None = None, visit: str | None = None
) -> tuple[list[Reach], dict[str, str]]:
    """Of trial files, or of a cohort's group and visit. Also gives what was left out, and why."""
    listed: list[tuple[Path, Side | None]] = []
    for path in paths:
        if is_cohort(path, or_table=False):
            chosen = (
                v
                for v in read_cohort(path).visits
                if group in (None, v.group) and visit in (None, v.visit)
            )
            listed += [(trial.path, v.side) for v in chosen for trial in v.trials]
        else:
            listed.append((path, None))

    def read(item: tuple[Path, Side | None]) -> Reach | str:
        path, side = item
        try:
            file = read_trial(path, options.column_map)
            protocol = protocol_for(file, options.protocol)
            if not isinstance(protocol, ReachProtocol):
                raise InputError("it is no reach")
            return reach_of(replace(file.trial, side=file.trial.side or side), protocol)
        except InputError as error:
            return str(error).removeprefix(f"{path}: ")

    found = [*zip(listed, on_all_cores(read, listed), strict=True)]
    reaches = [one for _, one in found if isinstance(one, Reach)]
    left_out = {str(path): why for (path, _), why in found if isinstance(why, str)}
    if len(reaches) < MIN_REACHES:
        first = "".join(f"; {path}: {why}" for path, why in [*left_out.items()][:1])
        raise InputError(
            f"too few reaches: {len(reaches)} are usable, and it takes {MIN_REACHES}{first}"
        )
    return reaches, left_out


@dataclass
class Distribution:
    """A kernel density over whole reaches. Drawing each parameter by itself would lose their
    correlations, and the submovements' timing and heights with them."""

    reaches: Sequence[Reach]

    def __post_init__(self) -> None:
        self.values = {
            n: np.array([r.features[n] for r in self.reaches], float) for n in PARAMETERS
        }
        self.distance_m = np.array([reach.distance_m for reach in self.reaches])

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        rows = rng.integers(len(self.reaches), size=count)
        slower, wider = rng.lognormal(0, JITTER, (2, count))
        factors = {
            "duration_s": slower,
            "sigma_s": slower,
            "mv_m_s": 1 / slower,
            "mv_n_m_s": wider / slower,
        }
        parameters = {
            name: values[rows] * factors.get(name, 1) for name, values in self.values.items()
        }
        return Draws(
            parameters, self.distance_m[rows], [self.reaches[row].pattern for row in rows.tolist()]
        )

    def varying(self, name: str, value: float, count: int, rng: np.random.Generator) -> Draws:
        """With one parameter at a value and the others at their means."""
        fixed = {other: values.mean() for other, values in self.values.items()} | {name: value}
        fixed |= {counted: np.rint(fixed[counted]) for counted in ("npk", "cont_l", "cont_n")}
        alike = [reach.pattern for reach in self.reaches if len(reach.pattern) == fixed["npk"]]
        alike = alike or [usual_pattern(int(fixed["npk"]), rng) for _ in range(count)]
        return Draws(
            {other: np.full(count, mean) for other, mean in fixed.items()},
            np.full(count, self.distance_m.mean()),
            [alike[i] for i in rng.integers(len(alike), size=count)],
        )
