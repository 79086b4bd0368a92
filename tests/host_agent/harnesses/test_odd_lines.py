"""Lines that no harness should write, and that must not cost a turn."""

import json

import pytest

from bench.fuzz.harnesses import Played
from bench.fuzz.target import load
from host_agent.errors import ProblemError
from host_agent.harnesses.codex.messages import Opened
from host_agent.harnesses.codex.server import AppServer

WILD = [-1, 2**63, float("nan"), float("inf")]


def check(harness, *lines):
    """Raises unless the turn ends properly, with figures that can be added up."""
    load(harness).check("\n".join(map(json.dumps, lines)).encode())


@pytest.mark.parametrize("wild", WILD)
def test_a_wild_count_or_cost_is_left_out(wild):
    spent = {"model_usage_since_last_result": {"m": {"costUSD": wild}}}
    check("claude", {"type": "result", "usage": {"input_tokens": wild}} | spent)
    usage = {"input": 1, "output": wild, "cost": {"total": wild}}
    check("pi", {"type": "compaction_end", "result": {"usage": usage}})
    cost = {"currency": "USD", "amount": wild}
    update = {"sessionUpdate": "usage_update", "used": 1, "size": 1, "cost": cost}
    check("acp", {"method": "session/update", "params": {"sessionId": "s", "update": update}})


def test_codex_may_repeat_itself_or_send_odd_fields():
    error = {"codexErrorInfo": {"httpConnectionFailed": {"httpStatusCode": "502"}}}
    ended = {"threadId": "t", "turn": {"status": "failed", "error": error}}
    check(
        "codex",
        *[{"id": 1, "result": {}}] * 2,
        {"method": "serverRequest/resolved", "params": {"requestId": []}},
        *[{"method": "turn/completed", "params": ended}] * 2,
    )


@pytest.mark.parametrize("reply", [{}, {"result": 1}, {"error": "no"}, {"error": {"message": 1}}])
async def test_a_reply_of_codex_that_cannot_be_read_is_a_named_problem(reply):
    server = AppServer(Played(json.dumps({"id": 1} | reply).encode()))
    with pytest.raises(ProblemError) as raised:
        await server.call("thread/start", Opened)
    assert raised.value.problem.code == "harness_failed"
    await server.close()
