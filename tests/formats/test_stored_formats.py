"""Emulated trials and a model of simulated people, as each format's version wrote them."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest

import rehabnode
from clinic import filed
from clinic.archive import Archive
from clinic.corrections import corrections
from clinic.subjects import Subjects
from edge.files.recording import decode_recording
from edge.node.export import export_recordings
from edge.sources.calibrations import load_calibration
from edge.store import Store
from edge.update.state import Folder

HERE = Path(__file__).parent


@pytest.fixture
def state(tmp_path):
    (tmp_path / "node.sqlite").write_bytes(
        gzip.decompress((HERE / "store-1.sqlite.gz").read_bytes())
    )
    assert export_recordings(tmp_path, tmp_path / "out") == 7
    return tmp_path


def test_stored_reaches_and_their_model_give_the_stored_result(state):
    store = Store(state)
    result = json.loads(store.result_of("reaches"))
    store.close()
    again = rehabnode.analyse(sorted(state.glob("out/reaches/*")), model=HERE / "model-1.tflite")
    assert again.score.p_normal == pytest.approx(result["score"]["p_normal"], abs=1e-4)
    assert again.factors == pytest.approx(result["factors"], abs=1e-3)
    measured = {name: value for name, value in result["features"].items() if value is not None}
    assert {name: again.features[name] for name in measured} == pytest.approx(measured)


def test_a_stored_effort_gives_its_stored_features(state):
    expected = json.loads((HERE / "effort-1.json").read_text())
    (trial,) = rehabnode.analyse(state / "out/effort/001.rnrec").trials
    assert {name: trial.features[name] for name in expected} == pytest.approx(expected, rel=1e-3)


def test_an_archive_opens_whole(tmp_path):
    (tmp_path / "a").write_bytes(gzip.decompress((HERE / "archive-1.sqlite.gz").read_bytes()))
    with closing(Archive(tmp_path / "a")) as archive:
        one, subject = filed.by_key(archive, 1), Subjects(archive).by_code("P1")
        assert (one.result.subject, one.result.side, len(corrections(archive, 1))) == (
            "P1",
            "left",
            2,
        )
        assert len(list(filed.recordings(archive, one))) == len(one.report.trials) == 6
        assert archive.model(one.report.model).id == one.result.model
        assert archive.is_erased("gone")
    assert (subject.details.stroke_date.year, subject.scores[0].value) == (2026, 41)


def test_a_recording_keeps_its_tare_and_its_calibrations_name():
    stored = decode_recording((HERE / "recording-2.rnrec").read_bytes())
    assert stored.take.streams[0].calibration == "v3-0123456789ab"
    assert stored.trial().signals["thumb"].values.tolist() == [
        [1, 2, 3, 4, 5, 6],
        [3, 4, 5, 6, 7, 8],
    ]


def test_a_calibration_and_the_updaters_state_open(tmp_path):
    thumb, hand = load_calibration(HERE / "calibration-1.yaml").sensors.values()
    assert (thumb.per, thumb.mount.rotation_deg, hand.offset_rad) == (
        "volt",
        (45, 0, 0),
        (0.7, 1.5),
    )
    (tmp_path / "state.json").write_bytes((HERE / "update-state-1.json").read_bytes())
    assert Folder(tmp_path).read().running == {"software": 5, "model": 3}
