"""The tools of the `orca` server, over Streamable HTTP."""

import asyncio
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from host_agent.api.events import FileSent
from host_agent.api.values import Action
from host_agent.errors import ProblemError
from host_agent.files.sharing import Sharing
from host_agent.orca.callers import NAME, Caller, Callers
from host_agent.store import turns
from host_agent.store.transaction import Store

LONGEST_CAPTION = 1000


def build(callers: Callers, store: Store, sharing: Sharing) -> MCPServer:
    server: MCPServer = MCPServer(NAME, log_level="WARNING")

    def caller_of(context: Context[Any, Any]) -> Caller:
        if not (caller := callers.find(_token(context.headers or {}))):
            raise ToolError("This session has no turn under way.")
        return caller

    @server.tool()
    async def send_file(context: Context[Any, Any], path: str, caption: str = "") -> str:
        """Send a file or image to the user's chat. It must be in the project, and under 50 MB."""
        caller = caller_of(context)
        try:
            found = sharing.locate(caller.folder, path)
            reading = Action(kind="read", tool="send_file", target=str(found))
            if denial := await caller.observed.permit(reading):
                raise ToolError(denial.for_agent())
            file = await sharing.pack(sharing.locate(caller.folder, str(found)))
        except ProblemError as error:
            cause = error.problem.code.replace("_", " ")
            raise ToolError(f"Not sent: {cause}. {error.problem.detail}".strip()) from error
        sent = FileSent(file=file, caption=caption[:LONGEST_CAPTION])
        await store.run(turns.note, caller.observed.turn, sent)
        return f"Sent {file.name}."

    return server


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are the process's business, not this server's."""
        yield


async def serve(
    listening: socket.socket,
    closing: asyncio.Event,
    callers: Callers,
    store: Store,
    sharing: Sharing,
) -> None:
    # Stateless, so that nothing but the token can say who is calling.
    app = build(callers, store, sharing).streamable_http_app(
        stateless_http=True, json_response=True
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or callers.knows(_token(Headers(scope=scope))):
            await app(scope, receive, send)
        else:
            await Response(status_code=401)(scope, receive, send)

    config = uvicorn.Config(
        guarded, ws="none", log_config=None, access_log=False, timeout_graceful_shutdown=1
    )
    server = _Server(config)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(server.serve([listening]))
        await closing.wait()
        server.should_exit = True


def _token(headers: Mapping[str, str]) -> str:
    return headers.get("authorization", "").removeprefix("Bearer ")
