"""Exports, rescoring, corrections, curves and erasure."""

import csv
import datetime as dt
import json
import subprocess
from contextlib import closing

import msgspec
import pytest
from fhir.resources.R4B.bundle import Bundle

from clinic import filed
from clinic.archive import Archive
from clinic.corrections import correct, corrections
from clinic.course import Curve, Point, series_of
from clinic.subjects import Details, Subjects
from tests.support.broker import wait_until
from tests.support.cli import cli, cli_json, command_line, refusal
from tests.support.delivery import RunningRecorder, enlarge, fill_store
from tests.support.node import RunningNode, emulator
from tests.support.sizes import sized

EVERY = filed.Selection(simulated=True, practice=True)
FORMULA = '=HYPERLINK("../x")'


def scores(report):
    return report.score, report.factors, report.features, report.against_controls, report.counts


def test_assess_export_train_rescore_with_no_file_edited(tmp_path, broker, clock_cohort):
    with clock_cohort.open() as file:
        people = {row["subject"]: row for row in csv.DictReader(file)}
    with (
        RunningRecorder(tmp_path, broker.url) as recorder,
        RunningNode(
            tmp_path, broker, [{"type": "replay", "cohort": str(clock_cohort)}], "files"
        ) as node,
        closing(Archive(recorder.path)) as archive,
    ):
        subjects, today = Subjects(archive), dt.date.today()
        for code, row in people.items():
            patient = {"affected_side": "right", "stroke_date": today - dt.timedelta(21)}
            key = subjects.add(code, Details(row["group"], **patient if row["day"] else {}))
            subjects.set_score(key, today - dt.timedelta(2), "fma", float(row["clinical_fma"]))
            node.assess(subject=code)
        node.assess(subject="P001", practice=True)
        recorder.await_all_of(node.state_dir)
        where = "--archive", recorder.path
        assert "count only when asked" in refusal(
            "export", "cohort", *where, "--out", tmp_path / "c"
        )
        cli("export", "cohort", *where, "--out", tmp_path / "c", "--simulated")
        summary = cli_json("train", tmp_path / "c/cohort.csv", "--out", tmp_path)
        assert summary["clinical"]["fma"]["estimate_r"] > 0.8
        model = "--model", tmp_path / "model.tflite"
        assert cli_json("rescore", *where, *model) == {"scored": 33}
        assert cli_json("rescore", *where, *model) == {"done_before": 33}
        again = cli_json("analyse", tmp_path / "c/cohort.csv", *model)["assessments"]
        kept = list(filed.selected(archive, filed.Selection(simulated=True)))
    assert [one.report.score.p_normal for one in kept] == [a["score"]["p_normal"] for a in again]
    assert all(one.reports[0].withheld.startswith("no_model") for one in kept)


def test_the_nodes_own_model_reaches_the_archive_and_rescores_alike(tmp_path, broker, clock_model):
    with (
        emulator(tmp_path / "port", "--person", "moderate") as robot,
        RunningRecorder(tmp_path, broker.url) as recorder,
        RunningNode(tmp_path, broker, robot.sources, model=str(clock_model)) as node,
    ):
        node.assess(attempts=1, side="left", prior=0.3)
        recorder.await_all_of(node.state_dir)
    with closing(Archive(recorder.path)) as archive:
        assert archive.one("SELECT model FROM models") == clock_model.read_bytes()
        assert cli_json("rescore", "--archive", recorder.path, "--model", clock_model) == {
            "scored": 1
        }
        again = filed.by_key(archive, 1)
    assert again.report is not again.result and scores(again.report) == scores(again.result)


def test_another_side_is_measured_again_and_on_record(archive):
    before = filed.by_key(archive, 1)
    correct(archive, before, before.result.subject, "left", "kim", "wrong arm")
    mirrored = filed.by_key(archive, 1)
    assert (
        mirrored.report.features["shoulder_end_rad"] != before.report.features["shoulder_end_rad"]
    )
    assert {recording.side for recording in filed.recordings(archive, mirrored)} == {"left"}
    own = filed.selected(archive, filed.Selection(before.result.subject, simulated=True))
    assert {series.side for series in series_of(own)} == {"left", "right"}
    correct(archive, mirrored, "SIM-03", "right", "kim", "it was right")
    assert scores(filed.by_key(archive, 1).report) == scores(before.report)
    assert [c.field for c in corrections(archive, 1)] == ["side", "subject", "side"]


def test_models_are_never_joined(archive):
    one, two = list(filed.selected(archive, filed.Selection("SIM-01", simulated=True)))[:2]
    other = msgspec.structs.replace(two.report, model="other")
    series = series_of([one, two._replace(reports=[other])])
    assert [(key.model, len(visits)) for key, visits in series.items()] == [
        ("other", 1),
        (one.report.model, 1),
    ]


@pytest.mark.parametrize(
    ("last", "limit", "change"),
    [(37, 7, "none"), (38, 7, "rise"), (9, 7, "fall"), (66, None, "unknown")],
)
def test_change_is_real_only_beyond_the_smallest_real_difference(last, limit, change):
    points = [Point(dt.date.min, 30), Point(dt.date.max, last)]
    assert Curve("estimate.fma", points, None, limit).change() == change


