import pytest

from host_agent.api import desktop as api
from host_agent.api.sharing import SetShare
from tests.support.agents import claude
from tests.support.model import Call, Hold, Say
from tests.support.waiting import until

pytestmark = pytest.mark.slow
ASK = Call("ask_for_hands", {"task": "Log in to the shop."})
WAIT = Call("ask_for_hands")


@pytest.fixture
def agent(idle_desk, model):
    return {"harness": "claude", "harnesses": {"claude": claude.table(model, idle_desk.home)}}


@pytest.fixture
async def desk(idle_desk, agent, screen):
    async with idle_desk.showing(screen.environment, **agent):
        yield idle_desk


async def test_an_agent_waits_until_the_person_answers(desk, model):
    turn = await desk.prompt(model.script(ASK, Say("Then I cannot.")))
    asked = await desk.ending(api.HandsAsked)
    assert (asked.task, desk.entries[-1].turn) == ("Log in to the shop.", turn)
    assert await desk.refusal(api.SayDone, request=asked.request, done=False) is None
    assert (await desk.ended(turn)).outcome == "done"
    assert "will not do it" in model.heard("result")
    assert await desk.refusal(api.SayDone, request=asked.request) == "desktop_not_waiting"


async def test_a_request_outlives_a_call_but_not_its_turn(desk, model, monkeypatch):
    monkeypatch.setattr("host_agent.features.desktop.assistance.CALL_SECONDS", 0)
    between = Hold()
    another = Call("ask_for_hands", {"task": "Close the dialog."})
    turn = await desk.prompt(model.script(ASK, ASK, between, WAIT, another, Say("Bye.")))
    await until("two calls", lambda: between.reached, 60)
    assert "Not done yet" in model.heard("result")
    (asked,) = await desk.journalled(api.HandsAsked)
    await desk.order(api.SayDone, request=asked.request)
    between.release()

    await desk.ended(turn)
    assert "it is done" in model.heard("result")
    while len(settled := await desk.journalled(api.HandsSettled)) < 2:
        pass
    assert [(each.settlement, each.by) for each in settled] == [("done", "ada"), ("void", "")]


async def test_a_request_that_nobody_answers_lapses(desk, model, monkeypatch):
    monkeypatch.setattr("host_agent.features.desktop.assistance.REQUEST_SECONDS", 0.1)
    await desk.turn(model.script(ASK, Say("Over to you.")))
    assert "Nobody answered" in model.heard("result")
    assert (await desk.ending(api.HandsSettled)).settlement == "timed_out"


@pytest.mark.parametrize("desktop", ["off", "view"])
async def test_the_tool_is_not_offered_without_control(idle_desk, agent, model, desktop):
    async with idle_desk.showing({}, desktop=desktop, **agent):
        await idle_desk.turn(model.script(Say("Hello.")))
    assert "send_file" in str(model.requests) and "ask_for_hands" not in str(model.requests)


async def test_without_a_screen_the_agent_is_told_at_once(idle_desk, agent, model):
    async with idle_desk.showing({}, **agent):
        await idle_desk.turn(model.script(ASK, Say("Over to you.")))
        assert await idle_desk.journalled(api.HandsAsked) == []
    assert "Nobody can reach this screen (no display)" in model.heard("result")


async def test_a_guest_without_the_desktop_can_only_decline(idle_desk, agent, model, screen):
    share = {"project": "shop", "person": "bo", "rights": ["prompt"]}
    async with idle_desk.showing(screen.environment, **agent) as desk:
        assert await desk.refusal(SetShare, share=share) is None
        turn = await desk.prompt(model.script(ASK, Say("Then I cannot.")), person="bo")
        asked = await desk.ending(api.HandsAsked)
        assert asked.by_owner
        for person, done in (("bo", True), ("cy", False)):
            refusal = await desk.refusal(
                api.SayDone, request=asked.request, done=done, person=person
            )
            assert refusal == "desktop_not_yours"
        assert not await desk.refusal(api.SayDone, request=asked.request, done=False, person="bo")
        await desk.ended(turn)
    assert "will not do it" in model.heard("result")
