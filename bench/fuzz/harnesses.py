"""The lines that each harness writes, followed by a proper end of its turn.

Whatever came before, the turn ends with a result or a named problem, and what it reported can be
journalled and added up.
"""

import asyncio
import json
import math
from collections.abc import Awaitable, Callable
from pathlib import Path
from types import SimpleNamespace

from pydantic import BaseModel

from bench.fuzz.target import Target, swap_value
from host_agent.api.values import Usage
from host_agent.errors import ProblemError
from host_agent.harnesses.acp import client as acp_client
from host_agent.harnesses.acp import exchange as acp_exchange
from host_agent.harnesses.acp import pipes as acp_pipes
from host_agent.harnesses.claude.agent import ClaudeAgent
from host_agent.harnesses.claude.loaded import Loaded
from host_agent.harnesses.claude.settings import UserFiles
from host_agent.harnesses.claude.transcripts import TranscriptFile
from host_agent.harnesses.codex import exchange as codex_exchange
from host_agent.harnesses.codex.messages import Message
from host_agent.harnesses.codex.server import AppServer
from host_agent.harnesses.pi import exchange as pi_exchange
from host_agent.harnesses.pi.frames import frames_of
from host_agent.harnesses.protocol import Launch, Report, Result, Spent

LAUNCH = Launch(Path("/shop"))
MOST_LINES = 30


class Played:
    """Stands in for a `Child` that has written these lines."""

    exit_code, last_words = 0, ""

    def __init__(self, lines: bytes) -> None:
        self.stdout = asyncio.StreamReader()
        self.stdout.feed_data(lines)
        self.stdout.feed_eof()
        self.stdin = SimpleNamespace(write=len, drain=self.wait)

    async def wait(self) -> None:
        """It has exited."""

    end = wait


class Turn:
    async def report(self, report: Report) -> None:
        if isinstance(report, BaseModel):
            json.dumps(report.model_dump(), allow_nan=False)
        elif isinstance(report, Spent):
            _check_usage(report.usage)


def _check_usage(usage: Usage) -> None:
    assert all(0 <= count < 2**53 for count in (usage.input_tokens, usage.output_tokens))
    assert 0 <= (usage.cost_usd or 0) < math.inf


def _lines(*messages: object) -> bytes:
    return "\n".join(map(json.dumps, messages)).encode()


def _target(play: Callable[[Played], Awaitable[Result]], seed: bytes, ending: bytes) -> Target:
    async def turn(data: bytes) -> Result:
        return await play(Played(b"\n".join([*data.split(b"\n")[:MOST_LINES], ending, b""])))

    def check(data: bytes) -> None:
        _check_usage(asyncio.run(turn(data)).usage or Usage())

    seeds = [*seed.split(b"\n"), seed, ending]
    return Target(check, seeds, (ProblemError,), swap_value)


def claude() -> Target:
    async def play(child: Played) -> Result:
        home = Path("/home")
        loaded, file = Loaded(home, UserFiles.of({}, home), None), TranscriptFile(home, None)
        agent = ClaudeAgent(child, "claude", LAUNCH, loaded, lambda: None, file, None)
        try:
            return await agent.run(None, Turn())
        finally:
            await agent.close()

    usage = {"input_tokens": 3, "cache_read_input_tokens": 2, "output_tokens": 1}
    use = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "ls"}}
    used = {"type": "tool_result", "tool_use_id": "t", "content": [{"text": "a"}]}
    spent = {"usage": usage, "model_usage_since_last_result": {"m": {"costUSD": 0.1}}}
    seed = _lines(
        {"type": "system", "subtype": "init", "session_id": "s"},
        {"type": "system", "subtype": "api_retry", "attempt": 3, "error_status": 529},
        {"type": "stream_event", "event": {"type": "message_delta", "usage": usage}},
        {"type": "stream_event", "event": {"delta": {"type": "text_delta", "text": "Hi"}}},
        {"type": "assistant", "parent_tool_use_id": "p", "message": {"id": "m", "content": [use]}},
        {"type": "user", "message": {"content": [used]}},
        {"type": "result", "is_error": True, "errors": ["no"], "api_error_status": 429} | spent,
    )
    return _target(play, seed, _lines({"type": "result", "result": "Done"} | spent))


