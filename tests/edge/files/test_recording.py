import numpy as np
import pytest

from edge.errors import InputError
from edge.files.recording import Recording, Stream, Take, decode_recording, encode_recording
from edge.protocols import load_protocol
from edge.samples import ASSISTED, Samples
from tests.support.rigs import INMOTION2


def recording(flags=0):
    raw = np.array([[52237, 40300], [54938, 41576], [54314, 37728]], "i4")
    samples = Samples(np.arange(3.0), np.arange(3.0), np.arange(3), np.full(3, flags, "u2"), raw)
    take = Take(streams=[Stream("robot", {"hand": INMOTION2}, samples)], origin="device")
    protocol = load_protocol("clock")
    return Recording(take=take, rig="r", protocol=protocol, side="left", task="n_out", attempt=2)


def test_stored_counts_come_back_as_the_makers_positions():
    trial = decode_recording(encode_recording(recording())).trial()
    expected_m = [[0, 0.000015], [0.000007, 0.139999], [0.140007, -0.000012]]
    np.testing.assert_allclose(trial.signals["hand"].values, expected_m, atol=1e-6)
    assert (trial.side, trial.task, trial.attempt, trial.verdict) == ("left", "n_out", 2, None)


def test_an_assisted_trial_never_counts():
    assert recording(ASSISTED).trial().verdict.outcome == "assisted"


def test_damage_anywhere_is_noticed():
    data = encode_recording(recording())
    for at in range(5, len(data), 7):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]):
            with pytest.raises(InputError):
                decode_recording(damaged)
