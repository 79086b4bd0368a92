"""Harnesses that go on after they seem to end, fall silent, or are not the version expected."""

import json
import sys

import pytest

from host_agent.api import events
from host_agent.harnesses.codex.server import AppServer
from host_agent.system.processes import open_spawner
from tests.host_agent.rig import Rig
from tests.support.agents import pi
from tests.support.model import Say, Shell

# Answers whatever it is asked, but has not loaded the host's extension.
OLD_PI = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)["type"]
    print(json.dumps({"type": "response", "command": asked, "success": True}), flush=True)
"""


@pytest.fixture
def rig(tmp_path, model):
    table = pi.table(model, tmp_path / "home")
    return Rig(tmp_path, harness="pi", harnesses={"pi": table}, mode="full")


@pytest.mark.slow
async def test_a_compaction_neither_ends_a_turn_nor_shifts_the_next(rig, model):
    always = {"enabled": True, "reserveTokens": 10**6, "keepRecentTokens": 1}
    (rig.home / ".pi/agent/settings.json").write_text(json.dumps({"compaction": always}))
    async with rig.running():
        for word in ("One.", "Two.", "Three."):
            assert (await rig.turn(model.script(Say(word)))).answer == word
    assert len(rig.events(events.TurnEnded)) == 3
    [transcript] = rig.home.rglob("*.jsonl")
    assert '"type":"compaction"' in transcript.read_text()


@pytest.mark.slow
async def test_a_quiet_command_outlasts_the_idle_and_approval_clocks(rig, model):
    async with rig.running(idle_minutes=0.001, approval_hours=0.05 / 3600):
        ended = await rig.turn(model.script(Shell("sleep 1; echo built > proof"), Say("Built.")))
    assert (ended.answer, rig.read("proof")) == ("Built.", "built\n")


async def test_a_pi_that_would_not_ask_is_refused(rig):
    table = {"command": sys.executable, "args": ["-c", OLD_PI]}
    async with rig.running(harnesses={"pi": table}):
        assert (await rig.turn("hello")).problem.code == "harness_outdated"


async def fails(_method, _request):
    raise KeyError


@pytest.mark.parametrize("handlers", [{}, {"answer": fails}], ids=["unknown", "failing"])
async def test_every_request_of_codex_gets_an_answer(tmp_path, handlers):
    asks = """echo '{"id": 7, "method": "not/invented"}'; head -n 1 > reply"""
    async with open_spawner(tmp_path, {}) as spawner:
        server = AppServer(
            await spawner.spawn(["sh", "-c", asks], tmp_path, talks=True), **handlers
        )
        await server.reading
        await server.close()
    reply = json.loads((tmp_path / "reply").read_text())
    assert (reply["id"], reply["error"]["code"]) == (7, -32601)
