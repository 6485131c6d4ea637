"""A subject's results over time. Those of different models, sides or protocols are never joined."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from clinic.filed import Filed
from edge.scoring.description import Band, Description
from edge.scoring.report import Report


class Series(NamedTuple):
    model: str
    side: str
    protocol: str
    origin: str


class Point(NamedTuple):
    date: dt.date
    value: float
    low: float | None = None
    high: float | None = None


class Curve(NamedTuple):
    name: str  # `p_normal`, `estimate.<scale>`, or a factor
    points: list[Point]
    band: Band | None
    smallest_real_difference: float | None

    def change(self) -> Literal["rise", "fall", "none", "unknown"]:
        """From the first point to the last. Only beyond the retest error is it called real."""
        if len(self.points) < 2 or self.smallest_real_difference is None:
            return "unknown"
        moved = self.points[-1].value - self.points[0].value
        if abs(moved) <= self.smallest_real_difference:
            return "none"
        return "rise" if moved > 0 else "fall"


def series_of(results: Iterable[Filed]) -> dict[Series, list[tuple[Filed, Report]]]:
    """Each in the order of time. First comes the one that goes on the latest, and is longest."""
    found = defaultdict(list)
    for filed in sorted(results, key=lambda filed: filed.result.started_utc):
        r = filed.result
        for report in reversed(filed.reports):
            if report.model:
                found[Series(report.model, r.side, r.protocol, r.origin)].append((filed, report))
    rank = {key: (visits[-1][0].result.started_utc, len(visits)) for key, visits in found.items()}
    return {key: found[key] for key in sorted(found, key=rank.__getitem__, reverse=True)}


def curves(visits: Iterable[tuple[Filed, Report]], description: Description | None) -> list[Curve]:
    points: dict[str, list[Point]] = defaultdict(list, p_normal=[])
    for filed, report in visits:
        if report.score:
            points["p_normal"].append(Point(filed.date, report.score.p_normal))
            for scale, e in report.score.estimates.items():
                points[f"estimate.{scale}"] += (
                    [Point(filed.date, e.value, e.low, e.high)] if e else []
                )
        for factor, value in (report.factors or {}).items():
            points[factor].append(Point(filed.date, value))
    bands, limits = {}, {}
    if description:
        bands, limits = description.bands, {"p_normal": description.smallest_real_difference}
        for scale, estimator in description.estimators.items():
            limits[f"estimate.{scale}"] = estimator.smallest_real_difference
    return [
        Curve(name, own, bands.get(name), limits.get(name)) for name, own in points.items() if own
    ]
