"""A simulated person: how impaired they are, and the seed of all that is their own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.emulator import wire
from edge.errors import InputError

SEVERITIES = {"healthy": 0.0, "mild": 0.3, "moderate": 0.6, "severe": 0.9}


@dataclass(frozen=True)
class Person:
    severity: float  # 0 is healthy, and 1 is barely able
    seed: int

    @classmethod
    def named(cls, name: str, seed: int) -> "Person":
        try:
            severity = SEVERITIES[name] if name in SEVERITIES else float(name)
        except ValueError:
            severity = np.nan
        if not 0 <= severity <= 1:
            raise InputError(
                f"a person is one of {', '.join(SEVERITIES)}, or a severity from 0 to 1; "
                f"not {name!r}"
            )
        return cls(severity, seed)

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
