"""Sensors' calibrations, from makers' files and from weights."""

import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from calibration.sensors import weights
from calibration.sensors.ati import parse_ati
from edge.emulator import platform
from edge.emulator.robot import OFFSET_RAD
from edge.errors import InputError
from edge.sources.calibrations import Mount, load_calibration
from edge.sources.wiring import Gauges, Scale
from rehabnode.commands import calibrate
from tests.support.cli import cli, cli_json, refusal
from tests.support.node import RunningNode, Weight, emulator, running

BIAS_V = np.array([0.2651, -0.0177, -0.0384, -0.0427, -0.1891, 0.1373])
READING_V = np.array([-3.2863, 0.3875, -3.4877, 0.4043, -3.9341, 0.5474])
TRUE = platform.gauge_matrix(0)


def without_user_axes(data):
    return re.sub(rb"<UserAxis[^>]*>", b"", data)


def test_the_published_ati_vector_through_the_command_and_an_adc(data, tmp_path):
    (tmp_path / "bare.cal").write_bytes(
        without_user_axes((data / "hardware/FT18766.cal").read_bytes())
    )
    into = "--sensor", "arm", "--into", tmp_path / "c.yaml"
    cli("calibrate", "mount", *into, "--displacement-m", 0, 0, 0.02, "--rotation-deg", 45, 0, 0)
    for path in (data / "hardware/FT18766.cal", tmp_path / "bare.cal"):
        cli("calibrate", "import", path, *into)
        adc = Scale(volts_per_count=(1e-6,) * 8, limits_counts=(-(2**23), 2**23 - 1))
        own = load_calibration(tmp_path / "c.yaml").sensors["arm"]
        sensor = Gauges(attenuation=5).calibrated(own, adc)
        (load,) = sensor.convert((READING_V - BIAS_V)[None] / 5e-6)
        np.testing.assert_allclose(load[:3], [-4.285730, -908.400635, -928.162720], atol=2e-4)
        np.testing.assert_allclose(load[3:], [-0.679282, -1.102992, -1.988170], atol=4e-5)
        assert sensor.limits_counts == pytest.approx((-9.95 / 5e-6, 9.95 / 5e-6), abs=1)
    assert load_calibration(tmp_path / "c.yaml").version == 3
    assert load_calibration(tmp_path / "c.v1.yaml").sensors["arm"].matrix is None


def test_a_cal_file_in_millimetres_gives_newton_metres_by_either_route(data):
    text = (data / "fingertips/FT44298.cal").read_bytes()
    matrix = np.array(parse_ati(text).matrix)
    assert (matrix[0, 3], matrix[3, 1]) == pytest.approx((-3.37843, 0.0240711))
    np.testing.assert_allclose(parse_ati(without_user_axes(text)).matrix, matrix, atol=1e-5)


def test_a_mount_turns_about_x_then_y_then_z():
    (sx, sy, sz), (cx, cy, cz) = np.sin(angles := np.radians([20, -35, 110])), np.cos(angles)
    rotation = [
        [cy * cz, sx * sy * cz + cx * sz, sx * sz - cx * sy * cz],
        [-cy * sz, cx * cz - sx * sy * sz, sx * cz + cx * sy * sz],
        [sy, -sx * cy, cx * cy],
    ]
    at_m, force_n, torque_nm = [0.1, -0.2, 0.3], [1, 2, 3], [4, 5, 6]
    moved = Mount(displacement_m=at_m, rotation_deg=(20, -35, 110)).matrix() @ (force_n + torque_nm)
    expected = np.array([force_n, torque_nm - np.cross(at_m, force_n)]) @ np.transpose(rotation)
    np.testing.assert_allclose(moved, expected.ravel())


@pytest.mark.parametrize(
    "written",
    [
        lambda rows: "\n".join(",".join(row) for row in rows),
        lambda rows: "JR3 sheet\n\n" + "\r\n".join("  " + "   ".join(row) for row in rows),
        lambda rows: (
            "\ufeff;G1;G2;G3;G4;G5;G6\n"
            + "\n".join(
                f"{axis};" + ";".join(row).replace(".", ",")
                for axis, row in zip(["Fx", "Fy", "Fz", "Mx", "My", "Mz"], rows, strict=True)
            )
        ),
    ],
)
def test_a_plain_matrix_takes_its_units_and_signs(written, tmp_path):
    matrix = np.eye(6) + 0.25
    (tmp_path / "m.txt").write_text(written(matrix.astype(str)))
    command = (
        "calibrate",
        "import",
        tmp_path / "m.txt",
        "--sensor",
        "seat",
        "--into",
        tmp_path / "c",
    )
    assert "--force-unit" in refusal(*command)
    cli(
        *command,
        "--force-unit",
        "lbf",
        "--torque-unit",
        "in-lb",
        "--per",
        "volt",
        "--signs",
        "++-++-",
    )
    units = np.array([4.44822162, 4.44822162, -4.44822162, 0.11298483, 0.11298483, -0.11298483])
    np.testing.assert_allclose(
        load_calibration(tmp_path / "c").sensors["seat"].matrix, matrix * units[:, None], rtol=1e-7
    )


