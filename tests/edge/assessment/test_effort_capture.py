"""Cutting efforts from several sources, whose clocks have nothing in common."""

import msgspec
import numpy as np
import pytest

from edge.assessment.capture import Tap
from edge.assessment.efforts import EffortCapture
from edge.clock import ClockFit
from edge.features import measure
from edge.files.recording import Recording, decode_recording, encode_recording
from edge.protocols import load_protocol
from edge.samples import Samples
from edge.sensors import SixAxis

ADL = load_protocol("adl")
MIXING = np.eye(6) + 0.1
SENSOR = SixAxis(tuple(range(6)), (MIXING * 1e-5).tolist(), (-(2**23), 2**23 - 1))


class Source:
    """Feels the same swelling push as every other, from 4 s on."""

    def __init__(self, rate_hz, clock_s=0.0, drift=0.0, burst_s=0.0, spoil=None, until_s=np.inf):
        self.true_s = np.arange(0, 20, 1 / rate_hz)
        self.true_s = self.true_s[self.true_s < until_s]
        push = (self.true_s > 4) * (3 + np.sin(1.5 * self.true_s**2) + np.sin(3 * self.true_s))
        noise = np.random.default_rng(rate_hz).normal(0, 50, (len(push), 6))
        raw = (1e5 * push[:, None] + noise).astype("i4")
        if spoil:
            spoil(raw[round(5 * rate_hz) : round(6 * rate_hz)])
        time_s, number = clock_s + self.true_s * (1 + drift), np.arange(len(raw))
        self.samples = Samples(time_s, time_s, number, np.zeros(len(raw), "u2"), raw)
        self.arrival_s = np.ceil(self.true_s / burst_s) * burst_s if burst_s else self.true_s


def trial_from(protocol=ADL, **sources):
    taps = {name: Tap({name: SENSOR}, ClockFit()) for name in sources}
    capture = EffortCapture(protocol, taps)
    capture.prepare(ADL.tasks[0], repeat=False)
    for now_s in np.arange(0, 20, 0.0101):
        for name, source in sources.items():
            first, last = np.searchsorted(source.arrival_s, (now_s - 0.0101, now_s))
            if last > first:
                taps[name].clock.add((source.samples.time_s[last - 1], 500 + now_s))
                capture.add(name, source.samples[first:last])
        if (captured := capture.poll()) == "ready":
            capture.cue(1)
        elif captured:
            recording = Recording(
                take=captured, rig="r", protocol=protocol, side="right", task="glass", attempt=1
            )
            return measure(decode_recording(encode_recording(recording)).trial(), protocol)
    raise AssertionError("no trial was cut")


def test_sources_merge_whatever_their_rate_clock_drift_and_bursts():
    trial = trial_from(
        toe=Source(1000, clock_s=4000.123, drift=1e-4, burst_s=0.016),
        thumb=Source(100, clock_s=7),
        seat=Source(250, clock_s=-90, drift=-0.02, burst_s=0.05),
    )
    assert (trial.outcome, trial.onset_s) == ("completed", pytest.approx(504, abs=0.02))
    for pair in ("thumb+seat", "thumb+toe", "seat+toe"):
        assert trial.features[f"{pair}.force.lag_s"] == 0
        assert trial.features[f"{pair}.force.mi"] > 1.5


@pytest.mark.parametrize(
    ("code", "spoil"),
    [
        ("saturated", lambda raw: raw[:2, 4].fill(2**23 - 1)),
        ("frozen", lambda raw: raw[:, 4].fill(raw[0, 4])),
    ],
)
def test_a_gauges_fault_is_seen_through_the_matrix(code, spoil):
    trial = trial_from(thumb=Source(100), arm=Source(100, spoil=spoil))
    assert [problem.partition(" fx")[0] for problem in trial.problems] == [f"{code}: arm"]
    assert set(trial.missing) == {name for name in trial.features if "arm" in name}


@pytest.mark.parametrize(("until_s", "code"), [(0, "missing_channel"), (6, "gap")])
def test_losing_a_minor_source_costs_only_its_features(until_s, code):
    trial = trial_from(thumb=Source(100), toe=Source(100, until_s=until_s))
    assert (trial.outcome, trial.problems[0].partition(":")[0]) == ("partial", code)
    assert set(trial.missing) == {name for name in trial.features if "toe" in name}


def test_the_cue_waits_for_rest_but_not_for_ever():
    trial = trial_from(msgspec.structs.replace(ADL, relax_s=4), thumb=Source(100))
    assert trial.problems[0].startswith("no_rest")
