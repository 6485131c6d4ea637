"""The fuzzers' targets on seeded damage. `make fuzz` is the long, coverage-guided run."""

import numpy as np
import pytest

from tests.fuzz.targets import READERS, frame_seeds
from tests.support.sizes import sized
from tests.support.streams import SETTINGS, chopped, decode, stream_for


def damaged(seeds, count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        data = bytearray(seeds[rng.integers(len(seeds))])
        for at in rng.integers(0, len(data), rng.integers(1, 4)):
            length = rng.choice([1, 1, 1, 2, 8])
            data[at : at + length] = rng.bytes(length * (rng.random() < 0.9))
        yield bytes(data)


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_is_refused_or_measured(name):
    read, seeds = READERS[name]
    assert all(read(seed).valid for seed in seeds())
    outcomes = {
        found and found.outcome for found in map(read, damaged(seeds(), sized(1500, 50_000)))
    }
    assert {None, "fault"} < outcomes


@pytest.mark.parametrize("name", SETTINGS)
def test_damaged_frames_give_finite_rows_in_order(name):
    rng, stream = np.random.default_rng(1), stream_for(name)
    pieces = [p for data in damaged(frame_seeds(name), 500) for p in chopped(rng, data[8:], 1)]
    rows, _ = decode(stream, pieces)
    assert len(rows) and np.isfinite(rows).all() and (np.diff(rows[:, 0]) > 0).all()