def codex() -> Target:
    async def play(child: Played) -> Result:
        exchange = codex_exchange.Exchange(Turn(), "t")
        server = AppServer(child, exchange.hear)
        try:
            await server.call("turn/start", Message)
            await server.reading
            return exchange.result.result()
        finally:
            await server.close()

    def news(method: str, **params: object) -> object:
        return {"method": method, "params": {"threadId": "t"} | params}

    error = {"message": "no", "codexErrorInfo": {"httpConnectionFailed": {"httpStatusCode": 502}}}
    reply, started = {"id": 1, "result": {}}, news("turn/started", turn={"id": "u"})
    seed = _lines(
        started,
        news("item/started", item={"type": "commandExecution", "id": "i", "command": "ls"}),
        news("item/completed", item={"type": "webSearch", "id": "i", "query": "q", "result": 1}),
        news("item/agentMessage/delta", delta="Hi"),
        news("item/completed", item={"type": "agentMessage", "text": "Hi"}),
        news("error", error=error, willRetry=True),
        news("serverRequest/resolved", requestId=5),
        news("turn/completed", turn={"id": "u", "status": "failed", "error": error}),
    )
    ending = _lines(reply, started, news("turn/completed", turn={"id": "u", "status": "completed"}))
    return _target(play, seed, ending)


def pi() -> Target:
    async def play(child: Played) -> Result:
        exchange = pi_exchange.Exchange("pi", running=True)
        async for frame in frames_of(child):
            for offered in frame.data.models:
                offered.model()
            for report in exchange.hear(frame):
                await Turn().report(report)
        assert not exchange.running
        return exchange.result()

    usage = {"input": 3, "output": 1, "cacheRead": 2, "cost": {"total": 0.1}}
    reply = {"role": "assistant", "content": [{"type": "text", "text": "Hi"}], "usage": usage}
    model = {"id": "m", "provider": "p", "reasoning": True, "thinkingLevelMap": {"max": 1}}
    seed = _lines(
        {"type": "response", "success": True, "data": {"models": [model], "sessionFile": "a"}},
        {"type": "message_update", "assistantMessageEvent": {"type": "text_delta", "delta": "Hi"}},
        {"type": "tool_execution_start", "toolCallId": "t", "args": {"command": "ls"}},
        {"type": "tool_execution_end", "toolCallId": "t", "result": {"content": "a"}},
        {"type": "auto_retry_start", "attempt": 2, "errorMessage": "529"},
        {"type": "message_end", "message": reply | {"stopReason": "error", "errorMessage": "401"}},
        {"type": "compaction_end", "result": {"usage": usage}},
    )
    return _target(play, seed, _lines({"type": "agent_settled"}))


def acp() -> Target:
    async def play(child: Played) -> Result:
        client = acp_client.Client()
        client.exchange = acp_exchange.Exchange(Turn(), LAUNCH)
        pipes = acp_pipes.Pipes(child, client.hear, lambda: None)
        while await pipes.receive() is not None:
            pass
        assert client.exchange.answer.endswith("Done")
        return Result(usage=Usage(cost_usd=client.session_cost))

    def update(kind: str, /, **fields: object) -> object:
        params = {"sessionId": "s", "update": {"sessionUpdate": kind} | fields}
        return {"jsonrpc": "2.0", "method": "session/update", "params": params}

    text = {"type": "text", "text": "Done"}
    content = [{"type": "content", "content": text}, {"type": "diff", "path": "a", "newText": "b"}]
    call = {"toolCallId": "t", "title": "sh", "kind": "execute", "locations": [{"path": "a"}]}
    seed = _lines(
        update("available_commands_update", availableCommands=[{"name": "a", "description": ""}]),
        update("usage_update", used=1, size=9, cost={"currency": "USD", "amount": 0.1}),
        update("tool_call", **call, status="in_progress", rawInput={"command": ["ls", "-l"]}),
        update("tool_call_update", toolCallId="t", status="completed", content=content),
    )
    return _target(play, seed, _lines(update("agent_message_chunk", content=text, messageId="m")))
