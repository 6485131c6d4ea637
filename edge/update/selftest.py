"""Scores bundled recordings of a simulated person, and compares that with the known answer."""

import math
from pathlib import Path
from zipfile import ZipFile

import msgspec

from edge.errors import InputError
from edge.features import measure
from edge.files.recording import decode_recording
from edge.scoring.model import Model
from edge.scoring.rules import report_on

_FILES = Path(__file__).with_name("selftest.zip")


def self_test() -> None:
    with ZipFile(_FILES) as files:
        expected = msgspec.json.decode(files.read("expected.json"), type=dict[str, float])
        model = Model(files.read("model.tflite"))
        names = sorted(name for name in files.namelist() if name.startswith("reach"))
        reaches = [decode_recording(files.read(name)) for name in names]
        effort = decode_recording(files.read("effort.rnrec"))
    trials = [measure(recording.trial(), recording.protocol) for recording in reaches]
    report = report_on(trials, reaches[0].rig, reaches[0].protocol, model)
    found = report.features | measure(effort.trial(), effort.protocol).features
    if report.score:
        found |= {"p_normal": report.score.p_normal}
        found |= {"log_likelihood_ratio": report.score.log_likelihood_ratio}
    for name, value in expected.items():
        if not math.isclose(found.get(name) or 0.0, value, rel_tol=1e-3, abs_tol=1e-9):
            raise InputError(
                f"the self-test failed: `{name}` is {found.get(name)}, not {value:.6g}"
            )
