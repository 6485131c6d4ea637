"""What is said about an assessment. `analyse --json` and the MQTT result share these parts."""

import msgspec

from edge.trial import Measurement


class Estimate(msgspec.Struct):
    """Of a clinical score, with its 90 % interval."""

    value: float
    low: float
    high: float


class Score(msgspec.Struct):
    p_normal: float
    log_likelihood_ratio: float
    prior: float
    estimates: dict[str, Estimate | None] = {}
    estimates_withheld: dict[str, str] = {}


class Standing(msgspec.Struct):
    """One of the model's features, and its place among the model's controls."""

    value: float
    control_median: float
    control_percentile: float


class Counts(msgspec.Struct):
    attempted: int
    valid: int
    completed: int
    unable: int
    spoiled: int
    repeated: int


class Report(msgspec.Struct, kw_only=True):
    trials: list[Measurement]
    counts: Counts
    features: dict[str, float | None]
    by_task: dict[str, dict[str, float | None]]
    score: Score | None = None
    withheld: str | None = None
    factors: dict[str, float] | None = None
    factors_withheld: str | None = None
    against_controls: dict[str, Standing] = {}
    cautions: list[str] = []
    model: str | None = None
    synthetic: bool = False
