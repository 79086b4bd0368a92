"""What Claude Code says of its provider reaches the journal, on its real binary."""

import time

import pytest

from host_agent.api import events
from host_agent.api.spending import ReportUsage
from tests.host_agent.harnesses.test_claude_project import put
from tests.host_agent.rig import Rig
from tests.support.agents.claude import table as claude
from tests.support.harnesses import MODEL_KEY
from tests.support.model import INPUT_TOKENS, Fail, Hold, Messages, Say, anthropic_limit, overload

pytestmark = pytest.mark.slow


@pytest.fixture
def rig(tmp_path, model):
    """With a subscription."""
    table = claude(model, tmp_path / "home")
    del table["env"]["ANTHROPIC_API_KEY"]
    table["env"]["CLAUDE_CODE_MAX_RETRIES"] = "1"
    login = {"accessToken": MODEL_KEY, "expiresAt": 2**42, "scopes": ["user:inference"]}
    login["subscriptionType"] = "max"
    put(tmp_path / "home", {".claude/.credentials.json": {"claudeAiOauth": login}})
    waiting = {"wait_for_limits": True, "outage_minutes": 5}
    return Rig(tmp_path, harness="claude", harnesses={"claude": table}, **waiting)


async def test_a_limit_holds_the_turn_until_it_lifts(host, model):
    model.refusal = anthropic_limit(lifts := int(time.time()) + 9000)
    wait = (await host.sees(events.TurnPostponed, await host.prompt("hello"))).wait
    assert (wait.at_limit, wait.lifts_at) == (True, lifts)


async def test_how_much_of_each_limit_is_used_is_known(host, model):
    later = int(time.time()) + 9000
    said = {"status": "allowed", "5h-utilization": 0.42, "7d-utilization": 0.1}
    said |= {"5h-reset": later, "7d-reset": later}
    model.headers = {f"anthropic-ratelimit-unified-{k}": str(v) for k, v in said.items()}
    await host.turn(model.script(Say("Hello.")))
    [limits] = (await host.order(ReportUsage, days=1)).limits
    assert {each.minutes: each.used for each in limits.windows} == {300: 0.42, 10080: 0.1}


async def test_a_retry_shows_at_once_and_an_overload_is_waited_out(host, model):
    model.refusal = overload()
    turn = await host.prompt("hello")
    assert (await host.sees(events.Delayed, turn)).why.detail == "529 overloaded"
    assert (await host.sees(events.TurnPostponed, turn)).wait.problem.code == "provider_fault"


async def test_a_wait_that_the_provider_asks_for_is_shown(rig, model):
    rig.settings["harnesses"]["claude"]["env"]["ANTHROPIC_API_KEY"] = MODEL_KEY
    model.refusal = Fail(429, headers={"retry-after": "25"})
    async with rig.running() as host:
        delayed = await host.sees(events.Delayed, await host.prompt("hello"))
    assert (delayed.why.code, delayed.why.detail) == ("retrying", "429 rate limit")


async def test_compaction_is_shown(host, model):
    await host.turn(model.script(Say("Hello.")))
    await host.turn("/compact", slash=True)
    assert [each.why.code for each in host.events(events.Delayed)] == ["compacting", "compacted"]


async def test_a_refusal_is_not_worded_as_a_passing_fault(host, model):
    class Refusing(Messages):
        def closing(self):
            self._stop_reason = "refusal"
            return super().closing()

    model.speak(Refusing)
    assert (await host.turn(model.script(Say("No")))).problem.code == "model_refused"


async def test_a_turn_that_is_stopped_in_its_first_call_has_a_cost(rig, model):
    async with rig.running() as host:
        await host.configure(model="claude-sonnet-4-5")
        turn = await host.prompt(model.script(Say("Thinking"), Hold()))
        await host.sees(events.Text, turn)
        await host.stop(turn)
        usage = (await host.ended(turn)).usage
    assert usage.input_tokens == INPUT_TOKENS and usage.cost_usd > 0
