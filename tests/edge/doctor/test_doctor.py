"""`doctor` names each fault that the emulator can inject, on each device that can have it."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from edge.doctor import checks
from edge.doctor.advice import ADVICE
from edge.doctor.alone import examine_alone
from edge.emulator.devices import DEVICES
from edge.emulator.faults import FAULTS
from tests.support.cli import cli, cli_json
from tests.support.listening import write_config
from tests.support.node import RunningNode, emulator
from tests.support.sizes import sized

CODES = {
    "unplug": "unplugged",
    "silent": "silent",
    "noise": "line_noise",
    "baud": "garbled",
    "variant": "wrong_device",
    "drop": "lost_samples",
    "rate": "wrong_rate",
    "status": "device_fault",
    "power": "power_lost",
    "saturated": "saturated",
    "frozen": "frozen",
    "hum": "noisy",
}
EVERY = [(device, fault) for device, kind in DEVICES.items() for fault in kind.faults]
# Each fault once, on devices in turn.
SOME = [
    (pairs := [pair for pair in EVERY if pair[1] == fault])[turn % len(pairs)]
    for turn, fault in enumerate(FAULTS)
]


def device_codes(folder, device, *options):
    folder.mkdir()
    rig = DEVICES[device].rigs[-1]
    with emulator(folder / "d", "--rig", rig, "--device", device, *options, speed=1) as emulated:
        findings = examine_alone(write_config(folder, emulated.sources))
    return {f.code for f in findings if f.code and f.check.startswith(("source", "sensor"))}


def test_each_fault_is_named(tmp_path):
    def named(pair):
        codes = device_codes(tmp_path / "-".join(pair), pair[0], "--fault", pair[1])
        # SPI has no frames: a damaged reading is just dropped.
        code = "lost_samples" if pair == ("ls7366r", "noise") else CODES[pair[1]]
        return None if code in codes else (pair, codes)

    with ThreadPoolExecutor(3) as pool:
        assert not [wrong for wrong in pool.map(named, sized(SOME, EVERY)) if wrong]


def test_sound_devices_have_no_fault(tmp_path):
    names = [
        name for name, kind in DEVICES.items() if kind.max_sensors == 1 and "platform" in kind.rigs
    ]
    with ThreadPoolExecutor(3) as pool:
        assert not set().union(*pool.map(lambda name: device_codes(tmp_path / name, name), names))


def test_every_code_in_the_source_has_advice():
    root = Path(checks.__file__).parent.parent
    texts = [
        path.read_text() for part in ("sources", "doctor") for path in (root / part).rglob("*.py")
    ]
    codes = set(re.findall(r"[(= \[]f?\"([a-z_]+): [^\"]", "".join(texts))) - {"unreadable"}
    assert codes <= set(ADVICE)
    assert len(codes) > 15


def test_the_host_and_the_adapter_are_checked(tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "SYS", tmp_path / "sys")
    (tmp_path / "m.tflite").write_bytes(b"not a model")
    with emulator(tmp_path / "d") as robot:
        tty = (tmp_path / "d").resolve().name
        for name, text in {
            f"bus/usb-serial/devices/{tty}/latency_timer": "16\n",
            "class/tty/console/active": f"tty0 {tty}\n",
        }.items():
            (checks.SYS / name).parent.mkdir(parents=True)
            (checks.SYS / name).write_text(text)
        config = write_config(tmp_path, robot.sources, model="m.tflite", keep_free_mb=10**9)
        found = {finding.code: finding for finding in examine_alone(config)}
    assert found.keys() >= {"slow_adapter", "serial_console", "bad_model", "disk", "broker"}
    assert "16 ms" in found["slow_adapter"].text


def test_a_bad_configuration_is_a_finding(tmp_path):
    config = write_config(tmp_path, [{"type": "bota"}])
    assert re.match(
        "FAIL  configuration: .*`name`", cli("doctor", "--config", config, status=1).stdout
    )


@pytest.mark.parametrize("fault", [None, "saturated"])
def test_a_running_node_is_examined_over_mqtt(tmp_path, broker, fault):
    options = ["--rig", "platform", *(["--fault", fault] if fault else [])]
    with (
        emulator(tmp_path / "d", *options, speed=2) as devices,
        RunningNode(tmp_path, broker, devices.sources) as node,
    ):
        (held,) = cli_json("doctor", "--config", node.config, status=1)["findings"]
        report = cli_json("doctor", "--broker", broker.url, "--node", "n1", status=bool(fault))
        if fault:
            node.heard.next("status", lambda status: "saturated: thumb" in str(status["problems"]))
    assert held["code"] == "running"
    assert [f["code"] for f in report["findings"] if f["level"] == "fail"] == [fault] * bool(fault)
    assert "sensor toe" in [finding["check"] for finding in report["findings"]]
