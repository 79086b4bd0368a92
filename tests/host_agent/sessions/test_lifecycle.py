"""A session's states."""

import math

import pytest

from host_agent.sessions import lifecycle
from host_agent.sessions.lifecycle import Dismissed, Expired, Idle, Waiting, dismiss, expire


@pytest.mark.parametrize(
    ("before", "meanwhile", "after"),
    [
        (Idle(0), [], Idle(9)),
        (Waiting("t"), [], Idle(9)),
        (Expired(), [], Idle(9)),
        (Dismissed(), [], Dismissed()),
        (Idle(0), [expire], Expired()),
        (Idle(0), [expire, dismiss], Dismissed()),
        (Idle(0), [dismiss, expire], Dismissed()),
    ],
)
def test_what_is_asked_during_a_turn_takes_effect_at_its_end(before, meanwhile, after):
    state = lifecycle.start(before, "t")
    for transition in meanwhile:
        state = transition(state)
    assert state.turn == "t"
    assert lifecycle.finish(state, 9) == after


def test_nothing_takes_a_dismissal_back():
    assert expire(Dismissed()) == lifecycle.wait(Dismissed(), "t") == Dismissed()


def test_a_turn_that_waits_for_room_keeps_waiting_when_its_session_expires():
    assert expire(lifecycle.wait(Idle(0), "t")) == Waiting("t")


@pytest.mark.parametrize(
    ("state", "agent", "seconds"),
    [
        (Idle(90), "idle", 50),
        (Idle(0), "idle", 0),
        (Idle(90), "dead", 0),
        (Idle(0), "working", math.inf),
        (expire(Idle(90)), "idle", 0),
        (expire(Idle(90)), "working", math.inf),
        (dismiss(Idle(90)), "working", 0),
    ],
)
def test_an_agent_is_kept_for_its_idle_time_or_its_background_work(state, agent, seconds):
    assert lifecycle.warm_for(state, agent, now=100, idle_seconds=60) == seconds
