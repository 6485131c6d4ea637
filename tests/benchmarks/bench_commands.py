"""Each command that needs no node, as a whole process, against `python -c "import numpy"`.

The usual size is a cohort of 20 controls and 20 patients, a site of 10 nodes and releases, and an
archive or store of 200 results. `.x10` is ten times that.
"""

import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from calibration.release.keys import Keys
from calibration.release.repository import Repository
from calibration.sensors import weights
from calibration.site.folder import Site
from clinic.archive import Archive
from tests.benchmarks.timing import compile_packages, side_by_side, timed
from tests.support.cli import cli
from tests.support.delivery import enlarge, fill_store, ward_archive


def _cohorts(folder, times):
    for protocol in ("clock", "adl"):
        own, size, chosen = folder / protocol, 20 * times, ("--protocol", protocol)
        cohort, table, model = own / "cohort.csv", own / "table.csv", own / "model.tflite"
        people = "--controls", size, "--patients", size, "--seed", 11
        yield f"simulate.{protocol}", "simulate", *chosen, *people, "--out", own
        yield f"features.{protocol}", "features", cohort, *chosen, "--out", table
        yield f"train.{protocol}", "train", cohort, *chosen, "--out", own
        yield f"train.{protocol}.table", "train", table, *chosen, "--out", own / "t"
        visit = sorted(own.glob("P007/*"))
        yield f"analyse.{protocol}.visit", "analyse", *visit, *chosen, "--model", model
        yield f"analyse.{protocol}.cohort", "analyse", cohort, *chosen, "--model", model
        yield f"analyse.{protocol}.table", "analyse", table, "--model", model
        if protocol == "clock":
            yield "validate", "validate", cohort, "--group", "stroke", "--out", own
        shutil.rmtree(own)


def _archives(folder, times):
    path, model = ward_archive(folder)
    with closing(Archive(path)) as archive:
        enlarge(archive, 200 * times, recordings=True)
    for form in ("csv", "fhir", "cohort"):
        where = "--archive", path, "--simulated", "--out", folder / form
        yield f"export.{form}", "export", form, *where
    yield "rescore", "rescore", "--archive", path, "--model", model
    yield "erase", "erase", "SIM-02", "--archive", path, "--yes"
    fill_store(folder / "state", 200 * times, trials=3)
    yield "recordings", "recordings", folder / "state", "--out", folder / "recordings"


def _sites(folder, times):
    site = "--site", folder / "site"
    yield "provision.init", "provision", "init", *site, "--host", "localhost"
    for number in range(10 * times):
        Site(folder / "site").add(f"n{number}", "node", 9)
    yield "provision.add", "provision", "add", "node", "new", *site
    yield "provision.renew", "provision", "renew", "new", *site
    yield "provision.revoke", "provision", "revoke", "new", *site
    yield "provision.list", "provision", "list", *site

    np.savetxt(matrix := folder / "matrix.csv", np.eye(6), delimiter=",")
    loads = np.tile([step.load for step in weights.plan(1, 0.02)], (times, 1))
    (table := folder / "loads.csv").write_text(weights.table_text(np.hstack([loads, 1e4 * loads])))
    into = "--sensor", "arm", "--into", (calibration := folder / "calibration.yaml")
    units = "--force-unit", "N", "--torque-unit", "N-m", "--per", "count"
    yield "calibrate.import", "calibrate", "import", matrix, *units, *into
    yield "calibrate.weights", "calibrate", "weights", "--table", table, *into
    yield "calibrate.mount", "calibrate", "mount", "--rotation-deg", 45, 0, 0, *into

    repo = "--repo", folder / "repo", "--keys", folder / "keys"
    yield "release.init", "release", "init", *repo
    repository = Repository(folder / "repo", Keys(folder / "keys"), 9)
    for _ in range(10 * times):
        repository.add(calibration, kind="calibration", file="calibration.yaml", name="v3")
    yield "release.add", "release", "add", "calibration", calibration, *repo
    yield "release.withdraw", "release", "withdraw", 2, *repo
    yield "release.renew", "release", "renew", *repo
    yield "release.rotate", "release", "rotate", "release", *repo
    yield "release.list", "release", "list", *repo[:2]


def run():
    compile_packages()
    bare = partial(subprocess.run, [sys.executable, "-c", "import numpy"], check=True)
    (floor_s,) = side_by_side(bare)
    yield "", (timed(cli, "--help"), floor_s)
    yield "update.self_test", (timed(cli, "update", "--self-test"), floor_s)
    yield "demo", (timed(cli, "demo"), floor_s)
    for commands in (_sites, _archives, _cohorts):
        for times, size in ((1, ""), (10, ".x10")):
            with tempfile.TemporaryDirectory() as name:
                for case, *arguments in commands(Path(name), times):
                    yield case + size, (timed(cli, *arguments), floor_s)
