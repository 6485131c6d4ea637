"""Closed forms that the isometric kernels must give back, and bad input that they must name."""

import numpy as np
import pytest
from scipy import signal

from edge.kernels.isometric import catalogue
from edge.trial import SENSORS
from rehabnode import InputError, isometric_features
from tests.support.efforts import simulated_effort

pytestmark = pytest.mark.usefixtures("each_kernel_set")


def of_force(force, rate_hz=100, **others):
    """Features of a thumb with no rest, whose torque is a hundredth of its force."""
    sensors = {name: np.hstack([f, f / 100]) for name, f in {"thumb": force, **others}.items()}
    return isometric_features(np.arange(len(force)) / rate_hz, sensors, rest=False).features


@pytest.mark.parametrize("half_angle", [1e-7, 0.3, 1.2])
def test_a_force_circling_a_cone(half_angle):
    phase = 2 * np.pi * np.arange(500) / 50
    u, v, axis = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    circle = np.outer(np.cos(phase), u) + np.outer(np.sin(phase), v)
    features = of_force(10 * (np.cos(half_angle) * axis + np.sin(half_angle) * circle))
    step = 2 * np.arcsin(np.sin(half_angle) * np.sin(np.pi / 50))
    assert features["thumb.force.xyz.deviation.mean"] == pytest.approx(half_angle, rel=1e-6, abs=0)
    assert features["thumb.force.xyz.step.mean"] == pytest.approx(step, rel=1e-6, abs=0)
    assert features["thumb.force.xyz.magnitude.mean"] == pytest.approx(10)
    assert features["thumb.force.xyz.deviation.sd"] < 1e-12
    assert features["thumb.force.xyz.deviation.skew"] is None


@pytest.mark.parametrize("coefficients", [[], [0.8], [0.9, -0.5], [0.5, -0.3, 0.4]])
def test_a_known_autoregressive_process(coefficients):
    rng = np.random.default_rng(1)
    noise = rng.normal(0, 0.01, 20_000)
    heading = np.cumsum(0.3 + signal.lfilter([1], [1, *-np.array(coefficients)], noise))
    features = of_force(5 * np.column_stack([np.cos(heading), np.sin(heading), noise]))
    found = [features[f"thumb.force.xy.step.ar{what}"] for what in ("_order", 1, 2, 3, "_noise")]
    assert found[:4] == pytest.approx(
        [len(coefficients), *np.pad(coefficients, (0, 3))[:3]], abs=0.02
    )
    assert found[4] == pytest.approx(0.01, rel=0.02)


@pytest.mark.parametrize("lag", [-50, -7, 0, 23])
def test_a_known_lag(lag):
    force = 3 + np.random.default_rng(2).random((4100, 3))
    features = of_force(force[50:-50], index=2 * np.roll(force, lag, axis=0)[50:-50])
    assert features["thumb+index.force.lag_s"] == lag / 100
    assert features["thumb+index.force.mi"] == pytest.approx(
        np.log(8), abs=0.1
    )  # the bins differ a little


@pytest.mark.parametrize(
    "known", [(10, 0.2, -10, 4), (3, 0, 5, 30), (-2, -0.5, 7, 1.5), (1, 8, 9, 60)]
)
def test_known_exponentials(known):
    (a, r, b, s), time_s = known, np.arange(500) / 100
    features = of_force(np.outer(a * np.exp(-r * time_s) + b * np.exp(-s * time_s), [1, 1, 1]))
    assert [features[f"thumb.fy.fit.{p}"] for p in "arbs"] == pytest.approx(known, 1e-3, 1e-4)
    assert features["thumb.fy.fit.residual"] < 1e-5


@pytest.mark.parametrize("hum_hz", [50, 60, 97, 310])
def test_hum_in_a_fast_source_does_not_fold_down(hum_hz):
    time_s = np.arange(5000) / 1000
    force = np.outer(5 + 0.3 * np.sin(2 * np.pi * time_s), [0.6, 0.64, 0.48])
    humming = of_force(force + np.cos(2 * np.pi * hum_hz * time_s)[:, None] / 4, 1000)
    assert humming["thumb.force.xyz.magnitude.sd"] == pytest.approx(0.3 / np.sqrt(2), rel=0.003)


def test_step_angles_do_not_depend_on_a_sources_phase():
    time_s, sensors = simulated_effort(sensors=("thumb", "toe"))
    late = isometric_features({"thumb": time_s, "toe": time_s + 0.0049}, sensors)
    assert late.features == isometric_features(time_s, sensors).features


def test_onset_needs_the_floor_and_fifty_milliseconds():
    time_s, rows = np.arange(500) / 100, 100 + np.random.default_rng(0).normal(0, 1e-3, (500, 6))
    rows[:, 3:] -= 100
    rows[:, 0] += 0.05 * time_s + 5 * (np.abs(time_s - 1) < 0.015)  # a drift, and a knock
    assert isometric_features(time_s, {"seat": rows}).outcome == "unable"
    rows[200:, 1] += 2
    measured = isometric_features(time_s, {"seat": rows})
    assert measured.onset_s == 2
    assert measured.features["seat.force.xyz.magnitude.mean"] == pytest.approx(2, rel=0.01)


def test_a_left_side_is_the_mirror_image_of_a_right_one():
    time_s, sensors = simulated_effort()
    mirrored = {name: rows * [-1, 1, 1, 1, -1, -1] for name, rows in sensors.items()}
    left = isometric_features(time_s, mirrored, side="left")
    assert left.features == isometric_features(time_s, sensors).features


