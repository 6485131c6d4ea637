"""An isometric platform: eight six-axis sensors behind one or more devices."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edge.emulator import efforts, wire
from edge.emulator.devices.device import between_rows
from edge.emulator.people import Person, Queue
from edge.trial import SENSORS, Floats

MAX_COUNTS = 2**23 - 1
RANGE_N = np.array([100.0, 100.0, 100.0, 300.0, 500.0, 2000.0, 800.0, 200.0])
LONGEST_EFFORT_S = 10.0  # then the force is held
RELEASE_S = 0.2
MIRROR = np.array([-1, 1, 1, 1, -1, -1])


def gauge_matrix(sensor: int) -> Floats:
    """From counts to N and N m. As on a real sensor, every gauge feels every load."""
    mixing = np.eye(6) + np.random.default_rng(sensor).uniform(-0.1, 0.1, (6, 6)).round(2)
    ranges = RANGE_N[sensor] * np.repeat([1, efforts.LEVER_M[sensor]], 3)
    return ranges[:, None] * mixing / 2**23


class PersonAtPlatform:
    """Makes an effort at each cue, and lets go at the next."""

    def __init__(self, people: Sequence[Person]) -> None:
        self._queue = Queue(people)
        self._last: wire.Prompt | None = None
        self._push = np.zeros((1, len(SENSORS), 6))
        self._pushed_from_s = self._now_s = 0.0
        self._rng = np.random.default_rng(0)

    def prompt(self, prompt: wire.Prompt) -> None:
        if self._last and prompt.number == self._last.number:
            return  # every bridge gets the same cue
        self._last = prompt
        self._queue.follow(prompt)
        if prompt.phase == wire.GO:
            person, rng = self._queue.person, self._queue.rng
            push = efforts.effort(person, prompt.task_index, LONGEST_EFFORT_S, rng)
            self._push = push * (MIRROR if prompt.left else 1)
        else:
            fading = np.exp(-np.arange(2 * efforts.RATE_HZ) / (RELEASE_S * efforts.RATE_HZ))
            self._push = fading[:, None, None] * self._pushes(np.array([self._now_s]))
        self._pushed_from_s = self._now_s

    def _pushes(self, time_s: Floats) -> Floats:
        return between_rows(self._push, (time_s - self._pushed_from_s) * efforts.RATE_HZ)

    def loads(self, time_s: Floats) -> Floats:
        self._now_s = max(self._now_s, time_s[-1])
        return efforts.at_rest(self._queue.person, len(time_s), self._rng) + self._pushes(time_s)


class Part:
    """Some of the platform's sensors, for one device."""

    rate_hz: float = efforts.RATE_HZ

    def __init__(self, seated: PersonAtPlatform, sensors: Sequence[int]) -> None:
        self._seated, self._sensors = seated, list(sensors)
        self._to_counts = np.linalg.inv([gauge_matrix(sensor) for sensor in sensors])

    def source_config(self) -> dict[str, Any]:
        sensors = {
            SENSORS[sensor]: {
                "type": "six_axis",
                "channels": list(range(6 * slot, 6 * slot + 6)),
                "limits_counts": [-MAX_COUNTS, MAX_COUNTS],
                "matrix": gauge_matrix(sensor).tolist(),
            }
            for slot, sensor in enumerate(self._sensors)
        }
        return {"channels": 6 * len(sensors), "sensors": sensors}

    def prompt(self, prompt: wire.Prompt) -> None:
        self._seated.prompt(prompt)

    def loads(self, time_s: Floats) -> Floats:
        return self._seated.loads(time_s)[:, self._sensors].reshape(len(time_s), -1)

    def counts(self, time_s: Floats) -> tuple[np.ndarray, np.ndarray]:
        loads = self.loads(time_s).reshape(len(time_s), -1, 6)
        counts = np.einsum("sga,nsa->nsg", self._to_counts, loads).reshape(len(time_s), -1)
        return np.zeros(len(time_s), int), np.rint(counts).clip(-MAX_COUNTS, MAX_COUNTS).astype(
            "i4"
        )
