import msgspec
import numpy as np
import pytest

from edge.files.recording import Recording, Stream, Take
from edge.protocols import load_protocol
from edge.samples import SENSOR_FAULT, Samples
from edge.sources.homing import Homing
from edge.sources.wiring import Encoders
from tests.support.rigs import INMOTION2


def samples_of(counts, from_s=0.0):
    number = np.arange(len(counts))
    time_s = from_s + number / 200
    return Samples(time_s, time_s, number, np.zeros(len(counts), "u2"), counts.astype("i4"))


def encoders(modulus):
    fields = msgspec.structs.asdict(INMOTION2) | {"counts_per_turn": (10_000, -10_000)}
    return Encoders(**fields, incremental=True, counter_modulus=modulus)


@pytest.mark.parametrize("modulus", [4000, 2**16, 2**32])
def test_counts_stay_continuous_across_a_wrap_either_way(modulus):
    moved = np.rint(np.outer(np.sin(np.arange(900) / 50), [9000, -7000])).astype(np.int64)
    samples, homing = samples_of((moved + modulus // 2 - 3) % modulus), Homing(encoders(modulus))
    homing.home()
    for at in range(0, 900, 7):
        homing.follow(samples[at : at + 7])
    np.testing.assert_array_equal(samples.raw, moved)
    assert not samples.flags.any()


def test_a_gap_in_which_a_narrow_counter_could_wrap_voids_the_position():
    homing = Homing(encoders(4000))
    homing.home()
    homing.follow(samples_of(np.zeros((9, 2))))
    homing.follow(later := samples_of(np.zeros((9, 2)), from_s=0.5))
    assert (later.flags & SENSOR_FAULT).all()


def test_an_absolute_angle_passes_through_a_whole_turn_smoothly():
    counts = (np.arange(-50, 50)[:, None] * [1, -1]) % 65536
    assert np.abs(np.diff(INMOTION2.convert(counts), axis=0)).max() < 1e-4


def test_a_dead_encoder_is_a_fault_and_not_a_poor_reach():
    counts = np.column_stack([52237 + 10 * np.arange(300), np.full(300, 40300)])
    take = Take(streams=[Stream("r", {"hand": INMOTION2}, samples_of(counts))], origin="device")
    stored = Recording(
        take=take, rig="r", protocol=load_protocol("free"), side="left", task="move", attempt=1
    )
    assert stored.trial().verdict.problem.startswith("frozen: the elbow")
