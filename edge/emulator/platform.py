"""An isometric platform: eight six-axis sensors on 24-bit ADCs, behind one or more bridges."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edge.emulator import efforts, wire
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
        self._pushed_from = self._now = 0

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
            self._push = fading[:, None, None] * self._pushes(self._now, 1)
        self._pushed_from = self._now

    def _pushes(self, first: int, count: int) -> Floats:
        rows = np.arange(first, first + count) - self._pushed_from
        return self._push[rows.clip(0, len(self._push) - 1)]

    def loads(self, first: int, count: int) -> Floats:
        self._now = max(self._now, first + count)
        resting = efforts.at_rest(self._queue.person, count, np.random.default_rng(first))
        return resting + self._pushes(first, count)


class Bridge:
    """Some of the platform's sensors, on one port."""

    rate_hz: float = efforts.RATE_HZ

    def __init__(self, seated: PersonAtPlatform, sensors: Sequence[int]) -> None:
        self._seated, self._sensors, self._sampled = seated, list(sensors), 0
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

    def sample(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        loads = self._seated.loads(self._sampled, count)[:, self._sensors]
        self._sampled += count
        counts = np.einsum("sga,nsa->nsg", self._to_counts, loads).reshape(count, -1)
        return np.zeros(count, int), np.rint(counts).clip(-MAX_COUNTS, MAX_COUNTS).astype(np.int32)


def bridges(people: Sequence[Person], count: int) -> list[Bridge]:
    seated = PersonAtPlatform(people)
    return [Bridge(seated, part.tolist()) for part in np.array_split(range(len(SENSORS)), count)]
