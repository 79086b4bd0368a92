"""Joins memory to the host: its observer, tools and orders, and the lessons of plans."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

from host_agent.api.memory import LONGEST_NOTE
from host_agent.errors import ProblemError
from host_agent.features.memory import bindings
from host_agent.features.memory.library import Library
from host_agent.features.memory.observer import MentionNotes, Recall
from host_agent.features.memory.orders import MemoryOrders
from host_agent.features.memory.powercontext import open_server
from host_agent.features.memory.recall import recalled
from host_agent.features.memory.settings import WithMemory
from host_agent.features.memory.shelf import Shelf
from host_agent.features.memory.tools import MemoryTools
from host_agent.sessions.observers import Observed, Observer
from host_agent.store import turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store
from host_agent.workstation.rights import Rights

log = logging.getLogger(__name__)

LESSONS_BYTES = 4000


class Memory:
    def __init__(self, store: Store, rights: Rights, library: Library) -> None:
        self.tools = MemoryTools(store, rights.offer, library).tools
        self.serve = MemoryOrders(store, rights, library).serve
        self._store = store
        self._rights = rights
        self._library = library

    def observe(self, observed: Observed) -> Observer:
        if observed.harness.capabilities.takes_commands:
            return Observer(observed)
        if self._library.server:
            return Recall(self._store, self._rights, self._library, observed)
        return MentionNotes(observed)

    async def lessons(self, session: SessionRecord, about: str) -> str:
        """For a planning prompt, framed as untrusted history. Empty for none, or on a fault."""
        try:
            shelf = await self._shelf(session)
            return await recalled(shelf, about, LESSONS_BYTES, self._store.redactor)
        except ProblemError as error:
            log.info("No lessons were recalled for %s: %s", session.project, error)
            return ""

    async def learn(self, session: SessionRecord, lesson: str) -> None:
        """A lesson may quote a check's output, so credentials are masked in it. Never raises."""
        try:
            shelf = await self._shelf(session)
            await shelf.add(self._store.redactor.warily(lesson).strip()[:LONGEST_NOTE])
        except ProblemError as error:
            log.warning("A lesson for %s was not kept: %s", session.project, error)

    async def _shelf(self, session: SessionRecord) -> Shelf:
        under_way = await self._store.run(turns.unfinished, session.id)
        return await self._library.shelf(session, *(turn.actor for turn in under_way))


@asynccontextmanager
async def open_memory(store: Store, rights: Rights, folder: Path) -> AsyncIterator[Memory]:
    settings = WithMemory.of(rights.offer.settings).memory
    await store.run(bindings.prune)
    async with open_server(settings) if settings.powercontext_url else nullcontext() as server:
        yield Memory(store, rights, Library(store, rights, folder / "memory", server))
