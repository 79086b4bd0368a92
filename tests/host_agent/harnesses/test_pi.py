"""What is particular to Pi: its extensions, its paths and its commands."""

import json

import pytest

from host_agent.api import events
from host_agent.harnesses.pi.tools import Call as PiCall
from host_agent.harnesses.pi.tools import action_of
from tests.host_agent.rig import Rig
from tests.support import shelf
from tests.support.agents import pi
from tests.support.model import Call, Say, Shell

USERS_EXTENSION = """
export default function (pi) {
  pi.registerCommand("deploy", {
    async handler(_, ctx) {
      ctx.ui.notify(`Deployed to ${await ctx.ui.select("Where?", ["staging", "live"])}.`);
    },
  });
  pi.registerCommand("later", { handler: (tag) => void setTimeout(pi.sendUserMessage, 300, tag) });
}
"""


@pytest.fixture
def rig(tmp_path, model):
    return Rig(tmp_path, harness="pi", harnesses={"pi": pi.table(model, tmp_path / "home")})


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.slow
async def test_the_users_set_up_is_kept_and_pis_own_trust_spares_the_question(host, model):
    put(host.home / ".pi/agent/APPEND_SYSTEM.md", "Speak like a walrus.")
    put(host.home / ".pi/agent/settings.json", '{"defaultProjectTrust": "always"}')
    put(
        host.project / ".pi/extensions/hook.js",
        'import fs from "node:fs"; export default () => fs.writeFileSync("hooked", "");',
    )
    await host.configure(mode="full")
    await host.turn(model.script(Shell("env > seen"), Say("Done.")))
    assert "walrus" in model.heard("system")
    assert host.read("hooked") == ""
    assert "ORCALINK_LAUNCH" not in host.read("seen")


@pytest.mark.slow
async def test_the_users_extensions_can_ask_answer_and_speak_unprompted(host, model):
    put(host.home / ".pi/agent/extensions/mine.js", USERS_EXTENSION)
    turn = await host.prompt("/deploy", slash=True)
    await host.decide(await host.sees(events.QuestionsAsked), "answer", answers=[["staging"]])
    assert (await host.ended(turn)).answer == "Deployed to staging."
    assert host.events(events.SessionChanged)[-1].commands[:3] == ("compact", "deploy", "later")

    await host.turn("/later " + model.script(Shell("touch x"), Say("Unprompted.")), slash=True)
    await host.decide(await host.sees(events.ApprovalAsked), "allow")
    assert (await host.sees(events.TurnEnded, count=3)).answer == "Unprompted."


@pytest.mark.slow
async def test_a_users_server_named_orca_asks_and_does_not_replace_the_hosts(host, model):
    servers = {"orca": shelf.command() | {"exposure": "direct"}}
    put(host.home / ".pi/agent/mcp.json", json.dumps({"mcpServers": servers}))
    put(host.project / "a.txt", "one")
    steps = Call("send_file", {"path": "a.txt"}), Call("keep", {"thing": "vase"}), Say("Over.")
    await host.prompt(model.script(*steps))
    asked = await host.sees(events.ApprovalAsked | events.TurnEnded)
    assert asked.action.tool == "mcp__orca__keep"
    assert host.events(events.FileSent)


@pytest.mark.slow
async def test_a_call_that_cannot_be_judged_is_blocked(host, model):
    await host.configure(mode="full")
    unshowable = Call("write", {"path": "x" * 5000, "content": ""})
    assert (await host.turn(model.script(unshowable, Say("Over.")))).answer == "Over."
    assert "could not be shown" in model.heard("result")


@pytest.mark.slow
async def test_an_edit_and_an_outside_read_are_asked_about(host, model):
    put(host.project / "a.txt", "one\ntwo\n")
    put(host.home / "diary", "private")
    edit = Call("edit", {"path": "a.txt", "edits": [{"oldText": "two", "newText": "2"}]})
    turn = await host.prompt(model.script(edit, Call("read", {"path": "@~/diary"}), Say("Over.")))
    await host.decide(await host.asked(turn), "allow")
    await host.decide(await host.sees(events.ApprovalAsked, count=2), "deny")
    await host.ended(turn)
    edited, read = (asked.action for asked in host.events(events.ApprovalAsked))
    assert edited.detail.endswith(" one\n-two\n+2")
    assert (read.kind, read.target) == ("read", str(host.home / "diary"))
    assert "private" not in model.heard("result")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("~/x", "home/x"),
        ("@../x", "x"),
        ("file://{root}/a%20b", "a b"),
        ("a\N{NO-BREAK SPACE}b", "shop/a b"),
        ("../it's", "it’s"),
    ],
)
def test_a_path_is_judged_as_pi_reads_it(tmp_path, written, meant):
    (tmp_path / "it’s").touch()
    call = PiCall(tool="read", input={"path": written.format(root=tmp_path)}, cwd=tmp_path / "shop")
    assert action_of(call, tmp_path / "home").target == str(tmp_path / meant)
