"""What a model says of itself: where it applies, its inputs, and what goes with its outputs."""

import math
from typing import Annotated, Any

import msgspec
import numpy as np

from edge.scoring.report import Estimate

POSTERIOR, FACTORS = "posterior", "factors"
# The feature set of a model trained on someone's own table. It scores such tables only.
TABLE_FEATURES = "table"

Probability = Annotated[float, msgspec.Meta(gt=0, lt=1)]
Positive = Annotated[float, msgspec.Meta(gt=0)]


class Input(msgspec.Struct, frozen=True, omit_defaults=True):
    """One feature: how it is standardised, and how the controls are spread in it."""

    name: str
    log: bool
    centre: float
    scale: Positive
    controls: tuple[float, ...] = ()  # evenly spaced quantiles, from the lowest to the highest

    def standardise(self, value: float) -> float:
        if self.log:
            value = math.log(value) if value > 0 else -math.inf
        return (value - self.centre) / self.scale


class Impairment(msgspec.Struct, frozen=True):
    """Tells a subject who is merely worse than anyone seen from one who is unlike them."""

    control_centre: tuple[float, ...]
    axis: tuple[float, ...]  # the unit vector from the controls to the patients
    worst_patient: float  # how far along it anyone was


class Head(msgspec.Struct, frozen=True, omit_defaults=True):
    """One of the graph's outputs. It speaks only within `max_distance` of a training subject."""

    inputs: Annotated[tuple[Input, ...], msgspec.Meta(min_length=1)]
    max_distance: Positive
    impairment: Impairment | None = None

    def __post_init__(self) -> None:
        lengths = self.impairment and {
            len(self.impairment.control_centre),
            len(self.impairment.axis),
        }
        if lengths and lengths != {len(self.inputs)}:
            raise ValueError("`impairment` does not match `inputs`")

    @property
    def features(self) -> list[str]:
        return [feature.name for feature in self.inputs]


class Interval(msgspec.Struct, frozen=True):
    """How far a 90 % interval reaches below and above an estimate, at some estimates."""

    scale: tuple[float, float]
    knots: Annotated[tuple[float, ...], msgspec.Meta(min_length=1)]
    below: tuple[float, ...]
    above: tuple[float, ...]

    def __post_init__(self) -> None:
        if not len(self.knots) == len(self.below) == len(self.above):
            raise ValueError("`below` and `above` do not match `knots`")

    def around(self, value: float) -> Estimate:
        lowest, highest = self.scale
        value = min(max(value, lowest), highest)
        below, above = (np.interp(value, self.knots, side) for side in (self.below, self.above))
        return Estimate(
            value,
            *(min(max(float(end), lowest), highest) for end in (value - below, value + above)),
        )


class Estimator(msgspec.Struct, frozen=True):
    head: Head
    interval: Interval
    smallest_real_difference: float | None


class FactorScores(msgspec.Struct, frozen=True):
    """In standard deviations of the controls, from their mean."""

    head: Head
    names: tuple[str, ...]


class Band(msgspec.Struct, frozen=True):
    """The 10th, 50th and 90th centile of the model's patients, over days since the stroke.
    It describes them, and is no verdict on anyone."""

    patients: int
    days: tuple[float, ...]
    low: tuple[float, ...]
    median: tuple[float, ...]
    high: tuple[float, ...]


class Description(msgspec.Struct, frozen=True, kw_only=True):
    feature_set: str
    feature_version: int
    rig: str
    protocol: str
    settings: dict[str, Any]
    synthetic: bool
    min_valid_trials: Annotated[int, msgspec.Meta(ge=1)]
    onset_sensors: tuple[str, ...]
    prior: Probability
    cautions: tuple[str, ...]
    figures: dict[str, float]
    smallest_real_difference: float | None  # of p_normal
    posterior: Head
    estimators: dict[str, Estimator]
    factors: FactorScores | None
    bands: dict[str, Band]  # of `p_normal`, `estimate.<name>` and each factor

    def heads(self) -> dict[str, Head]:
        """By their names in the graph."""
        estimators = {f"estimate.{name}": e.head for name, e in self.estimators.items()}
        return (
            {POSTERIOR: self.posterior}
            | estimators
            | ({FACTORS: self.factors.head} if self.factors else {})
        )

    def features(self) -> list[str]:
        return list(dict.fromkeys(name for head in self.heads().values() for name in head.features))
