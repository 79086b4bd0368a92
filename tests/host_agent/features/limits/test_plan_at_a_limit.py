import time

from host_agent import agent
from host_agent.api.events import TurnPostponed
from host_agent.api.values import Problem
from host_agent.harnesses.provider_status import LimitReached
from tests.host_agent.features.plans.stage import Cast, Stage, step
from tests.host_agent.features.review.repository import Repository


class LoggedIn(Cast):
    async def obstacle(self):
        return None


async def test_a_plan_waits_and_follows_its_sessions_change_of_agent(rig, monkeypatch):
    one, two, load = LoggedIn(), LoggedIn(), agent.load_harnesses
    agents = {"one": one, "two": two}
    monkeypatch.setattr(
        agent, "load_harnesses", lambda *given: {"shell": load(*given)["shell"]} | agents
    )
    stage = Stage(rig, one, Repository.create(rig.project, {"price.py": "TOTAL = 1\n"}))
    async with rig.running(harness="one", mode="auto", wait_for_limits=True):
        await stage.allowed(step("a"), step("b", "true", "a"))
        played = await stage.turn()
        await played.turn.report(LimitReached(time.time() + 3600))
        played.end(problem=Problem(code="quota"))
        await rig.sees(TurnPostponed)
        await stage.reaches("working")

        stage.cast = two
        await rig.configure(harness="two")
        assert "Do a" in (await stage.work()).text
        await stage.work()
        await stage.reaches("ended")
