"""What `/memory` does on the workstation."""

import unicodedata
from dataclasses import dataclass
from typing import Any

from host_agent.api import memory as api
from host_agent.api.invokes import Receipt
from host_agent.errors import ProblemError
from host_agent.features.memory import bindings
from host_agent.features.memory.access import MemoryAccess
from host_agent.features.memory.backend import Backend
from host_agent.features.memory.powercontext import Server
from host_agent.link.invokes import InvokeTable
from host_agent.store import sessions
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.workstation.rights import Rights


@dataclass(frozen=True)
class MemoryOrders:
    store: Store
    rights: Rights
    access: MemoryAccess

    def serve(self, table: InvokeTable) -> None:
        table.lookup(api.FindNotes, self._find)
        table.lookup(api.ShowMemory, self._status)
        table.lookup(api.ListScopes, self._scopes)
        table.at_most_once(api.AddNote, self._add)
        table.at_most_once(api.ForgetNote, self._forget)
        table.at_most_once(api.BindScope, self._bind)

    async def _find(self, order: api.FindNotes) -> api.Notes:
        session = await self.store.run(self._session, order)
        return await self.access.find(session, order.actor, order.query, order.page)

    async def _status(self, order: api.ShowMemory) -> api.MemoryStatus:
        return await self.access.status(await self.store.run(self._session, order), order.actor)

    async def _add(self, order: api.AddNote) -> Receipt:
        backend = await self._writable(order)
        await backend.add(self.access.checked(order.text))
        return Receipt()

    async def _forget(self, order: api.ForgetNote) -> api.Forgotten:
        backend = await self._writable(order)
        return api.Forgotten(text=self.access.shown(await backend.forget(order.note)))

    async def _scopes(self, order: api.ListScopes) -> api.Scopes:
        session = await self.store.run(self._session, order)
        bound = await self.store.run(self.access.bound, session, [order.actor])
        return api.Scopes(scopes=tuple(await self._server().scopes()), bound=bound)

    async def _bind(self, order: api.BindScope) -> api.Bound:
        server = self._server()
        scope = await _named(server, order.scope) if order.scope.strip() else None
        await self.store.run(self._record, order, scope.id if scope else "")
        return api.Bound(scope=scope)

    def _record(self, tx: Transaction, order: api.BindScope, scope: str) -> None:
        sessions.save(tx, self._session(tx, order))  # which fixes its project
        bindings.bind(tx, order.session, scope)

    def _server(self) -> Server:
        if not self.access.server:
            raise ProblemError("memory_no_server")
        return self.access.server

    def _session(self, tx: Transaction, order: api.MemoryOrder[Any]) -> SessionRecord:
        found = sessions.find(tx, order.session)
        return found or self.rights.offer.new_session(order.session, order.setup)

    async def _writable(self, order: api.MemoryOrder[Any]) -> Backend:
        session = await self.store.run(self._session, order)
        if not await self.store.run(self.rights.may, order.actor, "approve", session.project):
            raise ProblemError("memory_read_only", owner=self.rights.owner)
        return await self.access.backend(session, order.actor)


async def _named(server: Server, name: str) -> api.Scope:
    scopes = await server.scopes()
    found = [each for each in scopes if _folded(name) in (_folded(each.id), _folded(each.title))]
    if len(found) > 1:
        raise ProblemError("memory_scopes_alike", ids=", ".join(each.id for each in found))
    return found[0] if found else await server.resolve(name)  # it may be beyond those listed


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()
