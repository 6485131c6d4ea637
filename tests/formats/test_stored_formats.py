"""A store of emulated trials, and a model of simulated people, as format version 1 wrote them."""

import gzip
import json
from pathlib import Path

import pytest

import rehabnode
from edge.node.export import export_recordings
from edge.store import Store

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
