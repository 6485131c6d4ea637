import msgspec
import numpy as np
import pytest

import rehabnode
from calibration.simulation.generative import Distribution, read_reaches
from calibration.simulation.validation import path_distance, validate
from edge.features.from_files import FileOptions
from edge.protocols import load_protocol
from tests.support.cli import cli, cli_json, refusal
from tests.support.reaches import assert_parameters_come_back

CLOCK = load_protocol("clock")


def logs(data, first, last):
    return [data / f"inmotion/OSA_009172018_{number}.dat" for number in range(first, last + 1)]


def test_reaches_drawn_from_a_real_robots_logs_give_back_their_parameters(data):
    reaches, _ = read_reaches(logs(data, 2, 64), FileOptions())
    assert_parameters_come_back(Distribution(reaches).draw(500, np.random.default_rng(0)))


def test_generated_reaches_are_as_like_unseen_real_ones_as_those_are_alike(data, tmp_path):
    against = [word for path in logs(data, 33, 64) for word in ("--against", path)]
    summary = cli_json("validate", *logs(data, 2, 32), *against, "--out", tmp_path)
    assert len(summary["directions"]) == 4
    for direction in summary["directions"].values():
        assert direction["e_rs"] <= 1.25 * direction["e_real"]
        assert direction["elbow"]["distance_percent"] < 25
    assert len(summary["evaluation"]) == 14
    assert [len(points) for points in summary["sensitivity"].values()] == [10] * 10
    assert (tmp_path / "validation.html").read_text().count("data:image/svg") == 2


def test_the_distance_between_paths_is_a_part_of_the_way():
    along = np.linspace(0, 0.2, 100)
    straight, slanted = np.column_stack([along, 0 * along]), np.column_stack([along, along / 10])
    assert path_distance(straight[None], slanted[None] + 5) == pytest.approx(5)
    assert path_distance(np.array([straight, straight, slanted])) == pytest.approx(10 / 3, rel=0.01)


def test_a_hand_out_of_the_arms_reach_spoils_only_the_joints(clock_cohort):
    reaches, _ = read_reaches([clock_cohort], FileOptions(), group="control")
    far = msgspec.structs.replace(CLOCK.arm, shoulder_m=(0, -0.55))
    directions = validate(
        reaches, reaches, CLOCK, far, {}, np.random.default_rng(0)
    ).summary.directions
    assert (directions["n"].elbow, directions["n"].e_rs > 0) == (None, True)
    assert "outside the reach" in directions["n"].no_joints
    assert directions["e"].elbow.real_excursion_rad > 0


def test_a_fitted_cohort_is_like_the_group_that_it_was_fitted_to(clock_cohort, tmp_path):
    sizes = "--controls", 1, "--patients", 1, "--attempts", 6
    cli("simulate", "--fit", clock_cohort, "--visit", 1, *sizes, "--out", tmp_path)
    real = rehabnode.analyse(clock_cohort).assessments
    for made, group in zip(
        rehabnode.analyse(tmp_path / "cohort.csv").assessments, (real[:16], real[16:]), strict=True
    ):
        assert made.counts.completed == 96
        assert made.features["npk"] == pytest.approx(
            np.mean([a.features["npk"] for a in group]), rel=0.15
        )


def test_too_few_or_unsuitable_reaches_are_named(clock_cohort, data, tmp_path):
    assert "too few reaches" in refusal(
        "simulate", "--fit", clock_cohort, "--visit", 9, "--out", tmp_path
    )
    assert "no planar reach" in refusal("validate", data / "drinking/cohort.csv", "--out", tmp_path)
