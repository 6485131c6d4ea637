import numpy as np
import pytest

import rehabnode
from tests.support.cli import cli, cli_json, refusal
from tests.support.reaches import gaussian_reach, write_csv

T, P = gaussian_reach([1, 1.6], [0.12, 0.12], [0.3, 0.2])


@pytest.fixture
def good(tmp_path):
    return write_csv(tmp_path / "good.csv", T, P)


def test_features_come_as_json_and_as_a_table(good):
    report = cli_json("analyse", good)
    (trial,) = report["trials"]
    assert (trial["valid"], trial["problems"], trial["features"]["npk"]) == (True, [], 2)
    assert trial["features"]["reaction_time_s"] is None
    assert trial["missing"]["reaction_time_s"] == "there is no cue time"
    assert (report["score"], report["factors"]) == (None, None)
    assert report["withheld"].startswith("no_model")
    assert "good.csv  completed" in cli("analyse", good).stdout


def test_one_bad_file_does_not_stop_the_others(good, tmp_path):
    (tmp_path / "empty.csv").touch()
    bad = [
        tmp_path / "empty.csv",
        tmp_path / "absent.csv",
        write_csv(tmp_path / "one.csv", T[:1], P[:1]),
        write_csv(tmp_path / "backwards.csv", T[::-1], P),
        write_csv(tmp_path / "mm.csv", T, P * 1000),
        tmp_path,
    ]
    trials = cli_json("analyse", *bad, good, status=1)["trials"]
    assert [trial["valid"] for trial in trials] == [False] * len(bad) + [True]
    assert all(trial["problems"] and not trial["features"] for trial in trials[:-1])
    assert "millimetres" in refusal("analyse", good, tmp_path / "mm.csv")


def test_a_still_hand_is_reported_as_inability(tmp_path):
    report = cli_json("analyse", write_csv(tmp_path / "still.csv", T, P * 0))
    assert (report["trials"][0]["valid"], report["trials"][0]["outcome"]) == (False, "unable")
    assert report["withheld"] == "unable: unable to perform 1 of 1 trials"


def test_a_file_named_twice_counts_once(good):
    assert rehabnode.analyse([good, good.parent / "." / good.name]).counts.attempted == 1


def test_bad_options_get_one_line(good, tmp_path):
    (tmp_path / "m.tflite").write_bytes(b"nonsense")
    assert "m.tflite: not a rehabnode model" in refusal(
        "analyse", good, "--model", tmp_path / "m.tflite"
    )
    assert "neither a file nor one of" in refusal("analyse", good, "--protocol", "clok")
    assert "`prior`" in refusal("analyse", good, "--prior", "1")


def test_a_cohort_gives_each_assessment_its_score(clock_cohort, clock_model):
    options = "--model", clock_model, "--protocol", "clock", "--rig", "robot"
    report = cli_json("analyse", clock_cohort, *options)
    assert len(report["trials"]) == 32 * 16
    scores = {a["subject"]: a["score"]["p_normal"] for a in report["assessments"]}
    assert scores["C001"] > 0.5 > scores["P016"]
    assert "SYNTHETIC" in cli("analyse", clock_cohort, *options).stdout


def test_the_real_robots_logs_open_directly(data):
    trials = cli_json("analyse", *data.glob("inmotion/*.dat"))["trials"]
    assert [trial["valid"] for trial in trials] == [True] * 64
    assert all("200 Hz" in trial["notes"][0] for trial in trials)
    speeds = [trial["features"]["peak_speed_m_s"] for trial in trials]
    assert np.median(speeds) == pytest.approx(0.26, abs=0.015)


def test_a_capture_systems_export_opens_with_a_map(data, tmp_path):
    (tmp_path / "map.yaml").write_text("columns: {x_mm: 1, y_mm: 2, z_mm: 3}\nrate_hz: 200\n")
    exported = data / "drinking/as-exported/S11_12_1.csv"
    (trial,) = cli_json("analyse", exported, "--map", tmp_path / "map.yaml")["trials"]
    assert trial["valid"]
    assert 0.1 < trial["features"]["extent_m"] < 0.8
