"""What small models send under llama.cpp and its like. None of it hangs a turn or skips a card."""

import json

import pytest

from host_agent.api import events
from tests.host_agent.rig import Rig
from tests.support.agents import opencode, pi
from tests.support.completions import Completions
from tests.support.model import Call, Say, Shell

pytestmark = pytest.mark.slow


class Sloppy(Completions):
    """Sends arguments that are text as they are, in small pieces, and gives every call one id."""

    def play(self, step):
        if isinstance(step, Shell):
            step = Call("bash", {"command": step.command})
        if not isinstance(step, Call):
            return super().play(step)
        self._finish_reason = "tool_calls"
        text = step.arguments if isinstance(step.arguments, str) else json.dumps(step.arguments)
        first = {"id": "call_0", "type": "function", "function": {"name": step.tool}}
        pieces = ({"function": {"arguments": text[at : at + 3]}} for at in range(0, len(text), 3))
        return "".join(self._chunk({"tool_calls": [{"index": 0} | it]}) for it in (first, *pieces))


@pytest.fixture(params=["pi", "opencode"])
def rig(request, tmp_path, model):
    model.speak(Sloppy)
    if request.param == "pi":
        table, file = pi.table(model, tmp_path / "home"), tmp_path / "home/.pi/agent/models.json"
        served = file.read_text().replace("anthropic-messages", "openai-completions")
        file.write_text(served.replace('/pi"', '/v1"'))
    else:
        table = opencode.table(model, tmp_path / "home")
        served = table["env"]["OPENCODE_CONFIG_CONTENT"].replace("/opencode/v1", "/v1")
        table["env"]["OPENCODE_CONFIG_CONTENT"] = served.replace("/anthropic", "/openai-compatible")
    return Rig(tmp_path, harness=request.param, harnesses={request.param: table}, mode="ask")


async def test_bad_calls_fail_alone_and_each_good_one_is_asked_about(host, model):
    bad = [
        Call("make_coffee", {"cups": 2}),
        Call("bash", {"cmd": "touch wrong"}),
        Call("bash", {"command": {"touch": "wrong"}}),
        Call("bash", "touch wrong"),
        Call("bash", '["touch wrong"]'),
        Call("write", ""),
    ]
    turn = await host.prompt(model.script(*bad, Shell("touch one"), Shell("touch two"), Say("Ok.")))
    for count, name in enumerate(["one", "two"], 1):
        asked = await host.sees(events.ApprovalAsked | events.TurnEnded, turn, count)
        assert asked.action.detail == f"touch {name}" and host.read(name) is None
        await host.decide(asked, "allow")
    assert (await host.ended(turn)).answer == "Ok."
    assert sorted(path.name for path in host.project.iterdir()) == ["one", "two"]
    started = [each.call for each in host.events(events.ToolCalled)]
    assert len(set(started)) == len(bad) + 2

    half = Say("Half an emoji: \ud83d"), Shell("echo \ud83d > cut"), Say("Cut \ud83d")
    await host.configure(mode="full")
    assert (await host.turn(model.script(*half))).answer.startswith("Cut")
    assert (await host.turn(model.script())).problem.code == "empty_answer"
