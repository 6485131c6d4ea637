import numpy as np
import pytest

from edge.assessment.machine import Finish, Measured, State, advance, is_spoiled, plan
from edge.protocols import load_protocol
from edge.trial import Measurement

NEW = State(plan(load_protocol("free"), attempts=2), max_repeats=1)


def run(*events):
    state, actions = NEW, []
    for event in events:
        state, more = advance(state, event)
        actions += more
    return state, actions


def test_each_step_is_prepared_cued_and_measured():
    _, actions = run("begin", "ready", Measured(False), "ready", Measured(False))
    assert actions == ["prepare", "cue", "prepare", "cue", Finish("completed")]


@pytest.mark.parametrize(("outcome", "index"), [("fault", 0), ("assisted", 0), ("unable", 1)])
def test_a_spoiled_trial_is_repeated_and_inability_is_not(outcome, index):
    assert (
        run("begin", "ready", Measured(is_spoiled(Measurement.refused(outcome, "why"), None)))[
            0
        ].index
        == index
    )


def test_repeats_are_limited():
    assert run("begin", *["ready", Measured(True)] * 2)[0].index == 1


@pytest.mark.parametrize("seed", range(20))
def test_any_order_of_events_finishes_exactly_once(seed):
    choices = ["begin", "ready", "needless", Measured(True), Measured(False)]
    events = [choices[i] for i in np.random.default_rng(seed).integers(5, size=seed)]
    state, actions = run(*events, "stop", *events)
    assert state.phase == "finished"
    assert [a for a in actions if isinstance(a, Finish)] == actions[-1:]


def test_a_lasting_problem_costs_one_repeat_and_not_one_for_every_trial():
    dead_toe = Measurement.refused("partial", "frozen: toe fx does not change, from 1.00 s")
    again = Measurement.refused("partial", "frozen: toe fx does not change, from 9.00 s")
    assert is_spoiled(dead_toe, None)
    assert not is_spoiled(again, dead_toe)
    assert is_spoiled(Measurement.refused("partial", "gap: thumb fx lost samples"), dead_toe)
