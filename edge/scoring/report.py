"""What is said about an assessment. `analyse --json` and the MQTT result share these parts."""

import msgspec

from edge.trial import Measurement


class Score(msgspec.Struct):
    p_normal: float
    log_likelihood_ratio: float
    prior: float
    estimates: dict[str, None] = {}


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
    score: Score | None
    withheld: str | None
    factors: dict[str, float] | None
    against_controls: dict[str, Standing]
    model: str | None
    synthetic: bool
