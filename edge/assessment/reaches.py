"""Keeps a live source's recent samples, and says when the hand is ready or a trial is over."""

import numpy as np

from edge.assessment.capture import Captured, Tap, take_of
from edge.assessment.cutting import MARGIN_S, Judgement, Watch
from edge.files.recording import Stream, Take
from edge.protocols import ReachProtocol, Task
from edge.samples import ASSISTED, Samples
from edge.trial import HAND, Floats, Verdict

_UNSEEN = Verdict("fault", "cue_lost: the display never showed the cue")


class ReachCapture:
    def __init__(self, protocol: ReachProtocol, source: str, tap: Tap) -> None:
        self._protocol, self.lead, self._tap = protocol, source, tap
        self._samples: Samples | None = None
        self._hand_m: Floats = np.empty((0, 2))
        self._task = protocol.tasks[0]
        self._start_m = self._task.start_m
        self._watch: Watch | None = None
        self._judged_s: float | None = None
        self._cue_s: float | None = None  # None while preparing
        self._cue_number = 0

    def live(self) -> dict[str, list[float]]:
        return {HAND: self._hand_m[-1].tolist()} if len(self._hand_m) else {}

    def add(self, source: str, samples: Samples) -> None:
        if source != self.lead:
            return
        self._samples = Samples.join([self._samples, samples]) if self._samples else samples
        self._hand_m = np.concatenate([self._hand_m, self._tap.sensors[HAND].convert(samples.raw)])

    def prepare(self, task: Task, repeat: bool) -> tuple[float, float] | None:
        self._task, self._cue_s, self._watch = task, None, None
        self._start_m = task.start_m if repeat or not task.in_place else None
        return self._start_m

    def cue(self, number: int) -> None:
        self._cue_number = number
        assert self._samples and self._judged_s is not None
        self._cue_s = float(self._samples.time_s[-1])
        until_s = self._cue_s + self._protocol.timeout_s
        self._watch = Watch(self._protocol, self._task.target_m, self._judged_s, until_s, True)

    def poll(self) -> Captured | None:
        if not self._samples:
            return None
        time_s = self._samples.time_s
        if self._judged_s is None:
            self._judged_s = float(time_s[0])
        if self._watch is None:
            until_s = self._judged_s + self._protocol.ready_timeout_s
            self._watch = Watch(self._protocol, self._start_m, self._judged_s, until_s, False)
        while judgement := self._watch.judge(time_s, self._hand_m):
            captured = self._conclude(self._samples, judgement)
            if captured is not None:
                self._judged_s = judgement.at_s
                self._forget_before(judgement.at_s - self._protocol.settle_s)
                return captured
        return None

    def needs(self, source: str) -> bool:
        return source == self.lead

    def abort(self, verdict: Verdict) -> Take | None:
        take = None if self._cue_s is None else self._take(np.inf, verdict)
        self._samples, self._hand_m = None, self._hand_m[:0]
        self._watch = self._judged_s = self._cue_s = None
        return take

    def _conclude(self, samples: Samples, judgement: Judgement) -> Captured | None:
        end_s = judgement.at_s - MARGIN_S
        if self._cue_s is not None:
            echoes = judgement.timed_out and (samples.flags >> 8).any()
            unseen = echoes and samples.shown_s(self._cue_number, self._cue_s) is None
            return self._take(end_s, _UNSEEN if unseen else None)
        if judgement.timed_out:
            return self._take(end_s, self._why_never_ready(samples, judgement.at_s))
        first, last = np.searchsorted(samples.time_s, (end_s, judgement.at_s))
        if (samples.flags[max(first - 1, 0) : last] & ASSISTED).any():
            waited_s = judgement.at_s - (self._judged_s or 0.0)
            return self._take(end_s) if waited_s >= self._protocol.ready_timeout_s else None
        target_m, near_m = self._task.target_m, 2 * self._protocol.target_radius_m
        if target_m and np.linalg.norm(self._hand_m[first] - target_m) < near_m:
            return "needless"
        return "ready"

    def _why_never_ready(self, samples: Samples, at_s: float) -> Verdict:
        waited = samples.time_s[: np.searchsorted(samples.time_s, at_s) + 1]
        if (np.diff(waited) > MARGIN_S / 2).any():
            return Verdict("fault", "gap: samples were lost while waiting for the hand")
        return Verdict("unable", "not_ready: the hand did not come to rest at the start")

    def _take(self, end_s: float, verdict: Verdict | None = None) -> Take:
        assert self._samples and self._judged_s is not None
        samples = self._samples.between(self._judged_s - MARGIN_S, end_s)
        base, cue_s = self._tap.clock.time_base(), None
        if self._cue_s is not None and self._task.target_m:
            cue_s = base.monotonic_s(samples.shown_s(self._cue_number, self._cue_s) or self._cue_s)
        stream = Stream(self.lead, self._tap.sensors, samples.on(base), self._tap.calibration)
        return take_of([stream], verdict, target_m=self._task.target_m, cue_s=cue_s)

    def _forget_before(self, time_s: float) -> None:
        assert self._samples
        first = max(int(np.searchsorted(self._samples.time_s, time_s)) - 1, 0)
        self._samples, self._hand_m = self._samples[first:], self._hand_m[first:]
