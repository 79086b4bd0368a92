"""Nothing of a guest's goes on once their share is over."""

import time

import pytest

from host_agent.api.sharing import SetShare
from host_agent.api.values import Share
from host_agent.link import guests
from host_agent.settings import HostSettings
from tests.support.agents.claude import table as claude
from tests.support.model import Call, Say
from tests.support.waiting import until

BOB = Share(project="shop", person="bob", rights=["prompt", "approve"])


def table(rig, share=("prompt", "approve")):
    shop = {"path": str(rig.project), "share": share}
    return {"projects": {"shop": shop}, "sh": "guests", "mode": "full", "max_mode": "full"}


async def end(rig):
    await rig.order(SetShare, share=BOB.model_copy(update={"rights": ()}))


async def run_out(rig):
    await rig.order(SetShare, share=BOB.model_copy(update={"until": time.time() + 0.3}))


async def forbid_in_the_settings(rig):
    await rig.host.reload(HostSettings.model_validate(table(rig, share=())))


@pytest.mark.parametrize("take_away", [end, run_out, forbid_in_the_settings])
async def test_a_guests_running_turn_stops_with_the_share(rig, take_away, monkeypatch):
    monkeypatch.setattr(guests, "RECHECK_SECONDS", 0.05)
    async with rig.running(**table(rig)):
        await rig.order(SetShare, share=BOB)
        turn = await rig.prompt("sleep 300", person="bob")
        await until("the command", rig.sleepers)
        await take_away(rig)
        ended = await rig.ended(turn)
        assert (ended.outcome, ended.problem.code) == ("stopped", "not_shared")
        assert not rig.sleepers()


@pytest.mark.slow
async def test_a_guests_warm_agent_and_its_background_command_end_with_the_share(rig, model):
    harnesses = {"claude": claude(model, rig.home)}
    async with rig.running(**table(rig), harness="claude", harnesses=harnesses):
        await rig.order(SetShare, share=BOB)
        background = Call("Bash", {"command": "sleep 300", "run_in_background": True})
        await rig.turn(model.script(background, Say("Started.")), person="bob")
        await until("the command", rig.sleepers)
        await end(rig)
        await until("the agent to end", lambda: not rig.processes())
