"""A simulated cohort, from its files to a model and on to scores from a running node."""

import re

import numpy as np
import pytest

import rehabnode
from tests.support.cli import cli, cli_json
from tests.support.node import RunningNode, emulator
from tests.support.sizes import sized


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, size = tmp_path_factory.mktemp("adl"), sized(16, 57)
    cli("simulate", "--protocol", "adl", "--controls", size, "--patients", size, "--out", folder)
    summary = cli_json("train", folder / "cohort.csv", "--out", folder)
    assert summary["exported"] and summary["synthetic"]
    return folder, summary


def test_an_assessment_has_the_whole_catalogue(site):
    report = rehabnode.analyse(sorted((site[0] / "P010").iterdir()))
    assert [len(trial.features) for trial in report.trials] == [3408] * 18
    assert len(report.features) == 61_344
    assert None not in report.features.values()


def test_a_table_of_the_features_trains_the_same_model(site, tmp_path):
    cli("features", site[0] / "cohort.csv", "--out", tmp_path / "table.csv")
    assert cli_json("train", tmp_path / "table.csv", "--out", tmp_path)["model"] == site[1]["model"]


def test_eight_emulated_sensors_on_two_bridges_give_a_score(site, tmp_path, broker):
    cli("train", site[0] / "cohort.csv", "--out", site[0] / "rig", "--rig", "platform")
    model = site[0] / "rig/model.tflite"
    options = "--rig", "platform", "--link", tmp_path / "b", "--person", "moderate"
    with (
        emulator(tmp_path / "a", *options, speed=10) as platform,
        RunningNode(tmp_path, broker, platform.sources, "platform", model=str(model)) as node,
    ):
        assert (
            "needs sensors: hand"
            in node.command("start", assessment="x", subject="s", side="left", protocol="clock")[
                "error"
            ]
        )
        result = node.assess(protocol="adl", side="left", assistance_off=False)
        computed = node.heard.next("trial")["trial"]["features"]
        cli("recordings", node.state_dir, "--out", tmp_path / "out")
        false_start = node.begin(protocol="adl", side="left", assistance_off=False)
        node.heard.next("trial", lambda news: news["assessment"] == false_start)
        node.command("stop", assessment=false_start)
        node.result(false_start)
        cli("recordings", node.state_dir, "--out", tmp_path / "both")
    done = cli("features", tmp_path / "both/cohort.csv", "--out", tmp_path / "table.csv")
    assert re.fullmatch(
        r"left out s1, visit 2, left: .* ended after \d of 18 efforts\n", done.stderr
    )
    assert (result["counts"]["completed"], result["withheld"]) == (18, None)
    assert result["score"]["p_normal"] < 0.5
    assert set(computed) == rehabnode.Model.load(model).trial_features
    assert len(result["features"]) < 50
    assert (
        cli_json("analyse", tmp_path / "out/cohort.csv", "--model", model)["score"]
        == result["score"]
    )
    whole = rehabnode.analyse(tmp_path / "out/cohort.csv").features
    assert len(whole) == 61_344
    assert result["features"].items() <= whole.items()


def test_the_shortened_protocol_gives_the_same_score(site, tmp_path, broker):
    folder, summary = site
    settings = {
        "model": str(folder / "model.tflite"),
        "protocols": [str(folder / "adl-short.yaml")],
    }
    sources = [{"type": "replay", "cohort": str(folder / "cohort.csv")}]
    with RunningNode(tmp_path, broker, sources, "files", **settings) as node:
        whole, short = (node.assess(subject="P009", protocol=name) for name in ("adl", "adl-short"))
    assert short["score"] == whole["score"] is not None
    assert short["counts"]["attempted"] == sum(summary["needs"]["tasks"].values()) < 18
    assert len(summary["needs"]["sensors"]) < 8


def test_a_rig_with_just_the_needed_sensors_repeats_a_spoiled_effort_and_scores(
    site, tmp_path, broker
):
    folder, summary = site
    cli("train", folder / "cohort.csv", "--out", folder / "rig", "--rig", "platform")
    settings = {
        "model": str(folder / "rig/model.tflite"),
        "protocols": [str(folder / "adl-short.yaml")],
    }
    options = tmp_path / "port", "--rig", "platform", "--person", "moderate"
    with emulator(*options, speed=5) as first:
        (source,) = first.sources
        source["sensors"] = {name: source["sensors"][name] for name in summary["needs"]["sensors"]}
        with RunningNode(tmp_path, broker, [source], "platform", **settings) as node:
            assessment = node.begin(protocol="adl-short")
            node.heard.next("live", lambda live: live["phase"] == "go")
            first.terminate()
            assert node.heard.next("trial")["trial"]["problems"][0].startswith("source_lost")
            first.wait()
            with emulator(*options, speed=15):
                result = node.result(assessment)
    counts = result["counts"]
    assert (counts["spoiled"], counts["repeated"]) == (1, 1)
    assert counts["completed"] == sum(summary["needs"]["tasks"].values())
    assert result["score"]["p_normal"] < 0.5


@pytest.mark.parametrize(
    ("spoil", "withheld"),
    [
        (lambda rows: np.tile(rows[:100], (7, 1))[: len(rows)], "unable: no effort at"),
        (lambda rows: np.where(np.arange(len(rows))[:, None] == 300, np.nan, rows), None),
        (lambda rows: np.where(np.arange(48) == 0, np.nan, rows), "missing_feature: "),
    ],
    ids=["no effort", "one lost sample", "a dead onset channel"],
)
def test_a_needed_trial_that_fails_withholds_the_score(site, tmp_path, spoil, withheld):
    folder, summary = site
    task, attempt, _ = summary["selected"][0].split(".", 2)
    files = {path.name: path for path in (folder / "C001").iterdir()}
    header, *lines = files[name := f"{task}-{attempt}.csv"].read_text().splitlines()
    rows = np.loadtxt(lines, delimiter=",")
    rows[:, 2:] = spoil(rows[:, 2:])
    files[name] = tmp_path / name
    np.savetxt(files[name], rows, "%.6f", ",", header=header, comments="")
    report = rehabnode.analyse(files.values(), model=folder / "model.tflite")
    assert (report.score is None) == (withheld is not None)
    assert withheld is None or (report.withheld.startswith(withheld) and task in report.withheld)
