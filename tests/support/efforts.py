"""Isometric trials for tests."""

import numpy as np

from edge.emulator import efforts
from edge.emulator.people import Person
from edge.trial import AXES, SENSORS

FINGERTIP_MAP = "rate_hz: 200\nrest: false\ncolumns:\n" + "".join(
    f"  {sensor}_{axis}_{'n' if axis[0] == 'f' else 'nmm'}: {6 * s + a + 1}\n"
    for s, sensor in enumerate(SENSORS[:3])
    for a, axis in enumerate(AXES)
)


def simulated_effort(seed=0, duration_s=5, severity=0.5, sensors=SENSORS):
    """Times at 100 Hz, and each sensor's rows. The first 0.25 s are rest."""
    person = Person(severity, seed)
    rng = person.chance()
    push = efforts.effort(person, seed % 6, duration_s, rng)
    loads = (
        efforts.at_rest(person, len(push), rng) + push * (np.arange(len(push)) > 25)[:, None, None]
    )
    return np.arange(len(loads)) / 100, {
        name: loads[:, SENSORS.index(name)].copy() for name in sensors
    }


def fingertips(data):
    rows = np.loadtxt(data / "fingertips/pitch.csv", delimiter=",").reshape(-1, 3, 6)
    rows[..., 3:] /= 1000
    return np.arange(len(rows)) / 200, {name: rows[:, i] for i, name in enumerate(SENSORS[:3])}


def write_effort(path, time_s, sensors):
    names = [f"{s}_{axis}_{'n' if axis[0] == 'f' else 'nm'}" for s in sensors for axis in AXES]
    rows = np.column_stack([time_s, *sensors.values()])
    np.savetxt(path, rows, "%.7f", ",", header=",".join(["time_s", *names]), comments="")
    return path
