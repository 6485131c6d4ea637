"""A simulated person: how impaired they are, and the seed of all that is their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.emulator import wire
from edge.errors import InputError
from edge.trial import Floats

SEVERITIES = {"healthy": 0.0, "mild": 0.3, "moderate": 0.6, "severe": 0.9}
# How much of each impairment goes, in a fast and a slow part. The time constants are the reaching
# paper's for sub-acute patients, at five sessions a week; the gains are our own choice.
_TAUS_DAYS = 1.4 * np.array([[0.5, 5.6], [2.5, 2.5], [0.3, 10.0]])
_GAINS = np.array([[0.15, 0.5], [0.3, 0.3], [0.15, 0.45]])


@dataclass(frozen=True)
class Person:
    severity: float  # 0 is healthy, and 1 is barely able
    seed: int
    day: float = 0.0  # of therapy

    @classmethod
    def named(cls, name: str, seed: int) -> "Person":
        """As in `severe`, `0.4`, or `severe@14` for the same person after 14 days of therapy."""
        level, _, after = name.partition("@")
        try:
            severity, day = (
                SEVERITIES[level] if level in SEVERITIES else float(level),
                float(after or 0),
            )
        except ValueError:
            severity = day = np.nan
        if not (0 <= severity <= 1 and 0 <= day < np.inf):
            raise InputError(
                f"a person is one of {', '.join(SEVERITIES)}, or a severity from 0 to 1, and may "
                f"have a day of therapy as in severe@14; not {name!r}"
            )
        return cls(severity, seed, day)

    @cached_property
    def impairments(self) -> Floats:
        """Inefficiency, slowness and inaccuracy on this day. People differ in their mix."""
        left = 1 - (_GAINS * (1 - np.exp(-self.day / _TAUS_DAYS))).sum(axis=1)
        return self.severity * left * np.random.default_rng([self.seed, 2]).lognormal(0, 0.15, 3)

    @property
    def present_severity(self) -> float:
        return float(self.impairments.mean())

    def traits(self) -> np.random.Generator:
        """Gives the same draws at every trial and visit."""
        return np.random.default_rng([self.seed, 0])

    def chance(self, visit: int = 0) -> np.random.Generator:
        """What differs from one attempt to the next."""
        return np.random.default_rng([self.seed, 1, visit])


class Queue:
    """People who take turns at an emulated rig: each new assessment seats the next."""

    def __init__(self, people: Sequence[Person]) -> None:
        self._people, self._seated, self._assessment = people, 0, -1
        self.person, self.rng = people[0], people[0].chance()

    def follow(self, prompt: wire.Prompt) -> None:
        if prompt.phase != wire.IDLE and prompt.assessment != self._assessment:
            self.person = self._people[self._seated % len(self._people)]
            self.rng = self.person.chance(self._seated)
            self._assessment, self._seated = prompt.assessment, self._seated + 1
