"""Starting up, against importing NumPy; and reading trials, against the quicker of two readers."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"

import polars
from pyarrow import csv

from calibration.simulation.cohorts import simulate_cohort
from edge.files.trials import read_trial
from edge.protocols import load_protocol
from tests.benchmarks.timing import compile_packages, side_by_side

_READERS = (
    read_trial,
    lambda path: polars.read_csv(path).to_numpy(),
    lambda path: [c.to_numpy() for c in csv.read_csv(path, csv.ReadOptions(use_threads=False))],
)


def _with_every_digit(path):
    table = polars.read_csv(path) * (1 + 1e-9)
    table.write_csv(longer := path.with_suffix(".long"))
    return longer


def run():
    compile_packages()
    with tempfile.TemporaryDirectory() as name:
        files = {}
        for protocol in ("clock", "adl"):
            simulate_cohort(folder := Path(name, protocol), load_protocol(protocol), 2, 2, seed=7)
            files[protocol] = sorted(folder.glob("*/*.csv"))
        commands = (
            [Path(sys.executable).with_name("rehabnode"), "analyse", files["clock"][-1]],
            [sys.executable, "-c", "import numpy"],
        )
        starts = (partial(subprocess.run, one, check=True, capture_output=True) for one in commands)
        yield "", side_by_side(*starts, rounds=21)
        for protocol, paths in [*files.items()]:  # with every digit, as pandas and R write them
            files[f"{protocol}.long_numbers"] = [*map(_with_every_digit, paths)]
        for protocol, paths in files.items():
            ours_s, *others_s = side_by_side(*(lambda r=r, p=paths: [*map(r, p)] for r in _READERS))
            yield f"reading.{protocol}", (ours_s / len(paths), min(others_s) / len(paths))
