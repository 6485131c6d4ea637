"""From drawn parameters to paths, per reach. The baseline is handed its submovements' layout."""

import numpy as np

from edge.emulator import reaching
from edge.emulator.people import SEVERITIES, Person
from edge.kernels.generation import generate, submovements
from tests.benchmarks.timing import side_by_side
from tests.reference import generation as reference

REACHES = 100


def _time(severity):
    draws = reaching.draw(Person(severity, 0), REACHES, np.random.default_rng(0))
    layouts = list(submovements(draws, np.random.default_rng(1)))
    for problem, (_, solved) in zip(reference.problems(draws, layouts), layouts, strict=True):
        assert reference.objective(problem, solved) <= problem.solve()[0] + 1e-9

    times_s = side_by_side(
        lambda: generate(draws, np.zeros(2), 0.0, np.random.default_rng(1)),
        lambda: [problem.solve() for problem in reference.problems(draws, layouts)],
        rounds=3,
    )
    return [seconds / REACHES for seconds in times_s]


def run():
    times = {name: _time(severity) for name, severity in SEVERITIES.items()}
    yield "", min(times.values(), key=lambda pair: pair[1] / pair[0])
    yield from times.items()
