"""Keeps any driver's device connected, and hands on its samples in batches."""

import errno
import math
import os
import threading
from concurrent.futures import Future
from contextlib import suppress

import numpy as np

from edge.kernels.frames import FIRST_CHANNEL, Decoded
from edge.samples import EMULATED, SENSOR_FAULT, Samples
from edge.sources.driver import DeviceFault, Driver, Line
from edge.sources.interface import Batch, Cue, Health
from edge.sources.wiring import Scale

# No multiple of a usual sample period, so that some reads fall just after a sample for the clock's
# fit. Reads come more often where the kernel's buffer would be over half full.
PERIOD_S = 0.0437
MIN_PERIOD_S = PERIOD_S / 8
BATCH_S = 0.2
REOPEN_S = 0.25
RESEND_CUE_S = 0.5
SILENCE_S = 1.0
_CODES = {
    errno.EACCES: "no_permission",
    errno.EPERM: "no_permission",
    errno.EBUSY: "in_use",
    errno.EAGAIN: "in_use",
    errno.EINVAL: "wrong_device",
}


def _problem(error: Exception, place: str) -> str:
    if isinstance(error, DeviceFault):
        return str(error)
    if not isinstance(error, OSError):
        return f"wrong_device: cannot set up {place}: {error}"
    code = _CODES.get(error.errno or 0, "unplugged")
    why = os.strerror(error.errno) if error.errno and error.errno > 0 else error
    return f"{code}: cannot read {place}: {'another program has it' if code == 'in_use' else why}"


class LiveSource:
    def __init__(self, driver: Driver) -> None:
        self.name, self.driver = driver.name, driver
        self.health = Health("starting: no samples yet")
        self.period_s = MIN_PERIOD_S
        self.watched = False  # a trial is cut by this source, so each read is handed on at once
        self.stream = driver.new_stream()
        self._state = self.stream.state
        self._state.flags = EMULATED * driver.emulated
        self._line: Line | None = None
        self._opening: Future[tuple[Line, Scale]] | None = None
        self._scale: Scale | None = None
        self._cue = Cue(0, "idle")
        self._sent_cue: Cue | None = None
        self._reopen_at_s = self._resend_at_s = self._batch_at_s = self._heard_s = 0.0
        self._skipped_when_heard = 0
        self._fast = False

    def show(self, cue: Cue) -> None:
        self._cue = cue

    def close(self) -> None:
        line, self._line = self._line, None
        if line:
            with suppress(OSError):
                line.close()

    def read(self, monotonic_s: float) -> Batch | None:
        try:
            if self._line is None:
                self._connect(monotonic_s)
                return None
            fill = self._line.drain(self.stream)
            if fill > 0.5:
                self.period_s = max(self.period_s / 2, MIN_PERIOD_S)
            elif fill < 0.2 and self.period_s < PERIOD_S and not self._fast:
                self.period_s *= 2
            if self._cue is not self._sent_cue or monotonic_s >= self._resend_at_s:
                self._send_cue(self._line, monotonic_s)
            if monotonic_s < self._batch_at_s and not self.watched:
                return None
            if decoded := self.stream.take():
                return self._batch(decoded, monotonic_s)
            if monotonic_s - self._heard_s > SILENCE_S:
                self._on_silence()
        except (OSError, DeviceFault, ValueError, OverflowError) as error:
            self.close()
            if stale := self.stream.take():  # later they would pass for news
                self._state.lost += len(stale.rows)
            self._state.broken = True
            self._reopen_at_s, self.period_s = monotonic_s + REOPEN_S, PERIOD_S
            self._report(_problem(error, self.driver.place()))
        return None

    def _report(self, problem: str | None) -> None:
        earlier = self.health.problem
        if problem and not earlier:
            self.health.interruptions += 1
            self.health.last_interruption = problem
        self.health.problem = problem

    def _connect(self, monotonic_s: float) -> None:
        """In another thread, as a handshake takes seconds in which other sources must be read."""
        if self._opening is None and monotonic_s >= self._reopen_at_s:
            self._opening = Future()
            threading.Thread(target=self._open, args=[self._opening], daemon=True).start()
        elif self._opening and self._opening.done():
            opening, self._opening = self._opening, None
            self._line, scale = opening.result()
            if scale != (self._scale or scale):
                raise DeviceFault("wrong_device: its scale has changed; restart the node")
            self._scale, self._heard_s, self._resend_at_s = scale, monotonic_s, 0.0
            self.period_s = MIN_PERIOD_S
            self.stream.interrupt(restarted=self.driver.must_be_started)

    def _open(self, opening: Future[tuple[Line, Scale]]) -> None:
        try:
            opening.set_result(self.driver.connect(self.stream))
        except Exception as error:  # noqa: BLE001 - raised again in the acquisition thread
            opening.set_exception(error)

    def _send_cue(self, line: Line, monotonic_s: float) -> None:
        """Repeated, so that a frame lost on the line or a restarted device costs half a second."""
        self._sent_cue, self._resend_at_s = self._cue, monotonic_s + RESEND_CUE_S
        if frame := self.driver.cue_frame(self._sent_cue):
            line.write(frame)
        else:
            self._resend_at_s = math.inf

    def _batch(self, decoded: Decoded, monotonic_s: float) -> Batch:
        assert self._scale
        rows, health, state = decoded.rows, self.health, self._state
        flags = rows[:, 3].astype(np.uint16)
        raw = rows[:, FIRST_CHANNEL:].astype(self.driver.raw_type, copy=False)
        samples = Samples(rows[:, 0], rows[:, 1], rows[:, 2].astype(np.int64), flags, raw)
        # An emulator may run many times as fast as real time, and must not wait for its cues.
        self._fast = decoded.mark[0] - rows.item(0) > 1.8 * (monotonic_s - self._heard_s)
        self._heard_s, self._batch_at_s = monotonic_s, monotonic_s
        if self._fast:
            self.period_s = 2 * MIN_PERIOD_S
        elif health.samples:
            # On a grid, so that all sources' batches share one wake of the main loop.
            self._batch_at_s += BATCH_S - monotonic_s % BATCH_S
        health.samples += len(flags)
        health.lost_samples = state.lost
        health.skipped_bytes = self._skipped_when_heard = state.skipped_bytes
        if flags.item(-1) & SENSOR_FAULT:
            self._report(f"device_fault: the device reports {self.driver.explain(decoded.status)}")
        elif health.problem:
            self._report(None)
            state.other_channels = state.other_version = 0
        return Batch(samples, decoded.broken, decoded.mark, self._scale)

    def _on_silence(self) -> None:
        state, driver = self._state, self.driver
        self.health.skipped_bytes = state.skipped_bytes
        if state.other_channels:
            problem = (
                f"wrong_device: the device sends {state.other_channels} `channels`, "
                f"not {driver.width()}"
            )
        elif state.other_version:
            problem = f"wrong_device: it sends frame version {state.other_version}, not 1"
        elif state.skipped_bytes > self._skipped_when_heard:
            problem = "garbled: bytes arrive but no intact frame; are `baud` and `type` right?"
        else:
            problem = f"silent: {driver.place()} sends nothing"
        if driver.must_be_started:
            self._skipped_when_heard = state.skipped_bytes
            raise DeviceFault(problem)
        self._report(problem)
