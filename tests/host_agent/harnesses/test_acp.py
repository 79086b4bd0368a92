"""What is particular to ACP: an agent that declares nothing, and OpenCode's ways."""

import json
import sys

import pytest

from host_agent.api import events, invokes
from host_agent.api.values import Setup
from host_agent.harnesses.acp.opencode.permissions import without_allows
from host_agent.harnesses.acp.opencode.settings import INLINE_SETTINGS
from tests.host_agent.rig import Rig
from tests.support.agents import opencode
from tests.support.model import Call, Say, Shell

# Sends each prompt's last line to the host as a request, and answers with the host's reply.
ECHO_AGENT = """
import json, sys

def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

def update(**update):
    send(method="session/update", params={"sessionId": "s", "update": update})

for line in sys.stdin:
    request = json.loads(line)
    result = {"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"}
    if request["method"] == "session/prompt":
        print("A stray log line.")
        update(sessionUpdate="not_invented_yet")
        method, params = json.loads(request["params"]["prompt"][0]["text"].splitlines()[-1])
        send(id="mine", method=method, params={"sessionId": "s", **params})
        update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": input()})
    send(id=request["id"], result=result)
"""


@pytest.fixture
def rig(tmp_path, model):
    tables = {
        "opencode": opencode.table(model, tmp_path / "home"),
        "echo": {"kind": "acp", "command": sys.executable, "args": ["-c", ECHO_AGENT]},
    }
    return Rig(tmp_path, harness="echo", harnesses=tables)


def request(method, **params):
    return json.dumps([method, params])


async def test_without_a_command_it_is_not_offered_and_says_what_it_needs(rig):
    async with rig.running(harness="acp", harnesses={}):
        assert (await rig.turn("hello")).problem.code == "acp_no_command"


async def test_a_request_for_what_the_host_does_not_offer_is_refused(host):
    write = request("fs/write_text_file", path=str(host.project / "x"), content="")
    for asked in (write, request("not/invented"), request("_vendor/extra")):
        assert json.loads((await host.turn(asked)).answer)["error"]["code"] == -32601
    assert host.read("x") is None


async def test_each_file_of_an_edit_is_judged_and_always_is_never_granted(host):
    await host.configure(mode="auto")
    paths = host.project / "inside", host.root / "outside"
    diffs = [{"type": "diff", "path": str(path), "newText": "new"} for path in paths]
    options = [
        {"optionId": kind, "name": "", "kind": kind} for kind in ("allow_always", "allow_once")
    ]
    call = {"toolCallId": "c", "kind": "edit", "content": diffs}
    turn = await host.prompt(request("session/request_permission", toolCall=call, options=options))
    asked = await host.asked(turn)
    assert asked.action.target == str(paths[1])
    await host.decide(asked, "always")
    reply = json.loads((await host.ended(turn)).answer)
    assert reply["result"]["outcome"]["optionId"] == "allow_once"


async def test_a_form_is_asked_as_questions(host):
    fields = {
        "where": {"type": "string", "oneOf": [{"const": "eu", "title": "Europe"}]},
        "parts": {"type": "array", "items": {"type": "string", "enum": ["api", "web"]}},
        "copies": {"type": "integer"},
        "sure": {"type": "boolean"},
    }
    form = {"mode": "form", "message": "Deploy?", "requestedSchema": {"properties": fields}}
    turn = await host.prompt(request("elicitation/create", **form))
    asked = await host.sees(events.QuestionsAsked)
    assert [len(question.choices) for question in asked.questions] == [1, 2, 0, 2]
    await host.decide(asked, "answer", answers=[["Europe"], ["api", "web"], [" ３"], ["✓"]])
    filled = json.loads((await host.ended(turn)).answer)["result"]["content"]
    assert filled == {"where": "eu", "parts": ["api", "web"], "copies": 3, "sure": True}


async def test_an_agent_that_cannot_resume_or_list_says_so(rig):
    for _ in range(2):
        async with rig.running():
            assert (await rig.turn(request("not/invented"))).outcome == "done"
            assert not (await rig.order(invokes.ListModels, setup=Setup())).models
    assert [notice.problem.code for notice in rig.events(events.Noticed)] == ["context_lost"]


@pytest.mark.slow
async def test_opencode_asks_once_about_an_outside_read_and_hears_why_not(host, model):
    (host.project / "inside").write_text("")
    (host.home / "diary").write_text("")
    reads = [Call("read", {"filePath": str(path)}) for path in ("inside", host.home / "diary")]
    await host.configure(harness="opencode")
    turn = await host.prompt(model.script(*reads, Shell("touch x"), Say("Over.")))
    read = await host.asked(turn)
    assert (read.action.kind, read.action.target) == ("read", str(host.home / "diary"))
    await host.decide(read, "allow")
    await host.decide(await host.sees(events.ApprovalAsked, count=2), "deny", reason="not today")
    assert (await host.ended(turn)).answer == "Over."
    assert "not today" in model.heard("user")

    assert "init" in host.events(events.SessionChanged)[-1].commands
    await host.turn("/init", slash=True)
    assert "AGENTS.md" in model.heard("user", last=True)


def test_what_opencodes_settings_deny_stays_denied_and_its_inline_ones_are_kept():
    resolved = {"agent": {"build": {"permission": {"bash": {"*": "allow", "rm *": "deny"}}}}}
    inline = '{"agent": {"build": {"model": "a/b"}}, // mine\n}'
    [written] = without_allows(resolved, {INLINE_SETTINGS: inline}).values()
    build = json.loads(written)["agent"]["build"]
    assert (build["model"], build["permission"]["bash"]) == ("a/b", {"*": "ask", "rm *": "deny"})
