"""Decides which memory a session may use, and keeps secrets from going in or coming out."""

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from host_agent.api.memory import LONGEST_NOTE, MemoryStatus, Note, Notes
from host_agent.api.values import Actor
from host_agent.errors import ProblemError
from host_agent.features.memory import bindings
from host_agent.features.memory.backend import Backend
from host_agent.features.memory.notes_file import NotesFile
from host_agent.features.memory.powercontext import ScopeBackend, Server
from host_agent.features.memory.settings import WithMemory
from host_agent.store import sessions
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.workstation.rights import Rights

LONGEST_SHOWN = 8192  # characters of a note that Orcalink did not write


@dataclass(frozen=True)
class MemoryAccess:
    store: Store
    rights: Rights
    folder: Path
    server: Server | None
    _writing: threading.Lock = field(default_factory=threading.Lock)

    async def backend(self, session: SessionRecord, *actors: Actor) -> Backend:
        return await self.scope(session, *actors) if self.server else self._notes_file(session)

    async def scope(self, session: SessionRecord, *actors: Actor) -> ScopeBackend:
        if not self.server or not (scope := await self.store.run(self.bound, session, actors)):
            raise ProblemError("memory_unbound")
        return ScopeBackend(self.server, scope)

    def bound(self, tx: Transaction, session: SessionRecord, actors: Sequence[Actor]) -> str:
        if (scope := bindings.of(tx, session.id).scope) is not None:
            return scope
        if session.parent and (parent := sessions.find(tx, session.parent)):
            return self.bound(tx, parent, actors)
        # The settings' scope holds what every project has put there: one share must not open it.
        settings, may = self.rights.offer.settings, self.rights.may
        trusted = all(may(tx, a, "prompt", name) for a in actors for name in settings.projects)
        return WithMemory.of(settings).memory.scope_id if trusted else ""

    async def find(self, session: SessionRecord, actor: Actor, query: str, page: str = "") -> Notes:
        backend = await self.backend(session, actor)
        query = self.store.redactor.warily(query).strip()
        found = await (backend.search(query) if query else backend.browse(page))
        notes = [Note(id=note.id, text=self.shown(note.text)) for note in found.notes]
        return Notes(notes=tuple(notes), more=found.more)

    def shown(self, text: str) -> str:
        return self.store.redactor.text(text)[:LONGEST_SHOWN]

    def checked(self, note: str) -> str:
        note = note.strip()
        if len(note) > LONGEST_NOTE:
            raise ProblemError("memory_too_long", limit=f"{LONGEST_NOTE:,}")
        if not re.search(r"\w", note):
            raise ProblemError("memory_empty")
        if self.store.redactor.suspects(note):
            raise ProblemError("memory_credential")
        return self.store.redactor.text(note)

    async def status(self, session: SessionRecord, actor: Actor) -> MemoryStatus:
        facts: dict[str, object] = {}
        where = str(self._notes_file(session).path)
        try:
            if self.server:
                where = str(WithMemory.of(self.rights.offer.settings).memory.powercontext_url)
                last = await self.store.run(bindings.of, session.id)
                facts = {"backend": "powercontext", "recall": last.recall, "capture": last.capture}
                facts["scope"] = await self.server.resolve((await self.scope(session, actor)).id)
            else:
                facts["notes"] = len(await self._notes_file(session).notes())
        except ProblemError as error:
            facts["problem"] = error.problem
        facts["where"] = where if actor.person == self.rights.owner else ""
        status = MemoryStatus.model_validate(facts).model_dump()
        return MemoryStatus.model_validate(self.store.redactor.value(status))

    def _notes_file(self, session: SessionRecord) -> NotesFile:
        return NotesFile(self.folder, session.project, self._writing)
