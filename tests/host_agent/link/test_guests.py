"""Nothing of a guest's goes on once their share is over."""

import time

import pytest

from host_agent.api.events import SessionChanged
from host_agent.api.invokes import Configure
from host_agent.api.sharing import SetShare
from host_agent.api.values import Setup, Share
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


async def narrow(rig):
    await rig.order(SetShare, share=BOB.model_copy(update={"rights": ("prompt",)}))


async def set_mode(rig, mode, person):
    assert await rig.refusal(Configure, setup=Setup(mode=mode), person=person) is None


async def mode_of(rig):
    await rig.catch_up()
    return rig.events(SessionChanged)[-1].setup.mode


async def always(rig, command, person):
    turn = await rig.prompt(command)
    assert await rig.decide(await rig.asked(turn), "always", person=person) is None
    await rig.ended(turn)


@pytest.mark.parametrize("take_away", [end, narrow, run_out, forbid_in_the_settings])
async def test_a_guests_always_and_mode_end_with_the_share(rig, take_away, monkeypatch):
    monkeypatch.setattr(guests, "RECHECK_SECONDS", 0.05)
    async with rig.running(**table(rig) | {"mode": "ask"}):
        await rig.order(SetShare, share=BOB)
        await always(rig, "touch bobs", "bob")
        await always(rig, "touch adas", "ada")
        await rig.turn("touch bobs")
        await set_mode(rig, "auto", "bob")
        await set_mode(rig, "full", "bob")
        await rig.turn("touch other")
        changes = len(rig.events(SessionChanged))
        await take_away(rig)
        await rig.sees(SessionChanged, count=changes + 1)
        assert await mode_of(rig) == "ask"
        await rig.turn("touch adas")
        await rig.asked(await rig.prompt("touch bobs"))


@pytest.mark.parametrize(
    ("choices", "left"),
    [
        ("bob:full", "ask"),
        ("bob:plan", "plan"),
        ("bob:full ada:full", "full"),
        ("ada:auto bob:plan bob:full", "auto"),
        ("ada:plan bob:ask", "plan"),
        ("bob:auto eve:full", "full"),
    ],
)
async def test_only_a_mode_that_the_guest_raised_falls_back(rig, choices, left):
    async with rig.running(**table(rig) | {"mode": "ask"}):
        await rig.order(SetShare, share=BOB)
        await rig.order(SetShare, share=BOB.model_copy(update={"person": "eve"}))
        for person, mode in (choice.split(":") for choice in choices.split()):
            await set_mode(rig, mode, person)
        await end(rig)
        assert await mode_of(rig) == left


async def test_what_a_guest_granted_ends_with_a_share_that_ended_while_the_host_was_down(rig):
    async with rig.running(**table(rig) | {"mode": "ask"}):
        await rig.order(SetShare, share=BOB)
        await rig.turn("true", person="bob", setup=Setup(mode="full"))
    async with rig.running(**table(rig) | {"mode": "ask"}):
        await rig.turn("touch x")
    async with rig.running(**table(rig, share=()) | {"mode": "ask"}):
        await rig.asked(await rig.prompt("touch x"))
