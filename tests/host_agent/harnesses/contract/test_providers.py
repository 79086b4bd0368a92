"""What a harness must do when the host names the provider of its model."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from host_agent.harnesses.protocol import Conversation, Input, Launch, Provider
from host_agent.settings import HostSettings
from host_agent.system.processes import open_spawner
from host_agent.workstation.offer import load_harnesses
from tests.support.completions import Completions
from tests.support.harnesses import MODEL_KEY, agents, bare_environment
from tests.support.model import Fail, Say, Shell, scripted_model
from tests.support.responses import Responses
from tests.support.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.needs("providers")]

LENT, TOKEN = "org/qwen3:8b", "token-of-the-endpoint"
PATHS = {"messages": "/v1/messages", "responses": "/v1/responses", "chat": "/v1/chat/completions"}


class Permissive:
    conversation = None

    async def report(self, report):
        if isinstance(report, Conversation):
            self.conversation = report

    async def permit(self, action):
        return None


@pytest.fixture
async def lender():
    async with scripted_model() as lender:
        lender.speak(Responses)
        lender.speak(Completions)
        yield lender


@pytest.fixture
async def harness(rig, agent, model):
    """Its user is logged in with the usual vendor, `model`, and has a web proxy for all else."""
    agents()[agent].log_in(model, rig.home)
    own = dict.fromkeys(("ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY"), MODEL_KEY)
    own |= dict.fromkeys(
        ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"), f"X-Key: {MODEL_KEY}"
    )
    own |= {"HTTP_PROXY": model.url, "NO_PROXY": model.url.removeprefix("http://")}
    async with open_spawner(rig.root, bare_environment(rig.home) | own) as spawner:
        yield load_harnesses(HostSettings(harnesses=rig.settings["harnesses"]), spawner)[agent]


@asynccontextmanager
async def started(harness, launch, turn):
    """Yields a function that takes a turn."""
    agent = await harness.start(launch, lambda: None)
    try:
        yield lambda text: asyncio.wait_for(agent.run(Input(text), turn), 90)
    finally:
        await agent.close()


async def test_every_call_goes_to_the_provider_with_its_token_and_no_other(
    rig, agent, harness, model, lender
):
    for api in harness.capabilities.speaks:
        lender.calls.clear()
        launch = Launch(rig.project, LENT, provider=Provider(lender.url, TOKEN, api))
        async with started(harness, launch, Permissive()) as run:
            delegating = agents()[agent].delegate(task := lender.script(Say("Mine.")))
            result = await run(lender.script(Shell(f"touch {api}"), *delegating, Say("Done.")))
            assert (result.answer, result.usage.cost_usd, rig.read(api)) == ("Done.", None, "")
            if delegating:
                await until("the subagent", lambda task=task: lender.starts(task), seconds=90)
            assert TOKEN not in str([each.info["cmdline"] for each in rig.processes()])
        asked = [call for call in lender.calls if call[2]]
        assert {(path, json.loads(text)["model"]) for path, _, text in asked} == {
            (PATHS[api], LENT)
        }
        assert all(TOKEN in str(headers) for _, headers, _ in asked)
        assert MODEL_KEY not in str(lender.calls)
    assert model.calls == []


async def test_a_conversation_moves_to_a_provider_outlasts_its_errors_and_comes_back(
    rig, harness, model, lender
):
    usual, turn = Launch(rig.project), Permissive()
    async with started(harness, usual, turn) as run:
        await run("Remember the walrus. " + model.script(Say("Noted.")))
    provider = Provider(lender.url, TOKEN, harness.capabilities.speaks[0])
    lent = replace(usual, model=LENT, provider=provider, conversation=turn.conversation)
    async with started(harness, lent, turn) as run:
        for status in (400, 502):
            result = await run(lender.script(Fail(status, "gpu is offline")))
            assert "gpu is offline" in result.problem.detail
        assert (await run(lender.script(Say("Here.")))).answer == "Here."
    assert "walrus" in lender.heard("user", last=True)
    async with started(harness, replace(usual, conversation=turn.conversation), turn) as run:
        result = await run(model.script(Say("Back.")))
        assert (result.problem, result.answer) == (None, "Back.")
    assert model.requests[-1]["model"] == model.requests[0]["model"]
    assert TOKEN not in str(model.calls)
