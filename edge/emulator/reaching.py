"""A simulated person's reaches, from the generative model.

The built-in people follow what the reaching paper reports of its patients: more submovements, each
narrower, in a longer reach with more sideways speed. The numbers are our own choices.
"""

import numpy as np

from edge.emulator.people import Person
from edge.kernels.generation import MARGIN, RATE_HZ, Draws, generate
from edge.trial import Floats

DISTANCE_M = 0.14


def usual_pattern(peaks: int, rng: np.random.Generator) -> Floats:
    """A first submovement that does most, then corrections at uneven times."""
    centres = np.cumsum(rng.uniform(0.8, 1.2, peaks)) / (peaks + 1)
    heights = (0.45 + 0.55 * 0.5 ** np.arange(peaks)) * rng.lognormal(0, 0.2, peaks)
    return np.column_stack([centres, heights, rng.lognormal(0, 0.12, peaks)])


def draw(person: Person, count: int, rng: np.random.Generator) -> Draws:
    inefficiency, slowness, inaccuracy = person.impairments
    pace, wander = person.traits().lognormal(0, 0.1, 2)
    npk = (1 + rng.poisson(0.25 + 6 * inefficiency, count)).clip(1, 14)
    sigma_s = 0.15 * pace * (1 + 0.7 * slowness) / npk**0.25 * rng.lognormal(0, 0.1, count)
    duration_s = sigma_s * (4.9 + (npk - 1) * rng.uniform(3.6, 4.2, count))
    sideways = (wander * (0.06 + 0.35 * inaccuracy) * rng.lognormal(0, 0.3, count)).clip(0, 0.7)
    mv_l_m_s = DISTANCE_M / duration_s
    on_l = 1 + rng.binomial(npk - 1, 1 - sideways / 4)
    parameters = {
        "duration_s": duration_s,
        "mv_m_s": mv_l_m_s * np.hypot(1, 1.3 * sideways),
        "npk": npk.astype(float),
        "sigma_s": sigma_s,
        "mv_n_m_s": mv_l_m_s * sideways,
        "cont_l": on_l - rng.binomial(on_l - 1, 0.05) * 1.0,
        "cont_n": rng.binomial(npk, 0.2 + sideways / 2) * 1.0,
        "ratio_amp_l": 1 / np.hypot(1, sideways),
        "ratio_amp_n": sideways / np.hypot(1, sideways),
        "ratio_npk": on_l / npk,
    }
    return Draws(
        parameters,
        np.full(count, DISTANCE_M),
        [usual_pattern(peaks, rng) for peaks in npk.tolist()],
    )


def reach(draws: Draws, start_m: Floats, target_m: Floats, rng: np.random.Generator) -> Floats:
    """The path of one drawn reach at `RATE_HZ`, from the cue until the hand rests."""
    aim_m = target_m - start_m + rng.normal(0, 0.002, 2)
    # The submovements' tails, beyond onset and end, cover the last hundredth.
    scaled = draws.over(0.99 * float(np.linalg.norm(aim_m)))
    (path_m,) = generate(scaled, start_m, np.arctan2(aim_m[1], aim_m[0]), rng)
    wait = max(round(rng.uniform(0.3, 0.45) * RATE_HZ) - MARGIN, 0)
    return np.pad(path_m, ((wait, 0), (0, 0)), "edge")