def weighed():
    loads = np.array([step.load for step in weights.plan(2, 0.05)])
    counts = loads @ np.linalg.inv(TRUE).T
    return np.hstack([loads, counts + np.random.default_rng(0).normal(0, 300, counts.shape)])


def test_weights_give_the_matrix_with_honest_errors():
    fit = weights.fit(weighed())
    np.testing.assert_allclose(np.linalg.solve(TRUE, fit.matrix), np.eye(6), atol=1e-3)
    assert 1e-5 < max(fit.crosstalk.values()) <= max(fit.max_error.values()) < 1e-3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows[:6], "do not span the axes.*fx, fy, tz"),
        (lambda rows: rows[::3], "do not span the axes.*tx, ty, tz"),
        (lambda rows: rows[:0], "do not span"),
        (lambda rows: rows[[0, 1, 2, 6, 7, 12]], "no other load checks"),
        (lambda rows: rows * np.where(np.arange(12) == 8, 0, 1), "is one dead"),
        (
            lambda rows: (
                rows * np.where((np.arange(18) == 7)[:, None] & (np.arange(12) > 5), 1.3, 1)
            ),
            "load 8 is",
        ),
    ],
)
def test_poor_loads_are_refused(spoil, message):
    with pytest.raises(InputError, match=message):
        weights.fit(spoil(weighed()))


def test_an_uncalibrated_sensor_is_weighed_step_by_step_on_a_running_node(
    tmp_path, broker, monkeypatch, capsys
):
    weight, into = Weight(), tmp_path / "calibration.yaml"
    bias, steps = weight.load, weights.plan(2, 0.02)
    options = "--sensor", "thumb", "--table", tmp_path / "t.csv", "--into", into
    live = "--broker", broker.url, "--node", "n1", "--mass-kg", 2, "--lever-mm", 20

    def do_as_told():
        hung = capsys.readouterr().err.startswith("Load")
        weight.load = bias + (next(steps).load if hung else 0)
        return "\n"

    monkeypatch.setattr(sys, "stdin", SimpleNamespace(readline=do_as_told))
    monkeypatch.setattr(calibrate, "_SETTLE_S", 0.3)
    with running("bridge", weight, tmp_path / "d", speed=15) as (_, sources):
        del sources[0]["sensors"]["thumb"]["matrix"]
        with RunningNode(tmp_path, broker, sources, wait=False) as node:
            node.heard.next("status", lambda status: "uncalibrated" in str(status["problems"]))
            calibrate.command([*map(str, ("weights", *options, *live))], standalone_mode=False)
            assert "crosstalk" in capsys.readouterr().out
        fit = cli_json("calibrate", "weights", *options)
        np.testing.assert_allclose(np.linalg.solve(TRUE, fit["matrix"]), np.eye(6), atol=0.005)
        with RunningNode(tmp_path, broker, sources, calibration=into.name) as node:
            assert node.status["versions"]["calibration"]["s"].startswith("v2-")
            assert cli("calibrate", "tare", *live[:4]).stdout == "tared: thumb\n"


def test_encoder_offsets_come_from_a_known_pose(tmp_path, broker):
    with emulator(tmp_path / "d") as robot:
        robot.sources[0]["sensors"]["hand"]["offset_rad"] = [0, 0]
        with RunningNode(tmp_path, broker, robot.sources) as node:
            at_centre = "--angles-deg", *np.degrees([5.719443, 3.981059])
            where = "--config", node.config, "--broker", broker.url, "--into", tmp_path / "c"
            cli("calibrate", "encoders", *where, *at_centre, input="\n")
            assert "absolute" in refusal(
                "calibrate", "home", "--broker", broker.url, "--node", "n1"
            )
    offsets_rad = load_calibration(tmp_path / "c").sensors["hand"].offset_rad
    assert offsets_rad == pytest.approx(OFFSET_RAD, abs=2e-4)
