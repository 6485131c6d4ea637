"""Each Python call, against the same call on a tenth of the input: `.x10` shows how it scales."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import rehabnode
from tests.benchmarks.timing import side_by_side
from tests.support.cohorts import cohort, noise
from tests.support.efforts import simulated_effort
from tests.support.reaches import wandering_reach, write_csv


def _calls(folder, times):
    rng = np.random.default_rng(23)
    time_s, hand_m = wandering_reach(rng, 4 * times)
    speed = np.linalg.norm(np.diff(hand_m, axis=0), axis=1)
    files = [
        write_csv(folder / f"{times}-{number}.csv", *wandering_reach(rng, 4))
        for number in range(48 * times)
    ]
    table = partial(cohort, *noise(23, 20 * times, 20 * times, 40, planted=6))
    model = rehabnode.train(table()).model
    (path := folder / f"{times}.tflite").write_bytes(model.data)
    return {
        "reach_features": partial(rehabnode.reach_features, time_s, hand_m),
        "isometric_features": partial(
            rehabnode.isometric_features, *simulated_effort(23, 5 * times)
        ),
        "sparc": partial(rehabnode.sparc, speed, 200),
        "ldlj": partial(rehabnode.ldlj, speed),
        "analyse": partial(rehabnode.analyse, files),
        "cohort_of": table,
        "train": partial(rehabnode.train, table()),
        "Model.load": partial(rehabnode.Model.load, path),
        "score": partial(rehabnode.score, model, dict.fromkeys(model.features, 0.1)),
    }


def run():
    with tempfile.TemporaryDirectory() as name:
        usual, tenfold = (_calls(Path(name), times) for times in (1, 10))
        for call in usual:
            rounds = 1 if call == "train" else 15
            yield f"{call}.x10", side_by_side(tenfold[call], usual[call], rounds=rounds)
