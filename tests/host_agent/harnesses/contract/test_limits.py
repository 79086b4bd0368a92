"""A provider that refuses in the middle of a turn, and answers again later."""

import time

import pytest

from host_agent.api.events import Noticed, TurnPostponed, TurnStarted
from host_agent.api.limits import TryNow
from tests.support.model import Fail, Say, Shell, anthropic_limit, openai_limit, overload
from tests.support.waiting import until

pytestmark = pytest.mark.slow
WAITING = {"mode": "full", "wait_for_limits": True, "outage_minutes": 60}


def used_up(agent, lifts_at):
    if agent == "claude":
        return anthropic_limit(lifts_at)
    return openai_limit(lifts_at) if agent == "codex" else Fail(402, "You are out of extra usage.")


async def test_a_refused_turn_goes_on_and_repeats_nothing(agent, rig, model):
    command = "echo ran >> proof; until [ -e go ]; do sleep 0.05; done"
    later = model.script(Say("Second."))
    async with rig.running(**WAITING):
        first = await rig.prompt(model.script(Shell(command), Say("First.")))
        second = await rig.prompt(later)
        await until("the command", lambda: rig.read("proof"))
        model.refusal = overload()
        (rig.project / "go").touch()
        assert (await rig.sees(TurnPostponed, first)).wait.problem.code == "provider_fault"
        model.refusal = used_up(agent, time.time() + 3 * 3600)
        await rig.order(TryNow)
        assert (await rig.sees(TurnPostponed, first, count=3)).wait.at_limit
        assert not rig.events(TurnStarted, second) and not model.starts(later)

        model.refusal = None
        await rig.order(TryNow)
        assert (await rig.ended(first)).answer == "First."
        assert (await rig.ended(second)).answer == "Second."
    assert rig.read("proof") == "ran\n" and not rig.events(Noticed)


async def test_a_large_prompt_is_not_sent_again_with_every_try(agent, rig, model):
    model.refusal = used_up(agent, time.time() + 3 * 3600)
    async with rig.running(**WAITING):
        turn = await rig.prompt(model.script(Say("Read.")) + " LOG" + " line" * 1000)
        for told in (1, 3, 5):
            await rig.sees(TurnPostponed, turn, count=told)
            model.refusal = None if told == 5 else model.refusal
            await rig.order(TryNow)
        assert (await rig.ended(turn)).answer == "Read."
    assert model.heard("user", last=True).count(" LOG") in (1, 2)
