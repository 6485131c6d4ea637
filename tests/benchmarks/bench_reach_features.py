"""From Python arrays to named features, per reach. The headline is the case with the least gain."""

import numpy as np

import rehabnode
from edge.protocols import load_protocol
from tests.benchmarks.timing import side_by_side
from tests.reference import reach as reference
from tests.support.reaches import wandering_reach

CASES = {
    "short_healthy": {"submovements": 1},
    "long_impaired": {"submovements": 20},
    "long_impaired_3d": {"submovements": 20, "dims": 3},
    "sampled_at_1khz": {"submovements": 6, "rate_hz": 1000},
}
REACHES = 50


def _time(submovements, dims=2, rate_hz=200):
    rng, target_m = np.random.default_rng(0), np.array([0.14, 0, 0][:dims])
    reaches = [wandering_reach(rng, submovements, dims, rate_hz) for _ in range(REACHES)]
    arm = load_protocol("clock").arm if dims == 2 else None

    def ours():
        for reach in reaches:
            assert rehabnode.reach_features(*reach, target_m=target_m, protocol="clock").valid

    def baseline():
        for reach in reaches:
            reference.features(*reach, target_m, arm=arm)

    return [seconds / REACHES for seconds in side_by_side(ours, baseline, rounds=21)]


def run():
    times = {case: _time(**shape) for case, shape in CASES.items()}
    yield "", min(times.values(), key=lambda pair: pair[1] / pair[0])
    yield from times.items()
