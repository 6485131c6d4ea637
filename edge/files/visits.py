"""What a cohort is made of."""

import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from edge.trial import Floats, Side

Group = Literal["control", "stroke"]


def spelling_of(subject: str) -> str:
    """Codes that are spelt alike are taken for one person's."""
    return unicodedata.normalize("NFKC", subject).strip().casefold().rstrip(".,;")


class Listed(NamedTuple):
    """A trial file, with what is known of it from outside."""

    path: Path
    task: str | None = None
    attempt: int | None = None


@dataclass
class Visit:
    """One assessment: one subject, one side, one visit."""

    subject: str
    line: int
    visit: str | None = None
    side: Side | None = None
    group: Group | None = None
    affected_side: Side | None = None
    day: float | None = None
    age: float | None = None
    sex: str | None = None
    node: str | None = None
    retest: bool | None = None
    synthetic: bool | None = None
    clinical: dict[str, float] = field(default_factory=dict)
    trials: list[Listed] = field(default_factory=list)

    def label(self) -> str:
        when = f"visit {self.visit}" if self.visit else self.day is not None and f"day {self.day:g}"
        return ", ".join(part for part in (self.subject, when, self.side) if part)


class Cohort(NamedTuple):
    """With no `names`, the visits have trial files. Otherwise each has a row of `values`."""

    visits: list[Visit]
    names: list[str]
    values: Floats
    passed_over: list[str]
