"""Real people and a real robot, through a running node and a real broker."""

import csv

import numpy as np

import rehabnode
from tests.support.cli import cli, cli_json
from tests.support.node import RunningNode, emulator

HELD_OUT = ("H03", "H11", "H18", "S2", "S9", "S16")


def test_held_out_subjects_get_the_scores_of_analyse(data, tmp_path, broker):
    whole = data / "drinking/cohort.csv"
    rows = list(csv.DictReader(whole.read_text().splitlines()))
    with (tmp_path / "rest.csv").open("w") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        for row in rows:
            row["path"] = whole.parent / row["path"]
        writer.writerows(row for row in rows if row["subject"] not in HELD_OUT)
    cli("train", tmp_path / "rest.csv", "--out", tmp_path)

    sources, scored = [{"type": "replay", "cohort": str(whole)}], 0
    with RunningNode(tmp_path, broker, sources, rig="files", model="model.tflite") as node:
        for subject in HELD_OUT:
            result = node.assess(subject=subject, protocol="free")
            files = [row["path"] for row in rows if row["subject"] == subject]
            expected = cli_json("analyse", *files, "--model", tmp_path / "model.tflite")
            for part in ("score", "withheld", "features", "factors"):
                assert result[part] == expected[part]
            assert (result["origin"], result["synthetic"]) == ("replay", False)
            scored += result["score"] is not None
    assert scored >= 5


def test_the_robots_stream_is_cut_into_the_reaches_of_its_logs(data, tmp_path, broker):
    logs = [data / f"inmotion/OSA_009172018_{number}.dat" for number in range(1, 65)]
    with (
        emulator(tmp_path / "port", *logs, speed=30) as robot,
        RunningNode(tmp_path, broker, robot.sources) as node,
    ):
        trials = node.assess(protocol="free", attempts=65)["trials"]
    assert [trial["valid"] for trial in trials] == [True] * 65
    # The first log is no reach: the handle is brought to the centre, in two movements.
    errors = {
        name: np.abs(
            [
                streamed["features"][name] / logged.features[name] - 1
                for streamed, logged in zip(
                    trials[2:], rehabnode.analyse(logs[1:]).trials, strict=True
                )
            ]
        )
        for name in ("peak_speed_m_s", "duration_s")
    }
    assert errors["peak_speed_m_s"].max() < 0.02
    assert (errors["duration_s"] < 0.05).sum() >= 60
