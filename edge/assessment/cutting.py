"""Cuts a stream of hand positions into reaches.

The hand is judged at fixed steps of sample time, from the last `settle_s` of samples. So the cuts
do not depend on how the samples were batched, or on how fast they came. A cut falls `MARGIN_S`
before the moment of judgement: that stretch is known to be at rest, and opens the next trial.
"""

from typing import NamedTuple

import numpy as np

from edge.protocols import Place, ReachProtocol
from edge.trial import Floats

CHECK_S = 0.05
MARGIN_S = 0.25
MAX_GAP_S = 0.1
STILL_M = 0.01
# A tremor must not keep a subject from starting, so after a while less stillness will do.
PATIENCE_S = 3.0
TREMOR_M = 0.03
# With no target, a drift or twitch smaller than this does not end the trial before its time.
DEPARTED_M = 0.02


class Judgement(NamedTuple):
    at_s: float
    timed_out: bool


def resting_place(
    time_s: Floats, hand_m: Floats, at_s: float, settle_s: float, still_m: float
) -> Floats | None:
    """Where the hand rested during the `settle_s` before `at_s`, if it did."""
    first, anchor, last = np.searchsorted(time_s, (at_s - settle_s, at_s - MARGIN_S, at_s))
    if first == last or np.diff([at_s - settle_s, *time_s[first:last], at_s]).max() > MAX_GAP_S:
        return None
    window_m = hand_m[first:last]
    if (((window_m - hand_m[anchor]) ** 2).sum(axis=1) > still_m**2).any():
        return None
    place_m: Floats = hand_m[anchor:last].mean(axis=0)
    return place_m


class Watch:
    """Waits for the hand to rest: at `place_m` if there is one, after moving if `moving`."""

    def __init__(
        self,
        protocol: ReachProtocol,
        place_m: Place | None,
        since_s: float,
        until_s: float,
        moving: bool,
    ) -> None:
        self._protocol, self._place_m, self._moving = protocol, place_m, moving
        self._since_s, self._until_s = since_s, until_s
        self._checks = 0
        self._departed = place_m is not None or not moving

    def judge(self, time_s: Floats, hand_m: Floats) -> Judgement | None:
        """Takes every sample from `settle_s` before `since_s` on."""
        while (at_s := self._since_s + self._checks * CHECK_S) <= time_s[-1]:
            self._checks += 1
            if self._at_rest(time_s, hand_m, at_s):
                return Judgement(at_s, timed_out=False)
            if at_s >= self._until_s:
                return Judgement(at_s, timed_out=True)
        return None

    def _at_rest(self, time_s: Floats, hand_m: Floats, at_s: float) -> bool:
        if not self._departed:
            first, last = np.searchsorted(time_s, (self._since_s - MARGIN_S, at_s))
            distance2 = ((hand_m[first:last] - hand_m[first]) ** 2).sum(axis=1)
            self._departed = bool((distance2 > DEPARTED_M**2).any())
            return False
        patient = not self._moving and at_s - self._since_s >= PATIENCE_S
        still_m = TREMOR_M if patient else STILL_M
        rest_m = resting_place(time_s, hand_m, at_s, self._protocol.settle_s, still_m)
        if rest_m is None or self._place_m is None:
            return rest_m is not None
        return bool(np.linalg.norm(rest_m - self._place_m) <= self._protocol.target_radius_m)
