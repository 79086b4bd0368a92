"""Serves the `orca` tools over Streamable HTTP."""

import asyncio
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

import uvicorn
from mcp import types
from mcp.server import Server, ServerRequestContext
from pydantic import ValidationError
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from host_agent.errors import ProblemError
from host_agent.store.transaction import Store
from host_agent.tools import relay
from host_agent.tools.callers import NAME, Caller, Callers
from host_agent.tools.once import once
from host_agent.tools.tool import AnyTool, Lent, ToolError

Context = ServerRequestContext[Any, Any]

HEARTBEAT_SECONDS = 15


def build(store: Store, callers: Callers, tools: Sequence[AnyTool], lent: Lent) -> Server[Any]:
    def offered(context: Context) -> tuple[Caller, dict[str, AnyTool]]:
        caller = callers.find(_token(_headers(context)))
        assert caller, "an unknown token gets no further than the guard"
        return caller, {tool.name: tool for tool in tools if tool.offered(caller)}

    async def list_tools(context: Context, _page: object) -> types.ListToolsResult:
        caller, theirs = offered(context)
        described = [
            types.Tool(
                name=name, description=t.description, input_schema=t.arguments.model_json_schema()
            )
            for name, t in theirs.items()
        ]
        described += (
            t.described.model_copy(update={"name": name}) for name, t in lent(caller).items()
        )
        return types.ListToolsResult(tools=described)

    async def call_tool(
        context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        caller, theirs = offered(context)
        caller = replace(caller, call=_headers(context).get(relay.CALL_HEADER, ""))
        atomic = call.name in theirs and theirs[call.name].atomic

        async def run(caller: Caller) -> types.CallToolResult:
            try:
                if borrowed := lent(caller).get(call.name):
                    return await borrowed.call(caller, call.arguments or {})
                return _result(await _run(caller, theirs.get(call.name), call.arguments or {}))
            except ToolError as error:
                return _result(str(error), failed=True)

        heartbeat = asyncio.create_task(_heartbeat(context))
        try:
            if not caller.in_a_turn:
                raise ToolError("This session has no turn under way.")
            return await (once(store, caller, run, atomic=atomic) if caller.call else run(caller))
        except ToolError as error:
            return _result(str(error), failed=True)
        finally:
            heartbeat.cancel()

    return Server(NAME, on_list_tools=list_tools, on_call_tool=call_tool)


def _headers(context: Context) -> Mapping[str, str]:
    return context.request.headers if context.request else {}


def _result(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)


async def _heartbeat(context: Context) -> None:
    """A call may wait hours for a person, and harnesses give up on one that is silent."""
    for beat in count(1):
        await asyncio.sleep(HEARTBEAT_SECONDS)
        await context.session.report_progress(beat)


async def _run(caller: Caller, tool: AnyTool | None, arguments: Mapping[str, Any]) -> str:
    if tool is None:
        raise ToolError("This session has no such tool.")
    try:
        asked = tool.arguments.model_validate(arguments)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise ToolError("; ".join(faults)) from error
    try:
        return await tool.run(caller, asked)
    except ProblemError as error:
        raise ToolError.of(error.problem) from error


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are the process's business, not this server's."""
        yield


async def serve(
    listening: socket.socket, closing: asyncio.Event, callers: Callers, orca: Server[Any]
) -> None:
    # Stateless, so that nothing but the token can say who is calling.
    app = orca.streamable_http_app(stateless_http=True)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or callers.find(_token(Headers(scope=scope))):
            await app(scope, receive, send)
        else:
            await Response(status_code=401)(scope, receive, send)

    config = uvicorn.Config(
        guarded,
        http="h11",  # the other would chunk its answers to the relay
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=1,
    )
    server = _Server(config)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(server.serve([listening]))
        await closing.wait()
        server.should_exit = True


def _token(headers: Mapping[str, str]) -> str:
    return headers.get("authorization", "").removeprefix("Bearer ")
