"""What the updater will not stage. Each refusal has its reason, and changes nothing that runs."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from zipfile import ZipFile

import pytest

from calibration.release.build import pack
from calibration.release.keys import Keys
from calibration.release.repository import Repository
from edge.config import load_config
from edge.update import bundle, release, repository
from edge.update.state import Folder, State
from edge.update.updater import update
from tests.support.cli import cli, cli_json, refusal
from tests.support.listening import write_config
from tests.support.updates import Publisher, install, launcher

PROTOCOL = "{name: own, feature_set: isometric, attempts: 1, tasks: [name: glass]}"
MODEL = Path(__file__).parents[2] / "formats/model-1.tflite"


@pytest.fixture
def site(tmp_path, publisher):
    publisher.config = write_config(tmp_path, [{"type": "replay", "files": ["x"]}], rig="files")
    publisher.node = folder = Folder(tmp_path / "updates")
    (folder.release(publisher.first)).mkdir(parents=True)
    folder.write(State({"software": publisher.first}))
    shutil.copy(publisher.path / "metadata/root.json", folder.path)
    return publisher


def attempt(site, only=None, source=None):
    return update(load_config(site.config), site.node, str(source or site.path), only, "r").outcome


def accept(site, **options):
    assert attempt(site, **options)["state"] == "staged"
    with site.node.changing() as state:
        state.start(True, None)
        state.commit(state.trial)


def target(site, number):
    return next(site.path.glob(f"targets/{number}-*"))


def unsigned(site, _):
    site.text("protocol", PROTOCOL)
    path = site.path / "metadata/timestamp.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"signatures": []}))


def foreign(site, _):
    shutil.rmtree(site.path)
    Publisher(site.folder).text("protocol", PROTOCOL)


def altered(site, _):
    target(site, site.text("protocol", PROTOCOL)).write_text(PROTOCOL.replace("1", "2"))


def truncated(site, _):
    os.truncate(target(site, site.software("2")), 9999)


def escaping(site, _):
    with ZipFile(site.others[0], "a") as wheel:
        wheel.writestr("../../../escaped", "")
    site.software("2")


def pulled(site, monkeypatch):
    def half(path):
        yield path.read_bytes()[: 2**16]
        if path.suffix == ".zip":
            raise OSError(5, "Input/output error")

    site.software("2")
    monkeypatch.setattr(repository._FolderFetcher, "_pieces", staticmethod(half))


def oversized(site, monkeypatch):
    site.software("2")
    monkeypatch.setitem(release.MAX_BYTES, "software", 9999)


def swelling(site, monkeypatch):
    site.software("2")
    monkeypatch.setattr(bundle, "MAX_UNPACKED_BYTES", 9999)


def full(site, monkeypatch):
    site.software("2")
    monkeypatch.setattr(bundle, "SPARE_BYTES", 2**60)


def mislabelled(site, _):
    site.software("2")
    pack(site.folder / "rehabnode-0.whl", [], "riscv64-python3.11", site.folder / "b.zip")
    site.add("software", site.folder / "b.zip", platform=bundle.this_platform())


CASES = {
    "not signed": unsigned,
    "not signed by this site's keys": foreign,
    "altered or cut short": altered,
    "cut short": truncated,
    "has expired": lambda site, _: site.open(days=-1).renew(),
    "is for riscv64": lambda site, _: site.software("2", platform="riscv64-python3.11"),
    "it is for riscv64": mislabelled,
    "outside its folder": escaping,
    "for `rig`": lambda site, _: site.add("model", MODEL),
    "Input/output error": pulled,
    "the limit is": oversized,
    "unpacks to over": swelling,
    "too full": full,
    "to fall back on cannot read": lambda site, _: site.software("2", "new store"),
    "thumb, which is not here": lambda site, _: site.text(
        "calibration", "sensors: {thumb: {type: six_axis}}"
    ),
    "no `updates.firmware`": lambda site, _: site.text("firmware", "image", "2"),
}


@pytest.mark.parametrize("reason", CASES)
def test_a_bad_release_is_refused_with_its_reason(site, reason, monkeypatch, tmp_path):
    CASES[reason](site, monkeypatch)
    outcome, state = attempt(site), site.node.read()
    assert outcome["state"] == "refused" and reason in outcome["reason"]
    assert (state.running, state.staged) == ({"software": site.first}, None)
    assert [path.name for path in site.node.releases.iterdir()] == [str(site.first)]
    assert not [*tmp_path.rglob("escaped"), *site.node.path.glob("scratch*")]


def test_an_older_release_or_stick_is_refused_though_no_cache_is_kept(site, tmp_path):
    older = site.text("protocol", PROTOCOL)
    shutil.copytree(site.path, tmp_path / "old stick")
    site.text("protocol", PROTOCOL.replace("1", "2"))
    accept(site)
    assert attempt(site)["state"] == "up_to_date"
    assert "older than release" in attempt(site, only=older)["reason"]
    assert "older than the" in attempt(site, source=tmp_path / "old stick")["reason"]
    (site.node.path / "state.json").write_bytes(b"")
    assert "older than the" in attempt(site, source=tmp_path / "old stick")["reason"]


def test_each_node_takes_its_own_releases(site):
    own = site.text("protocol", PROTOCOL, node="n1")
    other = site.text("protocol", PROTOCOL, node="n2")
    site.software("1", platform="riscv64-python3.11")
    accept(site)
    assert site.node.read().current == {"software": site.first, "protocol/own": own}
    assert attempt(site)["state"] == "up_to_date"
    assert "is for node n2" in attempt(site, only=other)["reason"]


def test_keys_are_rotated_and_an_expired_repository_renewed_in_band(site, tmp_path):
    where = "--repo", site.path, "--keys", site.keys
    thief = Repository(shutil.copytree(site.path, tmp_path / "stolen"), Keys(site.keys), 9)
    site.open(days=-1).renew()
    cli("release", "rotate", "release", *where)
    next(path for path in site.keys.glob("root-*") if "spare" not in path.name).unlink()
    cli("release", "rotate", "root", *where)
    (tmp_path / "p.yaml").write_text(PROTOCOL)
    number = cli_json("release", "add", "protocol", tmp_path / "p.yaml", *where)["number"]
    accept(site)
    for _ in range(9):
        thief.add(tmp_path / "p.yaml", kind="protocol", file="protocol.yaml", name="own")
    assert "not signed" in attempt(site, source=tmp_path / "stolen")["reason"]
    cli("release", "withdraw", number, *where)
    cli("release", "renew", *where)
    assert [r["kind"] for r in cli_json("release", "list", *where[:2])] == ["software"]
    assert "is published" in refusal("release", "init", *where[:3], site.path / "keys")


@pytest.mark.parametrize(
    ("date", "said"),
    [
        ("@1970-01-01 00:01:00", "staged"),
        ("+700d", "staged"),
        ("@2099-01-01 00:00:00", "date is 2099"),
    ],
)
def test_a_stick_works_with_the_clock_at_1970_and_after_long_in_a_drawer(
    site, tmp_path, date, said
):
    folder = install(tmp_path / "installed", site)
    site.text("protocol", PROTOCOL)
    cli("release", "renew", "--repo", site.path, "--keys", site.keys)
    clock = {
        "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
        "FAKETIME": date,
    }
    command = launcher(folder, "exec", "update", "--config", site.config, "--from", site.path)
    done = subprocess.run(command, env=os.environ | clock, capture_output=True, text=True)
    assert said in done.stdout + done.stderr


def test_a_node_whose_root_has_expired_follows_a_rotation(site, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr("calibration.release.repository.ROOT_DAYS", -1)
        site.open().rotate(root_keys=False)
    assert "root.json is expired" in attempt(site)["reason"]
    site.open().rotate(root_keys=True)
    assert attempt(site)["state"] == "up_to_date"


def test_installing_again_from_an_old_copy_takes_nothing_back(publisher, tmp_path):
    old = shutil.copytree(publisher.path, tmp_path / "old")
    publisher.open().rotate(root_keys=False)
    newest = publisher.software("2")
    folder = install(tmp_path / "installed", publisher)
    for copy in (old, publisher.path):
        subprocess.run(launcher(folder, "install", copy), check=True)
        assert folder.read().current == {"software": newest}
        assert json.loads((folder.path / "root.json").read_text())["signed"]["version"] == 2
