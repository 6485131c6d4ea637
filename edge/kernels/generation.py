"""The kernel that generates reaches."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from edge.kernels import binding
from edge.kernels.binding import doubles, ffi, lib, work
from edge.kernels.reach import NAMES
from edge.trial import Floats

RATE_HZ = 200
PARAMETERS = NAMES[:10]
MAX_PEAKS: int = lib.RN_MAX_SUBMOVEMENTS
MARGIN: int = lib.RN_GENERATED_MARGIN  # samples before the onset, and after the end


class Draws(NamedTuple):
    """A value for each reach. A pattern has a row for each peak: its time as a part of the
    duration, and its height and sigma relative to the others'."""

    parameters: dict[str, Floats]
    distance_m: Floats  # along L
    patterns: list[Floats]

    def over(self, distance_m: Floats | float) -> "Draws":
        """The same reaches, made larger or smaller."""
        factor = distance_m / self.distance_m
        speeds = {name: self.parameters[name] * factor for name in ("mv_m_s", "mv_n_m_s")}
        return Draws(self.parameters | speeds, self.distance_m * factor, self.patterns)


def _check(draws: Draws) -> None:
    values = np.array([*draws.parameters.values(), draws.distance_m])
    positive = [draws.parameters[name] for name in ("duration_s", "mv_m_s", "sigma_s")]
    if not (np.isfinite(values).all() and values.min() >= 0 and np.min(positive) > 0):
        raise ValueError(
            "parameters must be finite and not negative, and times and speeds positive"
        )
    if not 0.05 <= positive[0].min() <= positive[0].max() <= binding.MAX_TRIAL_S:
        raise ValueError(f"a reach lasts from 0.05 to {binding.MAX_TRIAL_S} s")
    joined = np.concatenate(draws.patterns)
    counts = [len(pattern) for pattern in draws.patterns]
    if (
        counts != draws.parameters["npk"].tolist()
        or not 1 <= min(counts) <= max(counts) <= MAX_PEAKS
    ):
        raise ValueError(f"a pattern needs a row for each peak, from 1 to {MAX_PEAKS}")
    if joined.shape[1] != 3 or not (np.isfinite(joined).all() and joined[:, 1:].min() > 0):
        raise ValueError("a pattern's heights and sigmas must be positive")


def _each(
    draws: Draws, start_m: Floats, heading_rad: Floats | float, rng: np.random.Generator
) -> Iterator[tuple[Floats, Any, Any]]:
    _check(draws)
    count, named = len(draws.patterns), draws.parameters
    rows = (named["duration_s"] * RATE_HZ).astype(int) + 1 + 2 * MARGIN
    headings = np.broadcast_to(np.transpose([np.cos(heading_rad), np.sin(heading_rad)]), (count, 2))
    numbers = np.column_stack(
        [*(named[name] for name in PARAMETERS if name != "npk"), draws.distance_m]
    )
    starts, seeds = np.broadcast_to(start_m, (count, 2)), rng.integers(2**63, size=count)
    scratch = work(lib.rn_generate_work_bytes(int(rows.max())))
    start, solved = ffi.new("struct rn_layout *"), ffi.new("struct rn_layout *")
    lists = (array.tolist() for array in (numbers, starts, headings, seeds, rows))
    for pattern, values, origin, heading, seed, length in zip(draws.patterns, *lists, strict=True):
        peaks = ffi.from_buffer("struct rn_submovement[]", np.ascontiguousarray(pattern, float))
        plan = ffi.new(
            "struct rn_reach_plan *", (*values, len(pattern), peaks, origin, heading, seed)
        )
        path_m = np.empty((length, 2))
        binding.table.generate_reach(plan, *scratch, doubles(path_m), length, start, solved)
        yield path_m, start, solved


def generate(
    draws: Draws, start_m: Floats, heading_rad: Floats | float, rng: np.random.Generator
) -> list[Floats]:
    """Each reach's path at `RATE_HZ`. Start and heading are one for all, or one for each."""
    return [path_m for path_m, _, _ in _each(draws, start_m, heading_rad, rng)]


def submovements(draws: Draws, rng: np.random.Generator) -> Iterator[list[dict[str, Floats]]]:
    """Each reach's profiles at the start of the solution and at its end, as rows of centre, height
    and sigma. Times are in samples."""
    for _, *layouts in _each(draws, np.zeros(2), 0.0, rng):
        yield [
            {
                name: np.frombuffer(ffi.buffer(profile.at)).reshape(-1, 3)[: profile.n].copy()
                for name in ("tangential", "along", "across")
                for profile in [getattr(layout, name)]
            }
            for layout in layouts
        ]
