"""Judges generated reaches against real ones, as the reaching paper does."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist

from calibration.simulation.generative import PATH_POINTS, Distribution, Reach, measure_path
from edge.cores import on_all_cores
from edge.errors import InputError
from edge.features import reach
from edge.kernels.generation import MARGIN, PARAMETERS, RATE_HZ, Draws, generate
from edge.kernels.reach import joint_angles
from edge.protocols import Arm, ReachProtocol
from edge.trial import Floats

COMPASS = ("e", "ne", "n", "nw", "w", "sw", "s", "se")
EVALUATION = reach.NAMES[len(PARAMETERS) : reach.NAMES.index("overlap") + 1]
MIN_PER_DIRECTION = 3
MAX_COMPARED = 100
GENERATED = 1000


class Joint(msgspec.Struct):
    real_excursion_rad: float
    generated_excursion_rad: float
    distance_percent: float


class Direction(msgspec.Struct):
    """Distances between paths, in per cent of the distance travelled."""

    reaches: int
    e_rs: float  # between real and generated
    e_real: float  # among the real
    e_generated: float
    shoulder: Joint | None = None
    elbow: Joint | None = None
    no_joints: str | None = None


class Summary(msgspec.Struct, kw_only=True):
    fitted: int
    judged: int
    ratio: float  # of the mean e_rs to the mean e_real
    rank_sum_p: float | None
    directions: dict[str, Direction]
    # Each parameter's mean over the real reaches, and over the generated.
    evaluation: dict[str, tuple[float | None, float | None]]
    # Each parameter's ten values, with the e_rs at each.
    sensitivity: dict[str, list[tuple[float, float]]]
    left_out: dict[str, str]


@dataclass
class Validation:
    summary: Summary
    paths: dict[str, tuple[Floats, Floats]]  # by direction: the real, and the generated
    angles: dict[str, tuple[Floats, Floats]]


def path_distance(paths: Floats, others: Floats | None = None) -> float:
    """The mean distance at equal parts of their duration, over the first's length. Each path
    counts from its own start. With no `others`, among the different ones of `paths`."""
    a, b = (p - p[:, :1] for p in (paths, paths if others is None else others))
    apart_m = sum(map(cdist, a.swapaxes(0, 1), b.swapaxes(0, 1))) / a.shape[1]
    length_m = np.linalg.norm(np.diff(a, axis=1), axis=2).sum(axis=1)
    return float(100 * (apart_m / length_m[:, None]).sum() / (len(a) * (len(b) - (others is None))))


def _by_direction(reaches: Sequence[Reach]) -> dict[str, list[Reach]]:
    groups = defaultdict(list)
    for each in reaches:
        x, y = each.path_m[-1] - each.path_m[0]
        groups[COMPASS[round(np.arctan2(y, x) / (np.pi / 4)) % 8]].append(each)
    return {name: groups[name] for name in COMPASS if name in groups}


def _like(real: Floats, draws: Draws, rng: np.random.Generator) -> list[Floats]:
    """From where the real ones start, as far and in the same direction as they go on average."""
    x, y = (real[:, -1] - real[:, 0]).mean(axis=0)
    draws = draws.over(draws.distance_m * np.hypot(x, y) / np.median(draws.distance_m))
    starts_m = real[np.arange(len(draws.patterns)) % len(real), 0]
    return generate(draws, starts_m, np.arctan2(y, x), rng)


def _in_even_steps(path_m: Floats) -> Floats:
    steps = np.linspace(MARGIN, len(path_m) - 1 - MARGIN, PATH_POINTS)
    return np.column_stack([np.interp(steps, np.arange(len(path_m)), x) for x in path_m.T])


def _add_joints(
    direction: Direction, real: Floats, made: Floats, arm: Arm
) -> tuple[Floats, Floats]:
    angles = [joint_angles(p.reshape(-1, 2), arm).reshape(p.shape) for p in (real, made)]
    if not all(np.isfinite(each).all() for each in angles):
        direction.no_joints = "the hand is outside the reach of the protocol's arm"
        return angles[0], angles[1]
    excursions = [np.ptp(each, axis=1).mean(axis=0) for each in angles]
    # Each generated reach starts where one of the real ones does.
    apart = np.abs(angles[0][np.arange(len(made)) % len(real)] - angles[1]).mean(axis=(0, 1))
    joints = np.column_stack([*excursions, 100 * apart / excursions[0]]).tolist()
    direction.shoulder, direction.elbow = (Joint(*row) for row in joints)
    return angles[0], angles[1]


def _mean_of(reaches: Sequence[Reach], name: str) -> float | None:
    values = [value for each in reaches if (value := each.features[name]) is not None]
    return float(np.mean(values)) if values else None


def _sensitivity(
    model: Distribution, real: Sequence[Floats], rng: np.random.Generator
) -> dict[str, list[tuple[float, float]]]:
    seed = int(rng.integers(2**62))

    def curve(name: str) -> list[tuple[float, float]]:
        own, points = np.random.default_rng(seed), []
        for value in np.quantile(model.values[name], np.linspace(0.05, 0.95, 10)).tolist():
            draws = model.varying(name, value, 10, own)
            made = (np.array([*map(_in_even_steps, _like(paths, draws, own))]) for paths in real)
            distances = map(path_distance, (paths[:20] for paths in real), made)
            points.append((value, float(np.mean([*distances]))))
        return points

    return dict(zip(model.values, on_all_cores(curve, [*model.values]), strict=True))


def _measured(paths_m: Sequence[Floats], protocol: ReachProtocol) -> list[Reach]:
    def measure(path_m: Floats) -> Reach | None:
        with suppress(InputError):  # a reach of under a centimetre is none
            return measure_path(path_m, RATE_HZ, protocol)
        return None

    return [*filter(None, on_all_cores(measure, paths_m))]


def validate(
    fitted: Sequence[Reach],
    judged: Sequence[Reach],
    protocol: ReachProtocol,
    arm: Arm,
    left_out: dict[str, str],
    rng: np.random.Generator,
) -> Validation:
    model, directions, paths, angles, generated = Distribution(fitted), {}, {}, {}, []
    for name, members in _by_direction(judged).items():
        if len(members) < MIN_PER_DIRECTION:
            left_out[f"direction {name}"] = f"too few reaches: it takes {MIN_PER_DIRECTION}"
            continue
        real = np.array([each.path_m for each in members])[
            rng.permutation(len(members))[:MAX_COMPARED]
        ]
        measured = _measured(_like(real, model.draw(GENERATED, rng), rng), protocol)
        if len(measured) < MIN_PER_DIRECTION:
            left_out[f"direction {name}"] = "its generated reaches are too small to measure"
            continue
        made = np.array([each.path_m for each in measured])
        directions[name] = Direction(
            len(members),
            path_distance(real, made),
            path_distance(real),
            path_distance(made[:MAX_COMPARED]),
        )
        paths[name], angles[name] = (real, made), _add_joints(directions[name], real, made, arm)
        generated += measured
    if not directions:
        raise InputError(f"too few reaches: no direction has {MIN_PER_DIRECTION} to judge by")
    e_rs, e_real = np.transpose([(d.e_rs, d.e_real) for d in directions.values()])
    summary = Summary(
        fitted=len(fitted),
        judged=len(judged),
        ratio=float(e_rs.mean() / max(e_real.mean(), 1e-9)),
        rank_sum_p=float(stats.mannwhitneyu(e_rs, e_real)[1]) if len(e_rs) > 2 else None,
        directions=directions,
        evaluation={
            name: (_mean_of(judged, name), _mean_of(generated, name)) for name in EVALUATION
        },
        sensitivity=_sensitivity(model, [real for real, _ in paths.values()], rng),
        left_out=left_out,
    )
    return Validation(summary, paths, angles)
