"""A two-link robot with the geometry of an InMotion2, moved by a person or by recordings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edge.emulator import wire
from edge.emulator.devices.device import between_rows
from edge.emulator.people import Person, Queue
from edge.emulator.reaching import draw, reach
from edge.errors import InputError, naming
from edge.files.columns import ColumnMap
from edge.files.trials import read_trial
from edge.kernels.generation import RATE_HZ
from edge.trial import HAND, Floats

LINK_M = (0.4064, 0.51435)
COUNTS_PER_TURN = (65536, -65536)
OFFSET_RAD = (0.711283, 1.561588)
BASE_M = (0.0, 0.6)
FREE_REACH_M = 0.14


def encoder_counts(hand_m: Floats) -> np.ndarray:
    x, y = (hand_m - BASE_M).T
    distance_m, bearing_rad = np.hypot(x, y), np.arctan2(x, -y) - np.pi / 2
    upper_m, fore_m = LINK_M
    if not ((distance_m > abs(upper_m - fore_m)) & (distance_m < upper_m + fore_m)).all():
        raise InputError(
            "the hand leaves the reach of the emulated robot, or a position is missing"
        )

    def corner_rad(side_m: float, opposite_m: float) -> Floats:
        cosine = (side_m**2 + distance_m**2 - opposite_m**2) / (2 * side_m * distance_m)
        return np.asarray(np.arccos(cosine))

    angles_rad = np.column_stack(
        [bearing_rad + corner_rad(upper_m, fore_m), bearing_rad - corner_rad(fore_m, upper_m)]
    )
    counts = np.rint((angles_rad - OFFSET_RAD) / (2 * np.pi) * COUNTS_PER_TURN)
    return np.asarray(counts % np.abs(COUNTS_PER_TURN), np.int32)


def glide(start_m: Floats, end_m: Floats) -> Floats:
    duration_s = 0.5 + 4 * np.linalg.norm(end_m - start_m)
    u = np.linspace(0, 1, round(duration_s * RATE_HZ))[:, None]
    return start_m + u**3 * (10 - 15 * u + 6 * u**2) * (end_m - start_m)  # with least jerk


class Robot:
    """Follows the path that it has been given, then holds still."""

    rate_hz: float = RATE_HZ

    def __init__(self, hand_m: Floats) -> None:
        self.hand_m = hand_m
        self.follow(hand_m[None])

    def source_config(self) -> dict[str, Any]:
        hand = {
            "type": "two_link",
            "channels": [0, 1],
            "link_m": list(LINK_M),
            "counts_per_turn": list(COUNTS_PER_TURN),
            "offset_rad": list(OFFSET_RAD),
            "base_m": list(BASE_M),
        }
        return {"channels": 2, "sensors": {HAND: hand}}

    def follow(self, path_m: Floats, flags: np.ndarray | None = None) -> None:
        encoder_counts(path_m)  # refuses a path that is out of reach
        self._path_m = path_m
        self._from_s: float | None = None
        self._flags = np.zeros(len(path_m), int) if flags is None else flags

    def counts(self, time_s: Floats) -> tuple[np.ndarray, np.ndarray]:
        if self._from_s is None:
            self._from_s = time_s[0]
        rows = (time_s - self._from_s) * RATE_HZ
        hand_m = between_rows(self._path_m, rows)
        self.hand_m = hand_m[-1]
        return self._flags.take(np.rint(rows).astype(int), mode="clip"), encoder_counts(hand_m)

    def loads(self, time_s: Floats) -> Floats:
        raise TypeError("the robot has no force sensor")


class PersonAtRobot(Robot):
    """Does as the node's cues say."""

    def __init__(self, people: Sequence[Person]) -> None:
        super().__init__(np.zeros(2))
        self._queue = Queue(people)

    def prompt(self, prompt: wire.Prompt) -> None:
        self._queue.follow(prompt)
        place_m = None if prompt.place_m is None else np.array(prompt.place_m)
        if prompt.phase == wire.GO:
            target_m = self._anywhere() if place_m is None else place_m
            person, rng = self._queue.person, self._queue.rng
            self.follow(reach(draw(person, 1, rng), self.hand_m, target_m, rng))
        elif place_m is not None and np.linalg.norm(place_m - self.hand_m) > 0.01:
            self.follow(glide(self.hand_m, place_m))

    def _anywhere(self) -> Floats:
        if np.linalg.norm(self.hand_m) > FREE_REACH_M / 2:
            return np.zeros(2)
        angle_rad = self._queue.rng.uniform(0, 2 * np.pi)
        return FREE_REACH_M * np.array([np.cos(angle_rad), np.sin(angle_rad)])


class RecordingsAtRobot(Robot):
    """Plays files as one stream from the first cue on, and heeds no cue after that.

    Files whose clocks follow on are joined as they were recorded. Between others the robot rests,
    carries the hand to the next start with its assistance flag set, and rests again.
    """

    def __init__(self, paths: Sequence[Path], column_map: ColumnMap | None = None) -> None:
        pieces: list[tuple[Floats, int]] = []
        last_s = np.inf
        for path in paths:
            signals = read_trial(path, column_map).trial.signals
            with naming(path):
                if HAND not in signals or signals[HAND].values.shape[1] != 2:
                    raise InputError("the emulated robot plays planar reaches only")
                time_s, hand_m = signals[HAND]
                encoder_counts(hand_m)
            if pieces:
                pieces += self._between(pieces[-1][0][-1], hand_m[0], time_s[0] - last_s)
            even_s = np.arange(time_s[0], time_s[-1] + 1e-6, 1 / RATE_HZ)
            pieces.append((np.column_stack([np.interp(even_s, time_s, x) for x in hand_m.T]), 0))
            last_s = time_s[-1]
        self._stream: tuple[Floats, np.ndarray] | None = (
            np.concatenate([path_m for path_m, _ in pieces]),
            np.concatenate([np.full(len(path_m), flag) for path_m, flag in pieces]),
        )
        super().__init__(pieces[0][0][0])

    @staticmethod
    def _between(end_m: Floats, start_m: Floats, gap_s: float) -> list[tuple[Floats, int]]:
        if 0 < gap_s < 1:
            return [(np.linspace(end_m, start_m, max(round(gap_s * RATE_HZ) + 1, 2))[1:-1], 0)]
        rest = np.ones((2 * RATE_HZ, 1))
        carried = np.linalg.norm(end_m - start_m) > 0.01
        return [
            (rest * end_m, 0),
            (glide(end_m, start_m), wire.ASSISTED if carried else 0),
            (rest * start_m, 0),
        ]

    def prompt(self, prompt: wire.Prompt) -> None:
        if prompt.phase == wire.GO and self._stream:
            self.follow(*self._stream)
            self._stream = None