def test_exports_hold_the_numbers_and_keep_text_as_text(archive, tmp_path):
    Subjects(archive).add(FORMULA, Details("control"))
    correct(archive, filed.by_key(archive, 1), FORMULA, "right", "", "test")
    first, where = filed.by_key(archive, 1), ("--archive", archive.path, "--simulated", "--out")
    cli("export", "csv", *where, tmp_path / "all.csv")
    with (tmp_path / "all.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert (rows[0]["subject"], float(rows[0]["value"])) == (
        "'" + FORMULA,
        first.report.score.p_normal,
    )
    assert {row["kind"] for row in rows} >= {"score", "estimate", "factor", "feature", "clinical"}
    assert "exists already" in refusal("export", "csv", *where, tmp_path / "all.csv")

    cli("export", "cohort", *where, tmp_path / "cohort")
    assert (
        cli_json("analyse", tmp_path / "cohort/cohort.csv")["assessments"][0]["subject"] == FORMULA
    )

    withheld = msgspec.structs.replace(first.report, score=None, withheld="unable: why", model="m")
    with archive.transaction() as db:
        db.execute(
            "INSERT INTO rescorings VALUES (9, 2, 'right', 'm', '', ?)",
            [msgspec.json.encode(withheld)],
        )
    cli("export", "fhir", *where, tmp_path / "fhir")
    bundles = {
        path.stem: Bundle.model_validate_json(path.read_bytes()) for path in tmp_path.glob("fhir/*")
    }
    assert len(bundles) == 16
    _, posterior, *_, report = (entry.resource for entry in bundles["result1"].entry)
    assert float(posterior.valueQuantity.value) == pytest.approx(first.report.score.p_normal)
    assert posterior.meta.security[0].code == "HTEST"
    assert {r.reference for r in report.result} < {
        entry.fullUrl for entry in bundles["result1"].entry
    }
    assert bundles["result2"].entry[1].resource.dataAbsentReason.text == "unable: why"


def test_an_export_streams_in_flat_memory(archive, tmp_path):
    def peak_mb(name):
        command = command_line(
            "export", "csv", "--archive", archive.path, "--simulated", "--out", tmp_path / name
        )
        measured = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        measured += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        return (
            int(subprocess.check_output([command[0], "-c", measured, *command]).split()[-1]) / 1000
        )

    small_mb = peak_mb("few.csv")
    enlarge(archive, sized(1500, 50_000))
    print("MB:", small_mb, large_mb := peak_mb("many.csv"))
    assert large_mb < small_mb + 8


def test_an_erased_subject_is_in_no_file_and_does_not_come_back(tmp_path, broker, replay):
    code, state = "Zoë-7731", tmp_path / "state"
    for _ in range(40):  # among others, so that rows move between pages
        fill_store(state, 1, subject="stays")
        fill_store(state, 1, trials=1, subject=code)
    spellings = code.encode(), json.dumps(code).encode()

    def mentions():
        files = [*tmp_path.glob("archive.sqlite*"), *state.iterdir(), *tmp_path.glob("*.log")]
        read = subprocess.check_output(
            ["cat", *files]
        )  # closing them here would drop SQLite's locks
        return sum(map(read.count, spellings))

    with (
        RunningRecorder(tmp_path, broker.url) as recorder,
        RunningNode(tmp_path, broker, replay, "files") as node,
        closing(Archive(recorder.path)) as archive,
    ):
        node.assess(subject="misfiled", protocol="free")
        recorder.await_all_of(node.state_dir)
        correct(archive, filed.by_key(archive, 81), code, "right", "", "it was them")
        correct(archive, filed.by_key(archive, 2), "stays", "right", "", f"not {code}")
        Subjects(archive).describe(1, Details(notes=f"sister of {code}"))
        broker.publish("rehabnode/v1/n9/result", {"subject": code})
        wait_until(lambda: recorder.count("set_aside"))
        node.kill()
        fill_store(state, 2, trials=1, subject=code)  # the archive has not heard of these

        command = "erase", code, "--archive", recorder.path
        assert "no subject" in refusal("erase", "Zoe", "--archive", recorder.path, "--yes")
        cli(*command, input="n\n", status=1)
        assert cli_json(*command, "--yes") == {"results": 40, "waiting_nodes": ["n1"]}
        assert mentions()
        node.start()
        wait_until(lambda: not cli_json(*command)["waiting_nodes"])
        assert not mentions()
        start = {"assessment": "a", "subject": code, "side": "left", "protocol": "free"}
        assert "erased" in node.command("start", **start)["error"]
        node.assess(protocol="free")
        wait_until(lambda: archive.one("SELECT 1 FROM results WHERE subject = 's1'"))
        node.heard.so_far("status")
        node.heard.next("status", lambda status: status.get("unarchived") == 0)
        assert len(node.stored("SELECT 1 FROM results")) == 41
        assert sorted(set(archive.column("SELECT subject FROM results"))) == ["s1", "stays"]
        assert not mentions()
