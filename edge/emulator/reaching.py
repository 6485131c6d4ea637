"""A simulated person's reaches: a chain of minimum-jerk submovements."""

import numpy as np

from edge.emulator.people import Person
from edge.trial import Floats

RATE_HZ = 200


def minimum_jerk(progress: Floats) -> Floats:
    u = progress.clip(0, 1)
    return u**3 * (10 - 15 * u + 6 * u**2)


def reach(person: Person, start_m: Floats, target_m: Floats, rng: np.random.Generator) -> Floats:
    """The hand's path from the cue until it rests, at `RATE_HZ`."""
    pace, wander = np.exp(person.traits().normal(0, 0.12, 2))
    count = 1 + rng.poisson(0.2 + 5 * person.severity)
    each_s = (0.8 + 0.1 * person.severity) * pace * np.exp(rng.normal(0, 0.12, count))
    starts_s = rng.uniform(0.25, 0.35) + np.cumsum([0, *each_s[:-1] * 0.65])
    shares = np.cumsum(rng.dirichlet(np.full(count, 8.0)))
    places_m = start_m + shares[:, None] * (target_m - start_m)
    places_m[:-1] += rng.normal(0, (0.003 + 0.01 * person.severity) * wander, (count - 1, 2))
    places_m[-1] += rng.normal(0, 0.002, 2)
    time_s = np.arange(0, (starts_s + each_s).max() + 0.01, 1 / RATE_HZ)
    steps_m = np.diff(places_m, axis=0, prepend=[start_m])
    path_m: Floats = start_m + minimum_jerk((time_s[:, None] - starts_s) / each_s) @ steps_m
    return path_m
