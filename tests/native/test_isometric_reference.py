"""The isometric kernels against NumPy, and against SciPy, statsmodels and scikit-learn."""

from itertools import combinations, product

import numpy as np
import pytest

import rehabnode
from tests.reference import isometric as reference
from tests.reference import isometric_libraries as libraries
from tests.support.efforts import FINGERTIP_MAP, fingertips, simulated_effort
from tests.support.sizes import sized


def assert_agree(features, expected):
    assert features.keys() == expected.keys()
    for name, value in expected.items():
        # A fit's parameters lie in a flat valley, whose floor only its residual pins down.
        loose = ".fit." in name and not name.endswith("residual")
        assert features[name] == pytest.approx(value, rel=1e-3 if loose else 1e-6, abs=1e-8), name


@pytest.mark.usefixtures("each_kernel_set")
@pytest.mark.parametrize(("seed", "duration_s"), [(0, 5), (1, 3.33), (2, 25)])
def test_the_whole_catalogue_agrees_with_numpy(seed, duration_s):
    trial = simulated_effort(seed, duration_s, severity=seed / 3)
    features = rehabnode.isometric_features(*trial).features
    assert len(features) == 3408
    assert_agree(features, reference.features(*trial))


@pytest.mark.usefixtures("each_kernel_set")
@pytest.mark.parametrize("rate_hz", [60, 128, 250, 1000])
def test_any_rate_and_jitter_agree_with_numpy(rate_hz):
    rng = np.random.default_rng(rate_hz)
    slow_s, slow = simulated_effort(3, sensors=("arm", "seat"))
    time_s = (np.arange(5 * rate_hz) + rng.uniform(0, 0.2, 5 * rate_hz)) / rate_hz
    sensors = {
        name: np.column_stack([np.interp(time_s, slow_s, channel) for channel in rows.T])
        + rng.normal(0, 1e-3, (len(time_s), 6))
        for name, rows in slow.items()
    }
    features = rehabnode.isometric_features(time_s, sensors).features
    assert_agree(features, reference.features(time_s, sensors))


@pytest.mark.usefixtures("each_kernel_set")
def test_the_real_recording_opens_with_a_map_and_agrees(data, tmp_path):
    (tmp_path / "map.yaml").write_text(FINGERTIP_MAP)
    (trial,) = rehabnode.analyse(
        data / "fingertips/pitch.csv", column_map=tmp_path / "map.yaml"
    ).trials
    assert (trial.valid, trial.problems, len(trial.features)) == (True, [], 3 * 412 + 3 * 4)
    assert_agree(trial.features, reference.features(*fingertips(data), rest=0))


@pytest.fixture(params=["real", "simulated"])
def measured(request):
    """The features of a trial, and each sensor's window."""
    if request.param == "real":
        trial, rest = fingertips(request.getfixturevalue("data")), 0
    else:
        trial, rest = simulated_effort(4, sensors=("thumb", "toe")), 25
    features = rehabnode.isometric_features(*trial, rest=bool(rest)).features
    return features, dict(zip(trial[1], reference.cut_window(*trial, rest), strict=True))


def test_angles_agree_with_scipy_and_statsmodels(measured):
    features, windows = measured
    force, torque = windows["thumb"][:3].T, windows["thumb"][4:7].T
    running = [np.cumsum(v, axis=0) / np.arange(1, len(v) + 1)[:, None] for v in (force, torque)]
    quantities = zip(reference.QUANTITIES, [force, torque, *running], strict=True)
    statistics = (*reference.MOMENTS, "max_dev", *reference.AUTOREGRESSION)
    for (quantity, whole), plane in product(quantities, reference.PLANES):
        v = whole[:, ["xyz".index(axis) for axis in plane]]
        for series, pair in {"deviation": (v, v.mean(axis=0)), "step": (v[1:], v[:-1])}.items():
            angles = libraries.angles(*pair)
            found = [features[f"thumb.{quantity}.{plane}.{series}.{what}"] for what in statistics]
            expected = libraries.moments(angles) + libraries.autoregression(angles)
            assert found == pytest.approx(expected, rel=1e-6), (quantity, plane, series)


def test_mutual_information_agrees_with_scikit_learn(measured):
    features, windows = measured
    for (a, b), (quantity, row) in product(combinations(windows, 2), [("force", 3), ("torque", 7)]):
        found = [features[f"{a}+{b}.{quantity}.{what}"] for what in ("mi", "lag_s")]
        assert found == pytest.approx(libraries.information(windows[a][row], windows[b][row]), 1e-9)


def test_fits_of_real_channels_are_no_worse_than_scipys(data):
    time_s, sensors = fingertips(data)
    ratios = []
    starts = range(0, 1200, sized(1200, 40))
    for rows in [slice(None), *(slice(start, start + 402 + start // 2) for start in starts)]:
        trial = time_s[rows], {name: values[rows] for name, values in sensors.items()}
        features = rehabnode.isometric_features(*trial, rest=False).features
        for name, window in zip(sensors, reference.cut_window(*trial, rest=0), strict=True):
            for channel, y in zip(reference.CHANNELS, window, strict=True):
                a, r, b, s, residual = (
                    features[f"{name}.{channel}.fit.{p}"] for p in [*"arbs", "residual"]
                )
                fitted = np.exp(-np.outer(np.arange(len(y)) / 100, [r, s])) @ [a, b]
                assert residual == pytest.approx(np.linalg.norm(fitted - y) / np.linalg.norm(y))
                ratios.append(residual / libraries.fit_residual(y))
    print(f"{len(ratios)} channels; the worst ratios: {np.sort(ratios)[-10:].round(4)}")
    assert np.mean(np.array(ratios) <= 1.01) >= 0.99
