"""Cutting a stream of encoder counts into reaches."""

import numpy as np
import pytest

from edge.assessment.capture import Tap
from edge.assessment.reaches import ReachCapture
from edge.clock import ClockFit
from edge.emulator.robot import encoder_counts, glide
from edge.protocols import load_protocol
from edge.samples import ASSISTED, Samples
from tests.support.rigs import INMOTION2

CLOCK = load_protocol("clock")
CENTRE, NORTH = np.zeros(2), np.array([0, 0.14])


def rest(place_m, seconds):
    return np.tile(place_m, (round(seconds * 200), 1))


def captured(*pieces, tasks=CLOCK.tasks[:1], batch=7, flags=0):
    """What the capture says, for each task in turn, as the pieces stream in."""
    hand_m = np.concatenate(pieces)
    number = np.arange(len(hand_m))
    flags = np.full(len(number), flags, "u2")
    samples = Samples(number / 200, number / 200, number, flags, encoder_counts(hand_m))
    capture, tasks, said = (
        ReachCapture(CLOCK, "robot", Tap({"hand": INMOTION2}, ClockFit())),
        list(tasks),
        [],
    )
    capture.prepare(tasks.pop(0), repeat=False)
    for at in range(0, len(samples), batch):
        capture.add("robot", samples[at : at + batch])
        while (event := capture.poll()) is not None:
            said.append(event)
            if event == "ready":
                capture.cue(1)
            elif tasks:
                capture.prepare(tasks.pop(0), repeat=False)
            else:
                return said
    return said


def span_s(take):
    return take.streams[0].samples.time_s[[0, -1]].tolist()


def test_cuts_do_not_depend_on_how_samples_are_batched():
    pieces = rest(CENTRE, 2), glide(CENTRE, NORTH), rest(NORTH, 2)
    spans = [span_s(captured(*pieces, batch=batch)[1]) for batch in (1, 13, 400)]
    assert spans[0] == spans[1] == spans[2]
    assert spans[0][0] < 2 and spans[0][1] > 3.06


def test_a_pause_on_the_way_does_not_end_the_reach():
    half = NORTH / 2
    pieces = rest(CENTRE, 2), glide(CENTRE, half), rest(half, 3), glide(half, NORTH), rest(NORTH, 2)
    assert span_s(captured(*pieces)[1])[1] > 6.5


def test_a_failed_reach_ends_at_the_timeout_and_its_return_is_needless():
    _, take, back = captured(rest(CENTRE, 20), tasks=CLOCK.tasks[:2])
    assert np.ptp(span_s(take)) == pytest.approx(CLOCK.timeout_s, abs=0.1)
    assert back == "needless"


def test_never_getting_to_the_start_is_inability():
    (take,) = captured(rest(NORTH, 32))
    assert take.verdict.outcome == "unable"


def test_no_cue_is_given_while_the_robot_assists():
    assert captured(rest(CENTRE, 10), flags=ASSISTED) == []


def test_the_cue_counts_from_when_the_display_shows_it():
    pieces = rest(CENTRE, 2), glide(CENTRE, NORTH), rest(NORTH, 2)
    shown = 256 * (np.arange(sum(map(len, pieces))) >= 300)
    assert captured(*pieces, flags=shown)[1].cue_s == 1.5
    assert captured(*pieces)[1].cue_s < 1.1


@pytest.mark.parametrize(("shown", "outcome"), [(0, None), (1, None), (7, "fault")])
def test_a_cue_that_the_display_never_showed_is_no_inability(shown, outcome):
    _, take = captured(rest(CENTRE, 15), flags=shown << 8)
    assert (take.verdict and take.verdict.outcome) == outcome
