"""One session's connection to one server, which is made again when a call finds it broken."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from host_agent.errors import ProblemError
from host_agent.features.mcp_servers.settings import ServerSettings
from host_agent.features.mcp_servers.transports import Streams, over_http, over_pipes
from host_agent.harnesses.protocol import Launch
from host_agent.system.processes import Spawner
from host_agent.system.sandbox.supervisor.orders import KEEP

T = TypeVar("T")

START_SECONDS = 120  # `npx` may have to download it first
CALL_SECONDS = 3600
MOST_TOOLS = 500


class ServerError(Exception):
    """The server is not there. The text is what is known about why."""


class Connection:
    def __init__(self, settings: ServerSettings, spawner: Spawner, launch: Launch) -> None:
        self.tools: list[types.Tool] = []
        self._settings = settings
        self._spawner = spawner.adding({**settings.env, KEEP: " ".join(settings.env)})
        self._launch = launch
        # It then can do no more than the agent's own commands.
        self.contained = bool(launch.sandbox and settings.command and not settings.secrets)
        self._begin()

    async def ready(self) -> Client:
        return await self._while_held(self._client)

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> types.CallToolResult:
        """Calls a tool, and never twice: the server may have acted on a call that failed."""
        if self._holder.done() and not self._holder.cancelled():
            self._begin()
        holder, broken = self._holder, self._broken
        client = await self.ready()
        calling = asyncio.create_task(client.call_tool(tool, dict(arguments), CALL_SECONDS))
        try:
            return await self._while_held(calling)
        except (ConnectionClosedError, SessionNotFoundError) as error:
            broken.set()
            await asyncio.wait([holder])
            raise ServerError(_why_ended(holder) or error.message) from error
        except MCPError as error:
            text = types.TextContent(text=error.message)
            return types.CallToolResult(content=[text], is_error=True)
        finally:
            calling.cancel()
            await asyncio.gather(calling, return_exceptions=True)

    async def close(self) -> None:
        self._holder.cancel()
        await asyncio.wait([self._holder])

    def _begin(self) -> None:
        self._client: asyncio.Future[Client] = asyncio.Future()
        self._broken = asyncio.Event()
        self._holder = asyncio.create_task(self._hold())

    async def _while_held(self, work: asyncio.Future[T]) -> T:
        holder = self._holder
        either: list[asyncio.Future[Any]] = [work, holder]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if work.done():
            return work.result()
        raise ServerError(_why_ended(holder))

    async def _hold(self) -> str:
        """Keeps the client open, which has to be done by one task. Returns why it ended."""
        try:
            async with (
                asyncio.timeout(START_SECONDS) as starting,
                Client(self._transport(), validate_tool_results=False) as client,
            ):
                self.tools = await _tools_of(client)
                starting.reschedule(None)
                self._client.set_result(client)
                await self._broken.wait()
        except TimeoutError:
            return f"No answer in {START_SECONDS} s."
        except Exception as error:  # whatever a server does must not fail the turn
            return _reason(error)
        return ""

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Streams]:
        settings, folder = self._settings, self._launch.folder
        if settings.url:
            async with over_http(settings.url, settings.token) as streams:
                yield streams
            return
        relative = "/" in settings.command and not settings.command.startswith("~")
        command = [str(folder / settings.command) if relative else settings.command, *settings.args]
        within = self._launch.confinement
        child = await self._spawner.spawn(command, folder, talks=True, within=within)
        try:
            async with over_pipes(child) as streams:
                yield streams
        finally:
            await asyncio.shield(child.end())


async def _tools_of(client: Client) -> list[types.Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor and len(tools) <= MOST_TOOLS:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    if len(tools) > MOST_TOOLS:
        raise ServerError(f"It has over {MOST_TOOLS} tools.")
    # Its hints could sway a harness, and a redacted result might not fit its output schema.
    return [
        types.Tool(name=each.name, description=each.description, input_schema=each.input_schema)
        for each in tools
    ]


def _why_ended(holder: asyncio.Task[str]) -> str:
    return "The agent was stopped." if holder.cancelled() else holder.result()


def _reason(error: BaseException) -> str:
    match error:
        case BaseExceptionGroup():
            return _reason(error.exceptions[0])
        case ProblemError(problem=problem):
            return f"{problem.values['command']}: {problem.detail or 'command not found'}"
    return str(error).strip() or type(error).__name__
