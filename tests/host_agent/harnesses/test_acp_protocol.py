"""Logging in, modes and cancelling, against an agent that holds its client to the protocol."""

import sys

import pytest

from host_agent.api import events
from tests.host_agent.rig import Rig
from tests.support.waiting import until

# Notes each method that it is sent in the file `heard`. A prompt of `wait` asks for a permission.
AGENT = """
import json, os, sys

def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

def update(**update):
    send(method="session/update", params={"sessionId": "s", "update": update})

methods = [{"id": name, "name": name} for name in os.environ.get("METHODS", "").split()]
modes = [{"id": name, "name": name} for name in ("default", "plan", "acceptEdits")]
mode, logged_in, prompt = os.environ.get("MODE", "default"), not methods, None
for line in sys.stdin:
    request = json.loads(line)
    method, params = request.get("method"), request.get("params", {})
    with open("heard", "a") as heard:
        print(method or request["result"]["outcome"]["outcome"], file=heard)
    result = {"protocolVersion": 1, "authMethods": methods, "stopReason": "end_turn"}
    result |= {"sessionId": "s", "modes": {"currentModeId": mode, "availableModes": modes}}
    if method == "authenticate":
        logged_in = params["methodId"] == "acme-api-key"
    elif method == "session/new" and not logged_in:
        send(id=request["id"], error={"code": -32000, "message": "Authentication required"})
        continue
    elif method == "session/set_mode":
        mode = params["modeId"]
    elif method == "session/prompt" and params["prompt"][0]["text"].endswith("wait"):
        prompt, call = request, {"toolCallId": "c", "kind": "execute", "title": "sh"}
        asking = {"sessionId": "s", "toolCall": call | {"rawInput": {"command": "touch x"}}}
        send(id="mine", method="session/request_permission", params=asking | {"options": []})
        continue
    elif method == "session/prompt":
        update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": mode})
        mode = "acceptEdits"
        update(sessionUpdate="current_mode_update", currentModeId=mode)
    elif method is None:
        cost = {"currency": "USD", "amount": 0.25}
        update(sessionUpdate="usage_update", used=1, size=9, cost=cost)
        send(id=prompt["id"], result={"stopReason": "cancelled"})
    if method and "id" in request:
        send(id=request["id"], result=result)
"""


def running(tmp_path, **environment):
    table = {"kind": "acp", "command": sys.executable, "args": ["-c", AGENT], "env": environment}
    return Rig(tmp_path, harness="acme", harnesses={"acme": table}).running()


@pytest.mark.parametrize(
    "environment",
    [{"METHODS": "acme-api-key"}, {"METHODS": "browser acme-api-key", "ACME_API_KEY": "invented"}],
    ids=["the only way", "the one whose key is set"],
)
async def test_an_agent_that_demands_a_login_is_logged_in(tmp_path, environment):
    async with running(tmp_path, **environment) as host:
        assert (await host.turn("hello")).outcome == "done"


async def test_no_way_to_log_in_is_guessed(tmp_path):
    async with running(tmp_path, METHODS="browser acme-api-key") as host:
        assert (await host.turn("hello")).problem.code == "login_expired"
    assert "authenticate" not in host.read("heard")


@pytest.mark.parametrize(("opens_in", "runs_in"), [("acceptEdits", "default"), ("plan", "plan")])
async def test_an_agent_is_taken_out_of_a_mode_that_would_not_ask(tmp_path, opens_in, runs_in):
    async with running(tmp_path, MODE=opens_in) as host:
        assert (await host.turn("hello")).answer == runs_in
        assert (await host.turn("again")).answer == "default"


async def test_stop_cancels_the_prompt_and_its_request_and_counts_the_cost(tmp_path):
    async with running(tmp_path) as host:
        turn = await host.prompt("wait")
        await host.asked(turn)
        await host.stop(turn)
        ended = await host.sees(events.TurnEnded)
        await until("the agent to end", lambda: not host.processes())
    assert sorted(host.read("heard").split()[-2:]) == ["cancelled", "session/cancel"]
    assert (ended.outcome, ended.usage.cost_usd) == ("stopped", 0.25)
