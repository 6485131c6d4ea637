import getpass
import subprocess

import pytest

from clinic.client import Client
from edge.errors import InputError
from edge.mqtt.link import Broker
from tests.support.broker import Mosquitto


def certificate(folder, name):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", folder / f"{name}.key", "-out", folder / f"{name}.crt"]
    subprocess.run(
        ["openssl", "req", "-x509", *key, *subject, *files], check=True, capture_output=True
    )
    return folder / f"{name}.crt"


def test_a_broker_is_trusted_only_with_its_own_certificate(tmp_path):
    own, other = certificate(tmp_path, "own"), certificate(tmp_path, "other")
    settings = f"certfile {own}\nkeyfile {own.with_suffix('.key')}\nuser {getpass.getuser()}\n"
    with Mosquitto(tmp_path, settings) as mosquitto:
        url = f"mqtts://127.0.0.1:{mosquitto.port}"
        with Client(Broker(url, ca_file=own), "n1", ["status"]) as client:
            assert list(client.news(0)) == []
        for ca_file in (other, None):
            with (
                pytest.raises(InputError, match="no broker"),
                Client(Broker(url, ca_file=ca_file), "n1", ["status"]),
            ):
                pass
