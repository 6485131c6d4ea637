import json
import re
import subprocess
from pathlib import Path

import jsonschema

from edge.mqtt.contract import documents
from edge.mqtt.messages import COMMANDS, PAYLOADS
from tests.support.delivery import RunningRecorder
from tests.support.node import RunningNode, emulator

DOCS = Path(__file__).parents[3] / "docs"
API = json.loads((DOCS / "contract/asyncapi.json").read_text())


def check(name, message):
    jsonschema.validate(message, json.loads((DOCS / f"contract/{name}.schema.json").read_text()))
    in_api = API["channels"][name]["messages"][name]["payload"]
    jsonschema.validate(message, in_api | {"components": API["components"]})


def test_the_published_contract_is_current():
    stored = {path.name: json.loads(path.read_bytes()) for path in (DOCS / "contract").iterdir()}
    assert stored == {name: json.loads(text) for name, text in documents().items()}


def test_real_traffic_and_the_documented_lines_keep_to_it(tmp_path, broker, clock_model):
    page = (DOCS / "mqtt.md").read_text()
    lines = re.findall(r"^    (mosquitto_pub .*(?:\n      .*)*)", page, re.M)
    expiry = re.search(r"^    (expires=.*)", page, re.M)[1]
    with (
        emulator(tmp_path / "port") as robot,
        RunningNode(tmp_path, broker, robot.sources, model=str(clock_model)) as node,
    ):
        everything = broker.subscribe("rehabnode/v1/n1/#")
        assert node.assess(attempts=1)["score"]
        with RunningRecorder(tmp_path, broker.url) as recorder:
            recorder.await_all_of(node.state_dir)
        for line in lines:
            line = line.replace("ward3-robot", "n1") + " " + " ".join(broker.client_options)
            subprocess.run(f"{expiry}; {line}", shell=True, check=True)
            reply = node.heard.next("reply")
            # These three need another rig, or an installed node.
            assert reply["ok"] != bool(re.search("cmd/(tare|home|update)", line)), reply
    for leaf in [*PAYLOADS, *COMMANDS]:
        messages = [everything.next(leaf, timeout_s=5), *everything.so_far(leaf)[-5:]]
        for message in messages:
            check(f"cmd_{leaf}" if leaf in COMMANDS else leaf, message)
    assert set(re.findall(r"mosquitto_sub -t 'rehabnode/v1/\+/(\w+)", page)) == set(PAYLOADS)
