"""ECharts options for a result's traces and a subject's curves."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from nicegui import ui

from clinic.course import Curve
from edge.features.isometric import onset_sensors
from edge.files.recording import Recording
from edge.protocols import IsometricProtocol
from edge.trial import HAND, Measurement

Options = dict[str, Any]
BLUE, RED, GREY, ORANGE = "#17406b", "#b3261e", "#8793a1", "#c96a00"
_POINTS = 80


def _axis(name: str, gap: int, **more: Any) -> Options:
    return {"type": "value", "name": name, "nameLocation": "middle", "nameGap": gap, **more}


def _line(points: Any, colour: str, **more: Any) -> Options:
    return {"type": "line", "data": points, "color": colour, "showSymbol": False, **more}


def _draw(x: Options, y: Options, series: list[Options], classes: str = "", **more: Any) -> None:
    grid = {"left": 48, "right": 12, "top": 30 if "legend" in more else 12, "bottom": 48}
    options = {"animation": False, "grid": grid, "xAxis": x, "yAxis": y, "series": series, **more}
    ui.echart(options, renderer="svg").classes(f"chart {classes}")


def _trace(recording: Recording) -> np.ndarray | None:
    """A hand's path in cm, or the force of the sensors that find the onset against time."""
    trial, protocol = recording.trial(), recording.protocol
    if not isinstance(protocol, IsometricProtocol):
        path_m = trial.signals[HAND].values
        return 100 * path_m[:: len(path_m) // _POINTS + 1, :2]
    present = [name for name, signal in trial.signals.items() if len(signal.time_s)]
    signals = [trial.signals[name] for name in onset_sensors(protocol, present) if name in present]
    if not signals:
        return None
    cue_s = trial.cue_s or signals[0].time_s[0] + 0.25
    since_s = np.linspace(-0.25, protocol.effort_s, _POINTS)
    force_n = np.zeros(_POINTS)
    for time_s, loads in signals:
        rest_n = loads[: max(np.searchsorted(time_s, cue_s), 1), :3].mean(axis=0)
        force_n += np.interp(cue_s + since_s, time_s, np.linalg.norm(loads[:, :3] - rest_n, axis=1))
    return np.column_stack([since_s, force_n])


def traces(recordings: Iterable[Recording], trials: Sequence[Measurement]) -> str:
    """Returns its caption."""
    series, targets, efforts = [], set(), False
    for recording, trial in zip(recordings, trials, strict=True):
        efforts = isinstance(recording.protocol, IsometricProtocol)
        if recording.take.target_m:
            targets.add(tuple(round(100 * metres, 1) for metres in recording.take.target_m[:2]))
        if trial.valid and (points := _trace(recording)) is not None:
            colour, style = (
                BLUE if trial.outcome == "completed" else RED,
                {"width": 1.2, "opacity": 0.7},
            )
            series.append(_line(np.nan_to_num(points).round(2).tolist(), colour, lineStyle=style))
    if efforts:
        _draw(_axis("Seconds from the cue", 28, min=0), _axis("Force, N", 32), series)
        return "Each valid effort: the fingers' forces, added up. Red ones lack something."
    every = np.array([*targets, *(point for one in series for point in one["data"])] or [(0, 0)])
    middle, half = (every.max(axis=0) + every.min(axis=0)) / 2, np.ptp(every, axis=0).max() / 2
    half_cm = 5 * int(half / 5 + 1.6)
    x, y = (
        {"min": at - half_cm, "max": at + half_cm} for at in (5 * (middle / 5).round()).tolist()
    )
    rings = {"color": "none", "borderColor": GREY, "borderWidth": 2}
    series.append({"type": "scatter", "data": [*targets], "symbolSize": 18, "itemStyle": rings})
    _draw(_axis("To the right, cm", 28, **x), _axis("Away, cm", 32, **y), series, "square")
    return "Each valid reach, seen from above. Red ones missed the target."


def course(
    curve: Curve, days: Sequence[int], rated: Sequence[tuple[int, float]], since_stroke: bool
) -> None:
    series: list[Options] = []
    if (band := curve.band) and since_stroke:
        edges = [(band.low, "Middle 80 % of patients"), (band.high, "Middle 80 % of patients")]
        for values, name in [*edges, (band.median, "Their median")]:
            style = {"width": 1.5, "type": "dashed" if values is band.median else "dotted"}
            points = np.column_stack([band.days, values]).round(3).tolist()
            series.append(_line(points, GREY, name=name, lineStyle=style, symbol="none"))
    for day, point in zip(days, curve.points, strict=True):
        if point.low is not None:
            series.append(
                _line([[day, point.low], [day, point.high]], "#a8c8ea", lineStyle={"width": 7})
            )
    own = [[day, round(point.value, 3)] for day, point in zip(days, curve.points, strict=True)]
    series.append(
        _line(own, BLUE, name="This subject", showSymbol=True, symbol="circle", symbolSize=9)
    )
    if rated:
        marks = {"symbol": "diamond", "symbolSize": 13, "color": ORANGE, "z": 9}
        series.append({"type": "scatter", "name": "Rated", "data": [*rated], **marks})
    x = _axis(
        f"Days since the {'stroke' if since_stroke else 'first visit'}",
        28,
        minInterval=1,
        scale=True,
    )
    y = _axis("", 0, **({"min": 0, "max": 1} if curve.name == "p_normal" else {}))
    _draw(x, y, series, legend={"top": 0}, tooltip={"trigger": "item"})
