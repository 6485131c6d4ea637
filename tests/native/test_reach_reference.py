"""The reach kernels against NumPy and SciPy, and against published values."""

import numpy as np
import pytest
from scipy import optimize, signal

import rehabnode
from edge.features.reach import NAMES
from edge.files.trials import read_trial
from edge.protocols import load_protocol
from tests.reference import reach as reference
from tests.support.reaches import wandering_reach

pytestmark = pytest.mark.usefixtures("each_kernel_set")


def assert_agree(measured, expected, label=""):
    assert measured.valid, (label, measured.problems)
    for name in NAMES:
        wanted = expected.get(name)
        wanted = None if wanted is None else pytest.approx(wanted, rel=1e-6, abs=1e-9)
        assert measured.features[name] == wanted, (label, name)
        assert (name in measured.missing) == (wanted is None)


@pytest.mark.parametrize(
    ("pattern", "count"), [("drinking/trials/*.csv", 116), ("inmotion/*.dat", 64)]
)
def test_every_real_trial_agrees(data, pattern, count):
    paths = sorted(data.glob(pattern))
    assert len(paths) == count
    for path in paths:
        hand = read_trial(path).trial.signals["hand"]
        assert_agree(rehabnode.reach_features(*hand), reference.features(*hand), path.name)


@pytest.mark.parametrize("seed", range(40))
def test_random_reaches_agree_at_any_rate_side_and_jitter(seed):
    rng = np.random.default_rng(seed)
    dims, rate_hz, left = 2 + seed % 2, rng.choice([60, 100, 200, 333, 1000]), seed % 3 == 0
    time_s, path_m = wandering_reach(rng, rng.integers(1, 12), dims, rate_hz)
    kept = rng.random(len(time_s)) > (0.02 if rate_hz > 100 else 0)
    time_s, path_m, target_m = time_s[kept] + 1000, path_m[kept], np.array([0.14, 0.01, 0][:dims])
    side, arm = "left" if left else "right", load_protocol("clock").arm if dims == 2 else None
    assert_agree(
        rehabnode.reach_features(
            time_s, path_m, target_m=target_m, cue_s=1000.1, side=side, protocol="clock"
        ),
        reference.features(time_s, path_m, target_m, 1000.1, left, arm),
    )


def test_reference_filter_is_scipys_filtfilt():
    _, path_m = wandering_reach(np.random.default_rng(0), 3)
    expected = signal.filtfilt(*signal.butter(2, 10, fs=200), path_m, axis=0, padlen=60)
    np.testing.assert_allclose(reference.low_pass(path_m, 10), expected, atol=1e-12)


def test_sigma_of_a_lopsided_peak_is_the_least_squares_one():
    time_s = np.arange(0, 3, 0.005)
    u = (time_s - 0.5).clip(0)
    path_m = np.outer(np.cumsum(u**3 * np.exp(-8 * u)) * 0.5, [1, 0])
    measured = rehabnode.reach_features(time_s, path_m)
    speed = np.gradient(reference.low_pass(path_m, 10)[:, 0], time_s)
    inside = (time_s >= measured.onset_s) & (time_s <= measured.end_s)
    top = speed.argmax()
    a, b, _ = np.polyfit(time_s[top - 1 : top + 2], speed[top - 1 : top + 2], 2)

    def error(sigma_s):
        fitted = speed[top] * np.exp(-0.5 * ((time_s + b / (2 * a)) / sigma_s) ** 2)
        return ((fitted - speed)[inside] ** 2).sum()

    best = optimize.minimize_scalar(error, bounds=(0.01, 1), options={"xatol": 1e-9})
    assert measured.features["sigma_s"] == pytest.approx(best.x, rel=1e-5)


def test_smoothness_matches_the_published_values():
    gaussian = np.exp(-5 * np.arange(-1, 1, 0.01) ** 2)
    u = np.linspace(0, 1, 101)
    minimum_jerk = 30 * u**2 * (1 - u) ** 2
    assert rehabnode.sparc(gaussian, 100) == pytest.approx(-1.41403, abs=1e-5)
    assert rehabnode.ldlj(gaussian) == pytest.approx(-5.81636, abs=1e-5)
    assert rehabnode.sparc(minimum_jerk, 100) == pytest.approx(-1.40583, abs=1e-5)
    assert rehabnode.ldlj(minimum_jerk) == pytest.approx(-5.30163, abs=1e-5)


@pytest.mark.parametrize("length", [5, 8, 9, 16, 17, 127, 128, 129, 1000, 4097])
def test_sparc_equals_the_padded_fft_at_any_length(length):
    speed = np.random.default_rng(length).random(length) * np.hanning(length + 2)[1:-1]
    assert rehabnode.sparc(speed, 200) == pytest.approx(reference.sparc(speed, 200), rel=1e-8)
