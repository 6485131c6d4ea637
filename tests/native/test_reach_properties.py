"""What the reach kernels must give back, leave unchanged and refuse."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import rehabnode
from rehabnode import reach_features
from tests.support.reaches import gaussian_reach, present, wandering_reach

pytestmark = pytest.mark.usefixtures("each_kernel_set")


@pytest.mark.parametrize("rate_hz", [60, 100, 128, 200, 500, 1000])
@pytest.mark.parametrize("count", [1, 2, 5])
def test_gaussian_submovements_come_back(rate_hz, count):
    sigma_s, height_m_s = 0.1, 0.2
    centres_s = 1 + 5 * sigma_s * np.arange(count)
    reach = gaussian_reach(centres_s, [sigma_s] * count, [height_m_s] * count, rate_hz, 0.6, 1.0)
    features = reach_features(*reach).features
    half_width = np.sqrt(-2 * np.log(0.05))
    duration_s = np.ptp(centres_s) + 2 * half_width * sigma_s
    distance_m = height_m_s * sigma_s * np.sqrt(2 * np.pi) * (count - 0.0144)  # less both tails
    assert features["npk"] == features["cont_l"] == count
    assert features["sigma_s"] == pytest.approx(sigma_s, rel=0.02)
    assert features["duration_s"] == pytest.approx(duration_s, rel=0.005)
    assert features["peak_speed_m_s"] == pytest.approx(height_m_s, rel=0.005)
    assert features["mv_m_s"] == pytest.approx(distance_m / duration_s, rel=0.01)
    assert features["ratio_amp_l"] == pytest.approx(1)
    assert features["cont_n"] == features["ratio_amp_n"] == 0


@pytest.mark.parametrize("seed", range(20))
def test_rotating_and_shifting_changes_nothing(seed):
    rng, dims = np.random.default_rng(seed), 2 + seed % 2
    time_s, path_m = wandering_reach(rng, rng.integers(1, 9), dims)
    turn = Rotation.from_rotvec(rng.normal(0, 2, 3) * [dims == 3, dims == 3, 1]).as_matrix()
    turn, shift_m, target_m = turn[:dims, :dims], rng.normal(0, 1, dims), path_m[-1] + 0.005
    for aim_m, moved_aim_m in ((None, None), (target_m, target_m @ turn + shift_m)):
        before = present(reach_features(time_s, path_m, target_m=aim_m))
        after = present(reach_features(time_s + 5e4, path_m @ turn + shift_m, target_m=moved_aim_m))
        assert after == pytest.approx(before, rel=1e-6, abs=1e-9)


def test_a_left_arm_is_the_mirror_image_of_a_right_one():
    time_s, path_m = wandering_reach(np.random.default_rng(1), 4)
    right = reach_features(time_s, path_m, target_m=(0.14, 0), protocol="clock")
    left = reach_features(
        time_s, path_m * [-1, 1], target_m=(-0.14, 0), side="left", protocol="clock"
    )
    assert right.features["shoulder_excursion_rad"] > 0.05
    assert present(left) == pytest.approx(present(right))


def test_duration_does_not_depend_on_a_twitch_at_rest():
    time_s, path_m = gaussian_reach([2], [0.12], [0.4], rest_s=2)
    twitch_m = 0.003 * np.exp(-0.5 * ((time_s[:, None] - [0.5, 3.8]) / 0.05) ** 2).sum(axis=1)
    twitching = reach_features(time_s, path_m + twitch_m[:, None])
    assert twitching.features["duration_s"] == pytest.approx(
        reach_features(time_s, path_m).features["duration_s"]
    )


def test_a_recording_that_starts_in_motion_is_valid_with_a_note():
    time_s, path_m = gaussian_reach([1], [0.12], [0.4])
    measured = reach_features(time_s[170:], path_m[170:], cue_s=0)
    assert measured.valid
    assert measured.notes == ["the recording starts in motion"]
    assert measured.features["peak_speed_m_s"] == pytest.approx(0.4, rel=0.005)
    assert measured.features["reaction_time_s"] is None


def test_a_short_reach_counts_as_incomplete():
    measured = reach_features(*gaussian_reach([1], [0.1], [0.2]), target_m=(0.14, 0))
    assert (measured.valid, measured.outcome) == (True, "incomplete")
    assert measured.features["end_point_error_m"] == pytest.approx(0.09, abs=0.001)


def _changed(array, rows, value):
    array = array.copy()
    array[rows] = value
    return array


T, P = gaussian_reach([1], [0.15], [0.4])
BAD = {
    "empty": (T[:0], P[:0], "too_short"),
    "one row": (T[:1], P[:1], "too_short"),
    "backwards": (T[::-1], P, "bad_time"),
    "time is NaN": (_changed(T, 50, np.nan), P, "bad_time"),
    "milliseconds": (T * 1000, P, "too_long"),
    "hole": (T, _changed(P, 200, np.nan), "hole"),
    "infinite": (T, _changed(P, 200, np.inf), "hole"),
    "lost for good": (T, _changed(P, slice(200, None), np.nan), "hole"),
    "all holes": (T, P * np.nan, "hole"),
    "gap": (np.delete(T, range(190, 215)), np.delete(P, range(190, 215), 0), "gap"),
    "jump": (T, _changed(P, slice(200, None), P[200:] + 0.05), "jump"),
    "spike": (T, _changed(P, 200, P[200] + 0.02), "jump"),
    "millimetres": (T, P * 1000, "too_far"),
    "huge": (T, P * 1e300, "too_far"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_recording_is_a_fault_with_its_cause(case):
    time_s, path_m, code = BAD[case]
    measured = reach_features(time_s, path_m)
    assert (measured.valid, measured.outcome, measured.features) == (False, "fault", {})
    assert measured.problems[0].startswith(f"{code}: ")


def test_a_still_hand_is_inability_and_no_fault():
    measured = reach_features(T, P * 0.03)
    assert (measured.valid, measured.outcome) == (False, "unable")


def test_a_hole_at_rest_does_no_harm():
    holed = reach_features(T, _changed(P, slice(5, 15), np.nan))
    assert present(holed) == pytest.approx(present(reach_features(T, P)), rel=1e-5, abs=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_any_input_gives_finite_features_or_a_reason(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        n = rng.choice([2, 3, 5, 20, 41, 300, 2000])
        time_s = np.cumsum(rng.uniform(0.2, 1, n)) * rng.choice([0.001, 0.005, 0.04, 0.2])
        path_m = np.cumsum(
            rng.normal(0, rng.choice([1e-4, 1e-3, 0.01]), (n, rng.integers(2, 4))), 0
        )
        path_m[rng.random(n) < rng.choice([0, 0, 0.01])] = rng.choice([np.nan, np.inf, 0])
        measured = reach_features(time_s, path_m, protocol="clock")
        assert measured.valid != bool(measured.problems)
        for name, value in measured.features.items():
            assert name in measured.missing if value is None else np.isfinite(value)


@pytest.mark.parametrize("speed", [[], [1.0], [1.0] * 9, [0, 1, np.nan, 1, 0], [0, 1, -2, 1, 0]])
def test_smoothness_refuses_what_is_no_speed_profile(speed):
    with pytest.raises(rehabnode.InputError):
        rehabnode.sparc(speed, 100)
    with pytest.raises(rehabnode.InputError):
        rehabnode.ldlj(speed)


def test_arrays_of_the_wrong_shape_are_refused():
    with pytest.raises(rehabnode.InputError, match="shapes"):
        reach_features(T, P.T)
