"""What Pi and OpenCode report of the model's provider: limits, retries, compaction and cost."""

import asyncio
import json
import time
from contextlib import asynccontextmanager, suppress

import pytest

from host_agent.api.limits import LimitWindow
from host_agent.harnesses.limit_headers import lifts_at, windows_in
from host_agent.harnesses.protocol import Input, Launch, Spent
from host_agent.harnesses.provider_status import Compacting, LimitReached, LimitsUsed, Retrying
from host_agent.settings import HostSettings
from host_agent.system.processes import open_spawner
from host_agent.workstation.offer import load_harnesses
from tests.support.harnesses import agents, bare_environment
from tests.support.model import INPUT_TOKENS, Fail, Hold, Say, Shell, anthropic_limit, overload
from tests.support.waiting import until

HOURS = 3 * 3600


class Recorded:
    def __init__(self, agent):
        self.agent, self.reports = agent, []

    async def run(self, text, slash=False):
        self.reports.clear()
        return await self.agent.run(Input(text, slash=slash), self)

    async def report(self, report):
        self.reports.append(report)

    async def permit(self, action):
        return None

    def of(self, kind):
        return [report for report in self.reports if isinstance(report, kind)]


@asynccontextmanager
async def started(name, tmp_path, model):
    home = tmp_path / "home"
    settings = HostSettings(harnesses={name: agents()[name].table(model, home)})
    if name == "pi":
        quick = {"retry": {"baseDelayMs": 1}, "compaction": {"keepRecentTokens": 1}}
        (home / ".pi/agent/settings.json").write_text(json.dumps(quick))
    (tmp_path / "shop").mkdir()
    async with open_spawner(tmp_path, bare_environment(home)) as spawner:
        harness = load_harnesses(settings, spawner)[name]
        agent = await harness.start(Launch(tmp_path / "shop"), lambda: None)
        try:
            yield Recorded(agent)
        finally:
            await agent.close()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pi", "opencode"])
async def test_one_agent_tells_each_of_its_providers_troubles(name, tmp_path, model):
    async with started(name, tmp_path, model) as turn:
        result = await turn.run(model.script(Shell("true"), Say("Done.")))
        assert [(it.model, it.usage.input_tokens) for it in turn.of(Spent)] == [
            ("m", INPUT_TOKENS)
        ] * 2
        assert result.usage.input_tokens == 2 * INPUT_TOKENS and result.usage.cost_usd

        await turn.run("/compact", slash=True)
        assert turn.of(Compacting) == [Compacting(), Compacting(done=True)]

        model.refusal = overload()
        assert (await turn.run("hello")).problem.code == "provider_fault"
        assert [each.attempt for each in turn.of(Retrying)][:2] == [1, 2]

        model.refusal = Fail(429, "Rate limit reached", headers={"retry-after": str(HOURS)})
        assert (await turn.run("hello")).problem.code == "quota"
        assert turn.of(LimitReached)[-1].lifts_at == pytest.approx(time.time() + HOURS, abs=60)

        model.refusal = anthropic_limit(lifts := int(time.time()) + 2 * HOURS)
        model.headers = {"retry-after-ms": "1", "anthropic-ratelimit-unified-5h-utilization": "1"}
        assert (await turn.run("hello")).problem.code == "quota"
        assert turn.of(LimitReached)[-1] == LimitReached(lifts)
        assert turn.of(LimitsUsed)[-1].windows == (LimitWindow(minutes=300, used=1),)

        model.refusal = Fail(400, "You're out of extra usage. Add more and keep going.")
        assert (await turn.run("hello")).problem.code == "quota"
        assert not turn.of(LimitReached)

        model.refusal = None
        script = model.script(Shell("true"), Say("Half"), hold := Hold())
        running = asyncio.create_task(turn.run(script))
        await until("its words", lambda: hold.reached and "text=" in repr(turn.reports[-1]))
        running.cancel()
        with suppress(asyncio.CancelledError):
            await running
        calls = 2 if name == "pi" else 1  # OpenCode counts a call only once it has ended
        assert sum(each.usage.input_tokens for each in turn.of(Spent)) == calls * INPUT_TOKENS


def test_openais_headers_say_what_is_used_and_when_it_lifts():
    fields = {"used-percent": "100", "window-minutes": "10080", "reset-at": "1900000000"}
    headers = {f"x-codex-secondary-{name}": value for name, value in fields.items()}
    headers["x-codex-primary-used-percent"] = "nan"
    assert windows_in(headers) == (LimitWindow(minutes=10080, used=1, resets_at=1900000000),)
    assert lifts_at(headers) == 1900000000
    assert lifts_at({"retry-after": "Thu, 01 Jan 1970 00:01:00 GMT"}) == 60
    assert lifts_at({"retry-after": "soon"}) is None
