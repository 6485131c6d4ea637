"""A simulated person's isometric efforts.

Every sensor follows one plan: a rise and a slow decay along the task's direction. Impairment adds
what the isometric paper looks for. The fingers follow drives of their own and lag one another
(coordination), quick corrections roughen the force (smoothness), and its direction wanders
(planning). The numbers are our own choices, and describe no real patient.
"""

import numpy as np

from edge.emulator.people import Person
from edge.trial import SENSORS, Floats

RATE_HZ = 100
# For each of SENSORS: the usual force and its lever, the load at rest, and the sensor's noise.
PEAK_N = np.array([12.0, 8.0, 6.0, 15.0, 8.0, 20.0, 10.0, 3.0])
LEVER_M = np.array([0.012, 0.012, 0.012, 0.05, 0.1, 0.1, 0.08, 0.02])
WEIGHT_N = np.array([0.3, 0.2, 0.2, 18.0, 40.0, 560.0, 90.0, 4.0])
NOISE_N = np.array([0.01, 0.01, 0.01, 0.03, 0.1, 0.2, 0.1, 0.02])
# How much of the impairment shows at each sensor.
INVOLVEMENT = np.array([1.0, 1.0, 1.0, 0.6, 0.25, 0.35, 0.1, 0.1])

_SCALE = np.column_stack([np.ones(len(SENSORS)), LEVER_M]).repeat(3, axis=1)


def _wander(rng: np.random.Generator, n: int, band_hz: tuple[float, float], *shape: int) -> Floats:
    """Noise of unit variance within a band of frequencies."""
    length = max(2 ** (n - 1).bit_length(), 1024)
    frequency_hz = np.fft.rfftfreq(length, 1 / RATE_HZ)
    gain = np.exp(-((frequency_hz / band_hz[1]) ** 2)) * (frequency_hz >= band_hz[0])
    gain = gain[frequency_hz < 3 * band_hz[1]]
    spectrum = rng.standard_normal((*shape, len(gain), 2)).view(complex)[..., 0]
    noise = np.fft.irfft(spectrum * gain * (length / 2 / np.linalg.norm(gain)), length)
    return np.moveaxis(noise[..., :n], -1, 0)


def at_rest(person: Person, count: int, rng: np.random.Generator) -> Floats:
    """What the sensors read with no effort: an array of sample, sensor and axis."""
    load = np.outer(WEIGHT_N * person.traits().lognormal(0, 0.15), [0.05, 0.1, -1, 0.2, 0.1, 0])
    return (load + NOISE_N[:, None] * rng.standard_normal((count, *_SCALE.shape))) * _SCALE


def effort(person: Person, task: int, duration_s: float, rng: np.random.Generator) -> Floats:
    """What a right-sided effort adds to that, from the cue until `duration_s` later."""
    traits, count, n = person.traits(), len(SENSORS), round(duration_s * RATE_HZ) + 1
    strength, pace, steadiness = traits.lognormal(0, (0.25, 0.2, 0.2))
    severity = person.present_severity
    coordination, smoothness, planning = np.outer(person.impairments, INVOLVEMENT)
    habit = traits.normal(0, 0.2, (task + 1, count, 6))[task]
    direction = np.random.default_rng(task).normal(0, 0.6, (count, 6)) + habit
    direction += rng.normal(0, 0.08, (count, 6)) * (1 + planning[:, None])

    start_s = rng.uniform(0.25, 0.8) + 0.2 * severity
    since_s = (np.arange(n)[:, None] / RATE_HZ - start_s).clip(0)
    rise, decay = pace * rng.lognormal(0, 0.15, 2) * (4 / (1 + severity), 0.15)
    plan = np.exp(-decay * since_s) - np.exp(-rise * rng.lognormal(0, 0.4 * coordination) * since_s)
    drive = 0.1 * _wander(rng, n, (0.1, 1.2), 1) + _wander(rng, n, (0.1, 1.5), count) * (
        0.03 * steadiness + 0.12 * coordination
    )
    aim = (
        direction
        + _wander(rng, n, (0.1, 0.6), count, 6) * (0.04 * steadiness + 0.12 * planning[:, None])
        + _wander(rng, n, (2, 6), count, 6) * (0.008 * steadiness + 0.02 * smoothness[:, None])
    )
    size_n = PEAK_N * strength * (1 - 0.4 * severity) * rng.lognormal(0, 0.1)
    return (size_n * plan * (1 + drive))[:, :, None] * aim * _SCALE
