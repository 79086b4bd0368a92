"""Gives each agent its project's servers, for as long as that agent lives."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from host_agent.api.events import Noticed
from host_agent.api.values import Problem
from host_agent.features import Feature
from host_agent.features.mcp_servers.names import offered_name
from host_agent.features.mcp_servers.settings import ServerSettings, WithServers
from host_agent.harnesses.project_files import code_of
from host_agent.harnesses.protocol import Launch, Turn
from host_agent.link.outgoing_files import OutgoingFiles
from host_agent.sessions.observers import Observed, Observer
from host_agent.store.transaction import Store
from host_agent.system.processes import Spawner
from host_agent.tools.callers import Caller
from host_agent.workstation.offer import Offer

if TYPE_CHECKING:
    from host_agent.features.mcp_servers.tool import AttachedTool


def servers_feature(
    offer: Offer, store: Store, spawner: Spawner, outgoing_files: OutgoingFiles
) -> Feature:
    servers = Servers(offer, store, spawner, outgoing_files)
    return Feature(observe=servers.observe, lends=servers.tools_of)


@dataclass(eq=False)
class Servers:
    offer: Offer
    store: Store
    spawner: Spawner
    outgoing_files: OutgoingFiles
    # By session, then by the name that each is offered under.
    _tools: dict[str, dict[str, "AttachedTool"]] = field(default_factory=dict)

    def tools_of(self, caller: Caller) -> Mapping[str, "AttachedTool"]:
        return self._tools.get(caller.observed.session.id, {})

    def observe(self, observed: Observed) -> Observer:
        project = self.offer.settings.projects.get(observed.session.project)
        servers = WithServers.of(project).mcp if project else {}
        if not (servers and observed.harness.capabilities.resident):
            return Observer(observed)
        return _Attaching(observed, _Attachment(self, observed.session.id, servers))

    @asynccontextmanager
    async def attached(
        self, session: str, wanted: Mapping[str, ServerSettings], launch: Launch, turn: Turn
    ) -> AsyncIterator[None]:
        await asyncio.to_thread(import_module, f"{__package__}.tool")  # `mcp` takes a second
        from host_agent.features.mcp_servers.connection import Connection, ServerError
        from host_agent.features.mcp_servers.tool import AttachedTool

        connections = {name: Connection(wanted[name], self.spawner, launch) for name in wanted}
        tools = self._tools[session] = {}
        try:
            for server, connection in connections.items():
                try:
                    await connection.ready()
                except ServerError as error:
                    absent = Problem(
                        code="mcp_absent", values={"server": server}, detail=str(error)
                    )
                    await turn.report(Noticed(problem=absent))
                for each in connection.tools:
                    tool = AttachedTool(server, each, connection, self.store, self.outgoing_files)
                    tools[offered_name(server, each.name, tools)] = tool
            yield
        finally:
            tools.clear()
            if self._tools.get(session) is tools:  # the session's next agent may be starting
                del self._tools[session]
            await asyncio.gather(*(connection.close() for connection in connections.values()))


@dataclass(frozen=True)
class _Attachment:
    """A session's servers. It is equal until the settings change, so the agent stays warm."""

    servers: Servers
    session: str
    wanted: Mapping[str, ServerSettings]

    def __call__(self, launch: Launch, turn: Turn) -> AbstractAsyncContextManager[None]:
        return self.servers.attached(self.session, self.wanted, launch, turn)

    def code(self) -> list[Path]:
        """The programs and scripts that they name, which may lie where a sandbox shows nothing."""
        named = ({"command": s.command, "args": list(s.args)} for s in self.wanted.values())
        return [path for server in named for path in code_of(server, self.servers.spawner.home)]


class _Attaching(Observer):
    def __init__(self, observed: Observed, attachment: _Attachment) -> None:
        super().__init__(observed)
        self._attachment = attachment

    async def equip(self, launch: Launch) -> Launch:
        readable = await asyncio.to_thread(self._attachment.code)
        return replace(
            launch,
            companions=(*launch.companions, self._attachment),
            readable=(*launch.readable, *readable),
        )