@pytest.mark.parametrize("seed", range(10))
def test_a_few_features_or_sensors_give_the_very_same_values(seed):
    rng, (time_s, sensors) = np.random.default_rng(seed), simulated_effort(seed)
    whole = isometric_features(time_s, sensors).features
    only = [*rng.choice(catalogue(), 6).tolist(), catalogue()[-1 - seed]]
    assert isometric_features(time_s, sensors, only=only).features == {n: whole[n] for n in only}
    fewer = {name: sensors[name] for name in (*SENSORS[:3], SENSORS[3 + seed % 5])}
    part = isometric_features(time_s, fewer).features
    assert len(part) == 4 * 412 + 6 * 4
    assert part.items() <= whole.items()


def _spoil(fy, how):
    if how == "saturated":
        np.minimum(fy, np.quantile(fy, 0.8), out=fy)
    else:
        rows = {"frozen": slice(200, 300), "gap": 250, "missing_channel": slice(None)}[how]
        fy[rows] = fy[200] if how == "frozen" else np.nan


@pytest.mark.parametrize("how", ["saturated", "frozen", "gap", "missing_channel"])
def test_a_bad_channel_costs_just_the_features_that_depend_on_it(how):
    time_s, sensors = simulated_effort()
    clean = isometric_features(time_s, sensors).features
    _spoil(sensors["arm"][:, 1], how)
    measured = isometric_features(time_s, sensors)
    assert (measured.valid, measured.outcome) == (True, "partial")
    assert [problem.split()[:3] for problem in measured.problems] == [[f"{how}:", "arm", "fy"]]
    for name, value in measured.features.items():
        owner, quantity, plane = name.split(".")[:3]
        depends = "arm" in owner and quantity in ("force", "velocity", "fy") and plane != "xz"
        assert value == (None if depends else clean[name]), name
        assert (name in measured.missing) == depends


def test_a_gap_in_one_source_spares_the_others():
    time_s, sensors = simulated_effort(sensors=("thumb", "seat"))
    kept = (time_s < 3) | (time_s > 3.2)
    clocks = {"thumb": time_s, "seat": time_s[kept]}
    measured = isometric_features(clocks, sensors | {"seat": sensors["seat"][kept]})
    assert set(measured.missing) == {name for name in measured.features if "seat" in name}


def test_a_gap_that_could_hide_the_onset_spoils_the_trial():
    time_s, sensors = simulated_effort()
    sensors["thumb"][30:45] = np.nan
    measured = isometric_features(time_s, sensors)
    assert (measured.valid, measured.outcome, measured.problems[0][:4]) == (False, "fault", "gap:")


def test_a_short_window_lacks_only_what_needs_a_long_one():
    measured = isometric_features(*simulated_effort(duration_s=2))
    assert measured.problems[0].startswith("short_window")
    assert set(measured.missing) == {name for name in catalogue() if "+" in name}


def test_dead_sensors_and_a_restless_start_are_not_taken_for_no_effort():
    time_s, sensors = simulated_effort(sensors=("thumb",))
    assert isometric_features(time_s, {"thumb": sensors["thumb"] * 0}).outcome == "fault"
    swinging = np.outer(5 * np.sin(7 * time_s), [1, 1, 1, 0.01, 0.01, 0.01])
    assert isometric_features(time_s, {"thumb": swinging}).problems[0].startswith("no_rest")


@pytest.mark.parametrize(
    ("rows", "step_s", "value", "code"),
    [
        (0, 0.01, 1, "too_short"),
        (1, 0.01, 1, "too_short"),
        (500, 0.01, 1, "no_effort"),
        (500, 0.01, np.nan, "no_effort"),
        (500, 0.01, np.inf, "no_effort"),
        (500, 0.01, 60, "too_strong"),
        (500, -0.01, 1, "bad_time"),
        (500, np.nan, 1, "bad_time"),
        (500, 10, 1, "too_long"),
    ],
)
def test_degenerate_input_is_a_fault(rows, step_s, value, code):
    measured = isometric_features(np.arange(rows) * step_s, {"thumb": np.full((rows, 6), value)})
    assert (measured.valid, measured.outcome) == (False, "fault")
    assert measured.problems[0].startswith(code)


@pytest.mark.parametrize("seed", range(10))
def test_any_input_gives_finite_features_or_a_reason(seed):
    rng = np.random.default_rng(seed)
    for _ in range(30):
        clocks, sensors = {}, {}
        for name in rng.choice(SENSORS, rng.integers(1, 4), replace=False).tolist():
            n = rng.choice([0, 1, 2, 12, 35, 60, 250, 250, 3000])
            clocks[name] = np.cumsum(rng.uniform(0.5, 1, n)) * rng.choice(
                [1e-5, 0.001, 0.013, 0.06]
            )
            rows = rng.normal(0, rng.choice([1e-300, 1e-3, 2]), (n, 6)).round(rng.choice([0, 307]))
            rows[n // rng.integers(1, 5) :] += rng.choice([0, 9])
            rows[rng.random((n, 6)) < rng.choice([0, 0, 0.001])] = rng.choice([np.nan, -np.inf])
            sensors[name] = rows
        measured = isometric_features(clocks, sensors, rest=rng.random() < 0.5)
        assert measured.valid or measured.problems
        for name, value in measured.features.items():
            assert name in measured.missing if value is None else np.isfinite(value)


def test_mistaken_names_and_shapes_are_refused():
    time_s, sensors = simulated_effort(sensors=("thumb",))
    with pytest.raises(InputError, match="nose"):
        isometric_features(time_s, {"nose": sensors["thumb"]})
    with pytest.raises(InputError, match="shapes"):
        isometric_features(time_s, {"thumb": sensors["thumb"].T})
    with pytest.raises(InputError, match="no feature named"):
        isometric_features(time_s, sensors, only=["thumb.grip"])
