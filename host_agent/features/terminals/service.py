"""Joins terminals to the host."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from host_agent.features import Feature
from host_agent.features.terminals.terminals import Terminals
from host_agent.features.terminals.tools import terminal_tools
from host_agent.sessions.recovery import Inheritance
from host_agent.store.transaction import Store
from host_agent.system.processes import Spawner
from host_agent.workstation.rights import Rights


@asynccontextmanager
async def open_terminals(
    store: Store, rights: Rights, spawner: Spawner, inherited: Inheritance
) -> AsyncIterator[Feature]:
    async with Terminals(store, rights, spawner).running(inherited) as terminals:
        yield Feature(
            observe=terminals.observe,
            serve=terminals.serve,
            tools=terminal_tools(terminals, store.redactor),
            release=terminals.release,
        )
