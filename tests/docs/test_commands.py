"""The commands that the docs show are run, page by page, on a broker and emulated devices."""

import datetime as dt
import re
import shlex
import shutil
import subprocess
from contextlib import closing, contextmanager

import numpy as np
import pytest
import yaml

from calibration.simulation.cohorts import simulate_cohort
from calibration.site.authority import issue
from clinic.archive import Archive
from clinic.subjects import Details, Subjects
from edge.emulator.people import Person
from edge.protocols import load_protocol
from edge.scoring.model import Model
from rehabnode.demo.ward import add_visit
from tests.support.broker import wait_until
from tests.support.cli import cli, command_line
from tests.support.docs import ROOT, shown
from tests.support.listening import write_config
from tests.support.node import RunningNode, emulator
from tests.support.reaches import inmotion_log, wandering_reach

# What each command that goes on running says once it is ready.
READY = {
    "demo --console": "Open http",
    "console --broker": "://",
    "emulate": "...",
    "record": "recording",
    "run": "connected",
    "watch": "watching",
}
# These need a person, or a package index. Their subjects' tests run them.
ELSEWHERE = ("calibrate weights", "release build")


@contextmanager
def started(folder, words, ready):
    with (
        (log := folder / f"{words[0]}.log").open("w") as out,
        subprocess.Popen(command_line(*words), cwd=folder, stdout=out, stderr=out) as process,
    ):
        try:
            wait_until(lambda: ready in log.read_text() or process.poll() is not None, 150)
            yield
            assert process.poll() is None, log.read_text()
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text()


@pytest.fixture
def run(tmp_path, broker):
    """Changes only a line's names of nodes, and its addresses, which become loopback."""
    for bundle in (".", "desk", "ehr", "site/clients/archive"):
        (tmp_path / bundle).mkdir(parents=True, exist_ok=True)
        (tmp_path / bundle / "broker.yaml").write_text(f"url: {broker.url}")
    ours = {
        "mqtt://127.0.0.1:1883": broker.url,
        r"--node ward3-\w+": "--node n1",
        "/tmp/": f"{tmp_path}/",
        "0.0.0.0 --port 8443": "127.0.0.1 --port 0",
        r"^(demo --console|console --broker \S+ --archive \S+$)": r"\1 --port 0",
    }

    def run_lines(*lines, meanwhile=lambda: None):
        for line in (line for line in lines if not line.startswith(ELSEWHERE)):
            for pattern, own in ours.items():
                line = re.sub(pattern, own, line)
            given = shlex.split(line, comments=True)
            words = [
                w
                for word in given
                for w in (sorted(tmp_path.glob(word)) if "*" in word else [word])
            ]
            if ready := next((READY[start] for start in READY if line.startswith(start)), None):
                with started(tmp_path, words, ready):
                    meanwhile()
            else:  # a password, and its repeat; or a yes
                answer = "twelve letters\n" * 2 if "--add-user" in line else "y\n"
                cli(*words, cwd=tmp_path, input=answer, start_new_session=True)

    return run_lines


@pytest.fixture
def archive(tmp_path, clock_model):
    """Twenty simulated people, filed as if they were real."""
    with closing(Archive(tmp_path / "archive.sqlite", create=True)) as archive:
        model, now = Model.load(clock_model), dt.datetime.now(dt.UTC)
        for number, severity in enumerate([0] * 10 + np.linspace(0.3, 0.9, 10).tolist()):
            group = "stroke" if severity else "control"
            Subjects(archive).add(code := f"P{number:03}", Details(group, "right"))
            add_visit(archive, model, code, Person(severity, number), now)
        with archive.transaction() as db:
            db.execute("UPDATE results SET origin = 'device'")
        yield archive


def test_every_page_with_commands_has_a_test():
    pages = [
        page.stem.lower() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if shown(page)
    ]
    assert all(f"test_{page}" in globals() for page in pages)


