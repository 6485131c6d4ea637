"""The patient's picture: the target and the hand, or the force. It holds numbers only."""

import math

from clinic.console.hub import Heard
from edge.trial import FINGERS, HAND

_HALF_CM = 19.0
_TARGET_CM = 1.5
_GO, _READY = "#6fe39a", "#f0f3f6"


def _svg(view: str, *shapes: str) -> str:
    return f'<svg viewBox="{view}" role="img" aria-label="Live view">{"".join(shapes)}</svg>'


def _reach(heard: Heard, colour: str) -> str:
    assert heard.live
    path = [(100 * s[HAND][0], -100 * s[HAND][1]) for s in heard.trail if HAND in s]
    place = [(100 * x_m, -100 * y_m) for x_m, y_m in filter(None, [heard.live.place_m])]
    half = max([_HALF_CM, *(abs(cm) + 3 for point in [*place, *path] for cm in point)])
    points = " ".join(f"{x:.2f},{y:.2f}" for x, y in path)
    return _svg(
        f"{-half:.1f} {-half:.1f} {2 * half:.1f} {2 * half:.1f}",
        *(
            f'<circle cx="{x:.2f}" cy="{y:.2f}" r="{_TARGET_CM}" fill="{colour}"/>'
            for x, y in place
        ),
        f'<polyline points="{points}" fill="none" stroke="#7cc4ff" stroke-width="0.2"/>',
        *(
            f'<circle id="hand" cx="{x:.2f}" cy="{y:.2f}" r="0.8" fill="#ffb020"/>'
            for x, y in path[-1:]
        ),
    )


def _effort(heard: Heard, colour: str) -> str:
    """From where the force stood at the cue, so an untared sensor shows right too."""
    first = heard.trail[0]
    names: list[str] = [name for name in FINGERS if name in first] or list(first)
    forces_n = [
        sum(math.dist(now[name][:3], first[name][:3]) for name in names if name in now)
        for now in heard.trail
    ]
    top_n = max(20.0, 1.1 * max(forces_n))
    heights = [95 - 90 * force_n / top_n for force_n in forces_n]
    step = 120 / max(len(heights), 120)
    points = " ".join(f"{5 + step * i:.1f},{y:.1f}" for i, y in enumerate(heights))
    return _svg(
        "0 0 160 106",
        f'<polyline points="{points}" fill="none" stroke="#7cc4ff" stroke-width="0.8"/>',
        '<rect x="135" y="5" width="20" height="90" fill="#2a3440"/>',
        f'<rect x="135" y="{heights[-1]:.1f}" width="20" height="{95 - heights[-1]:.1f}" '
        f'fill="{colour}"/>',
        f'<text x="145" y="103" font-size="6" text-anchor="middle" fill="#fff">'
        f"{forces_n[-1]:.0f} N</text>",
    )


def picture(heard: Heard) -> str:
    if heard.live is None or heard.live.phase == "idle":
        return _svg("0 0 1 1")
    colour = _GO if heard.live.phase == "go" else _READY
    efforts = heard.trail and HAND not in heard.trail[0]
    return _effort(heard, colour) if efforts else _reach(heard, colour)


def instruction(heard: Heard) -> str:
    live = heard.live
    if live is None or live.phase == "idle":
        return ""
    if live.phase == "go":
        return live.prompt or ("Move to the green target" if live.place_m else "Go")
    if live.place_m:
        return "Rest on the white circle"
    return (
        "Hold still" if HAND in live.signals or not live.prompt else f"Relax. Next: {live.prompt}"
    )
