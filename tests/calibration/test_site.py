"""A provisioned site on a real Mosquitto: who gets in, and who may do what."""

import queue
import shutil
import stat
import subprocess
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
import yaml

from calibration.site import authority
from calibration.site.folder import Site
from clinic.client import Client
from edge.errors import InputError
from edge.files.settings import load_settings
from edge.mqtt.broker import Broker
from edge.mqtt.link import Acknowledged, Connected, Link, Message
from tests.support.broker import Mosquitto, wait_until
from tests.support.cli import cli, cli_json, command_line, refusal
from tests.support.delivery import RunningRecorder

MEMBERS = {"n1": "node", "n2": "node", "rec": "recorder", "desk": "console", "ehr": "subscriber"}


@pytest.fixture
def site(tmp_path):
    broker, folder = Mosquitto(tmp_path), tmp_path / "site"
    where = {"port": broker.port, "bind": "127.0.0.1", "broker_dir": str(folder / "broker")}
    site = Site.create(folder, 9, hosts=["127.0.0.1"], **where)
    for name, role in MEMBERS.items():
        site.add(name, role, 9)
    broker.configure((folder / "broker/mosquitto.conf").read_text())
    site.restart = lambda: (broker.stop(), broker.start())
    site.bundle = lambda name: folder / "clients" / name / "broker.yaml"
    site.login = lambda name: load_settings(site.bundle(name), Broker)
    with broker:
        yield site


def why_refused(broker):
    with pytest.raises(InputError, match="no broker") as caught, Client(broker, "+", ["status"]):
        pass
    return str(caught.value)


@contextmanager
def connected(broker, client_id):
    events = queue.SimpleQueue()
    with closing(Link(broker, ["#"], events.put, client_id=client_id)) as link:
        link.start()
        assert events.get(timeout=10) == Connected()
        yield link, events


def test_a_node_is_assessed_and_recorded_with_the_bundles_as_they_are(site, tmp_path, replay):
    config = site.bundle("n1").with_name("node.yaml")
    own = {"rig": "files", "state_dir": "state", "sources": replay}
    config.write_text(yaml.safe_dump(yaml.safe_load(config.read_text()) | own))
    with (
        RunningRecorder(tmp_path, site.bundle("rec")) as recorder,
        subprocess.Popen(command_line("run", "--config", config)) as node,
    ):
        try:
            start = "--node", "n1", "--subject", "s", "--side", "left", "--protocol", "free"
            assert cli_json("assess", "--broker", site.bundle("desk"), *start)["node"] == "n1"
            wait_until(lambda: recorder.count("recordings") == 3)
        finally:
            node.terminate()
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o77 for path in site.folder.rglob("*.key"))


def test_strangers_are_refused(site, tmp_path):
    own = site.login("n1")
    other = Site.create(
        tmp_path / "other", 9, hosts=["127.0.0.1"], port=1, bind=None, broker_dir="/x"
    )
    theirs = other.add("n1", "node", 9)
    changes = {
        "anonymous": ({"cert_file": None, "key_file": None}, "hung up|TLS failed"),
        "foreign": (
            {"cert_file": theirs / "client.crt", "key_file": theirs / "client.key"},
            "hung up|TLS",
        ),
        "wrong authority": ({"ca_file": theirs / "ca.crt"}, "not trusted"),
        "wrong host": (
            {"url": own.url.replace("127.0.0.1", "localhost")},
            "not trusted: Hostname mismatch",
        ),
    }
    for change, cause in changes.values():
        with (
            pytest.raises(InputError, match=cause),
            Client(msgspec.structs.replace(own, **change), "+", ["status"]),
        ):
            pass
    assert "hung up" in why_refused(Broker(own.url.replace("mqtts", "mqtt")))


def test_a_certificate_from_the_future_is_named(site, monkeypatch):
    monkeypatch.setattr(authority, "_ALWAYS", datetime.now(UTC) + timedelta(2))
    site.renew("broker", 9)
    site.restart()
    assert "not yet valid (the date here is" in why_refused(site.login("n1"))


def test_renewal_keeps_a_node_in_and_revocation_shuts_all_its_keys_out(site, tmp_path):
    old = shutil.copytree(site.bundle("n1").parent, tmp_path / "old") / "broker.yaml"
    cli("provision", "renew", "n1", "--site", site.folder)
    logins = [load_settings(old, Broker), site.login("n1")]
    assert logins[0].key_file.read_bytes() != logins[1].key_file.read_bytes()
    for login in logins:
        with Client(login, "n1", ["cmd/+"]):
            pass
    shutil.copytree(site.bundle("n1").parent, tmp_path / "renewed")
    cli("provision", "revoke", "n1", "--site", site.folder)
    cli("provision", "add", "node", "n1", "--site", site.folder)
    site.restart()
    for folder in ("old", "renewed"):
        assert why_refused(load_settings(tmp_path / folder / "broker.yaml", Broker))
    with Client(site.login("n1"), "n1", ["cmd/+"]):
        pass
    assert "already" in refusal("provision", "init", "--site", site.folder, "--host", "h")
    assert cli_json("provision", "list", "--site", site.folder).keys() == {"broker", *MEMBERS}


def test_each_member_writes_and_reads_only_what_its_role_needs(site):
    leaves = "n1/result", "n2/result", "n1/cmd/start", "n2/cmd/start", "n1/receipt", "n1/recording"
    writes = {
        "n1": {"n1/result", "n1/recording"},
        "n2": {"n2/result"},
        "rec": {"n1/receipt"},
        "desk": {"n1/cmd/start", "n2/cmd/start"},
        "ehr": set(),
    }
    with (
        connected(site.login("n2"), "spy") as (_, n2),
        connected(site.login("ehr"), "e") as (_, ehr),
    ):
        for name in MEMBERS:
            with connected(site.login(name), name) as (link, events):
                mids = {link.publish(f"rehabnode/v1/{leaf}", b"x"): leaf for leaf in leaves}
                acks = []
                while len(acks) < len(leaves):
                    acks += [e for e in [events.get(timeout=10)] if isinstance(e, Acknowledged)]
            assert {mids[ack.mid] for ack in acks if not ack.refusal} == writes[name]
        for events, reads in ((n2, {"n2/cmd/start"}), (ehr, {"n1/result", "n2/result"})):
            heard = [events.get() for _ in range(events.qsize())]
            assert {e.topic.split("/", 2)[2] for e in heard if isinstance(e, Message)} == reads
