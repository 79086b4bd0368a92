"""The two ways to a server: the pipes of a process that the host started, and HTTP."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from host_agent.harnesses.lines import read_lines, write_line
from host_agent.system.processes import LONGEST_LINE, Child

CONNECT_SECONDS = 30
FAREWELL_SECONDS = 2

# What a transport yields: the streams to read and to write. `mcp` exports no name for them.
Streams = tuple[Any, Any]


@asynccontextmanager
async def over_pipes(child: Child) -> AsyncIterator[Streams]:
    """Talks to our own child. The `mcp` package would start one unmarked and unconfined."""
    heard, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, said = anyio.create_memory_object_stream[SessionMessage]()
    with heard, incoming, outgoing, said:
        async with asyncio.TaskGroup() as tasks:
            pumps = tasks.create_task(_hear(child, heard)), tasks.create_task(_say(child, said))
            yield incoming, outgoing
            for pump in pumps:
                pump.cancel()


async def _hear(child: Child, heard: MemoryObjectSendStream[SessionMessage | Exception]) -> None:
    async for line in read_lines(child):
        with suppress(ValueError, anyio.BrokenResourceError):  # some servers log here, in JSON
            message = types.jsonrpc_message_adapter.validate_python(line, by_name=False)
            await heard.send(SessionMessage(message))
    await child.wait()
    raise ChildProcessError(f"exit code {child.exit_code}\n{child.last_words}")


async def _say(child: Child, said: MemoryObjectReceiveStream[SessionMessage]) -> None:
    async for each in said:
        line = each.message.model_dump(mode="json", by_alias=True, exclude_unset=True)
        await write_line(child, line)


@asynccontextmanager
async def over_http(url: str, token: str) -> AsyncIterator[Streams]:
    async with (
        httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx2.Timeout(CONNECT_SECONDS, read=None),  # each call has its own deadline
            event_hooks={"response": [_require_admission]},
        ) as http,
        streamable_http_client(url, http_client=http, max_sse_event_size=LONGEST_LINE) as streams,
    ):
        try:
            yield streams
        finally:  # leaving ends the session with one more request, which Stop waits for
            http.timeout = httpx2.Timeout(FAREWELL_SECONDS)


async def _require_admission(response: httpx2.Response) -> None:
    """Raises for a refused token, which the `mcp` package would report without its status."""
    if response.request.method == "POST" and response.status_code in (401, 403):
        raise PermissionError(f"HTTP {response.status_code} {response.reason_phrase}")
