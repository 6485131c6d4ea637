"""The whole catalogue of a simulated eight-sensor trial, from arrays to named features."""

from functools import partial
from itertools import combinations

import numpy as np

import rehabnode
from edge.trial import SENSORS
from tests.benchmarks.timing import side_by_side
from tests.reference import isometric as reference
from tests.reference import isometric_libraries as libraries
from tests.support.efforts import simulated_effort


def _by_libraries(time_s, sensors):
    window = reference.cut_window(time_s, sensors)
    for series in reference.angle_series(window):
        for row in series:
            libraries.moments(row), libraries.autoregression(row)
    for channel in window.reshape(-1, window.shape[-1]):
        libraries.fit_residual(channel, starts=[(0.2, 5)])
    for a, b in combinations(window, 2):
        libraries.information(a[3], b[3]), libraries.information(a[7], b[7])


def _per_trial(trials, ours=rehabnode.isometric_features, baseline=reference.features):
    def each(function):
        for trial in trials:
            function(*trial)

    times_s = side_by_side(partial(each, ours), partial(each, baseline), rounds=7)
    return [seconds / len(trials) for seconds in times_s]


def _of_families(trials, families):
    only = frozenset(name for family in families for name in reference.names(SENSORS)[family])
    ours = partial(rehabnode.isometric_features, only=only)
    return np.array(_per_trial(trials, ours, partial(reference.features, families=families)))


def _at_1khz(time_s, sensors):
    rng = np.random.default_rng(0)
    fast = {name: rows.repeat(10, 0) for name, rows in sensors.items()}
    noisy = {name: rows + rng.normal(0, 1e-4, rows.shape) for name, rows in fast.items()}
    return np.arange(10 * len(time_s)) / 1000, noisy


def run():
    trials = [simulated_effort(seed, severity=seed / 10) for seed in range(10)]
    yield "", _per_trial(trials)
    # What each family adds to checking, resampling and finding the onset, which all share.
    shared_s = _of_families(trials, ())
    yield "preparation", shared_s
    for family in reference.names(SENSORS):
        yield family, (_of_families(trials, [family]) - shared_s).tolist()
    yield "sampled_at_1khz", _per_trial([_at_1khz(*trial) for trial in trials[:3]])
    yield "50_s_trial", _per_trial([simulated_effort(duration_s=50)])
    both = (
        partial(function, *trials[5]) for function in (rehabnode.isometric_features, _by_libraries)
    )
    yield "library_calls", side_by_side(*both, rounds=1)