def test_readme(run, tmp_path):
    run(*shown("README.md"))
    assert (tmp_path / "model/model.tflite").exists()


def test_researcher(run, archive, tmp_path):
    run(*shown("docs/researcher.md"))
    assert archive.one("SELECT count(*) FROM rescorings") == 20
    assert len((tmp_path / "features.csv").read_text().splitlines()) == 21


def test_integrator(run, archive, tmp_path):
    run(*shown("docs/integrator.md"))
    assert len([*tmp_path.glob("bundles/*.json")]) == 20


def test_archive(run, archive):
    run(*shown("docs/archive.md"))
    assert archive.is_erased("P017") and archive.one("SELECT count(*) FROM rescorings") == 19


def test_engineer(run, archive, tmp_path):
    own = issue("console", 1, issue("site", 1, None), ["console.clinic.example"])
    (tmp_path / "console.crt").write_bytes(own.certificate_pem())
    (tmp_path / "console.key").write_bytes(own.key_pem())
    lines = shown("docs/engineer.md")
    # First the others, since the bundles that `provision` writes name a host that is not here.
    run(*sorted(lines, key=lambda line: line.startswith("provision")))
    assert "cert_file" in (tmp_path / "site/clients/ehr/broker.yaml").read_text()


def test_node(run, tmp_path):
    (example, *_) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/node.md").read_text(), re.S)
    config = yaml.safe_load(example) | {"node": "n1"}
    config["broker"] = yaml.safe_load((tmp_path / "broker.yaml").read_text())
    config["sources"][0]["port"] = str(tmp_path / "port")
    (tmp_path / "node.yaml").write_text(yaml.safe_dump(config))
    node, *others = shown("docs/node.md")
    with emulator(tmp_path / "port"):
        run(node, meanwhile=lambda: run(*others[::-1]))
    assert "an assessment has ended" in (tmp_path / "run.log").read_text()


def test_hardware(run, tmp_path, broker):
    (tmp_path / "logs").mkdir()
    time_s, hand_m = wandering_reach(np.random.default_rng(0), 2)
    rows = np.column_stack([np.arange(len(time_s)), hand_m, time_s])
    (tmp_path / "logs/1.dat").write_bytes(inmotion_log(rows))
    alone, *others = shown("docs/hardware.md")
    with emulator(tmp_path / "port", speed=1) as robot:
        write_config(tmp_path, robot.sources, broker={"url": broker.url})
        run(alone)
        with RunningNode(tmp_path, broker, robot.sources):
            run(*others)


def test_calibration(run, tmp_path, broker, data):
    shutil.copy(data / "hardware/FT18766.cal", tmp_path)
    np.savetxt(tmp_path / "jr3.csv", np.eye(6), delimiter=",")
    with (
        emulator(tmp_path / "p", "--rig", "platform", speed=1) as platform,
        emulator(tmp_path / "r", "--device", "ls7366r", speed=1) as robot,
        RunningNode(tmp_path, broker, platform.sources + robot.sources, wait=False) as node,
    ):
        node.heard.next("status")
        wait_until(lambda: node.command("read")["ok"])
        run(*shown("docs/calibration.md"))
    calibration = yaml.safe_load((tmp_path / "calibration.yaml").read_text())
    assert calibration["sensors"].keys() == {"arm", "seat", "hand"}


def test_updates(run, tmp_path, publisher, clock_model):
    shutil.copy(publisher.folder / "bundle.zip", tmp_path)
    shutil.copytree(clock_model.parent, tmp_path / "model")
    (tmp_path / "bridge.hex").write_text(":00000001FF")
    (tmp_path / "calibration.yaml").write_text("version: 1")
    run(*shown("docs/updates.md"))
    assert len([*tmp_path.glob("repo/targets/*")]) == 4


def test_recovery(run, tmp_path):
    simulate_cohort(tmp_path, load_protocol("clock"), 2, 3, attempts=1)
    run(*shown("docs/recovery.md"))
    assert (tmp_path / "check/validation.html").exists()
