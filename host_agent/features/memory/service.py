"""Joins memory to the host: its observer, tools and orders, and the lessons of plans."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from pathlib import Path

from host_agent.api.memory import LONGEST_NOTE
from host_agent.errors import ProblemError
from host_agent.features import Feature
from host_agent.features.memory.access import MemoryAccess
from host_agent.features.memory.backend import Backend
from host_agent.features.memory.observer import observe
from host_agent.features.memory.orders import MemoryOrders
from host_agent.features.memory.powercontext import open_server
from host_agent.features.memory.recall import recalled
from host_agent.features.memory.settings import WithMemory
from host_agent.features.memory.tools import MemoryTools
from host_agent.store import sessions, turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.workstation.rights import Rights

log = logging.getLogger(__name__)

LESSONS_BYTES = 4000


class Memory:
    """Memory's `feature`, and the lessons that plans keep in it."""

    def __init__(self, store: Store, rights: Rights, access: MemoryAccess) -> None:
        self.feature = Feature(
            observe=partial(observe, access),
            serve=MemoryOrders(store, rights, access).serve,
            tools=MemoryTools(store, rights.offer, access).all(),
        )
        self._store = store
        self._rights = rights
        self._access = access

    async def lessons(self, session: SessionRecord, about: str) -> str:
        """What bears on a plan, framed as untrusted history. Empty for none, or on a fault."""
        try:
            backend = await self._backend(session)
            return await recalled(backend, about, LESSONS_BYTES, self._store.redactor)
        except ProblemError as error:
            log.info("No lessons were recalled for %s: %s", session.project, error)
            return ""

    async def learn(self, session: SessionRecord, lesson: str) -> None:
        """Keeps a plan's lesson, with credentials masked. Never raises."""
        if not await self._store.run(self._may_add_unasked, session):
            return
        try:
            backend = await self._backend(session)
            await backend.add(self._store.redactor.warily(lesson).strip()[:LONGEST_NOTE])
        except ProblemError as error:
            log.warning("A lesson for %s was not kept: %s", session.project, error)

    def _may_add_unasked(self, tx: Transaction, session: SessionRecord) -> bool:
        """False if a quoted chat, or a guest who may not add notes, had a say in the work."""
        return not sessions.quotes_others(tx, session) and all(
            self._rights.may(tx, turn.actor, "approve", session.project)
            for turn in turns.unfinished(tx, session.id)
        )

    async def _backend(self, session: SessionRecord) -> Backend:
        under_way = await self._store.run(turns.unfinished, session.id)
        return await self._access.backend(session, *(turn.actor for turn in under_way))


@asynccontextmanager
async def open_memory(store: Store, rights: Rights, folder: Path) -> AsyncIterator[Memory]:
    settings = WithMemory.of(rights.offer.settings).memory
    async with open_server(settings) if settings.powercontext_url else nullcontext() as server:
        yield Memory(store, rights, MemoryAccess(store, rights, folder / "memory", server))
