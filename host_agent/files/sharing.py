"""Hands a project's files to the chat: those that an agent sends, and those asked for."""

import asyncio
import mimetypes
import os
from pathlib import Path

from host_agent.api.files import Fetched, FetchPath
from host_agent.api.values import Action, File
from host_agent.disk import LocalDisk
from host_agent.errors import ProblemError
from host_agent.files.parcels import Parcels
from host_agent.gate import situation_of
from host_agent.policy.judgement import judge
from host_agent.rights import Rights
from host_agent.store import sessions
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store

LARGEST_FILE = 50_000_000  # bytes
MOST_LISTED = 20


class Sharing:
    def __init__(self, store: Store, rights: Rights, parcels: Parcels) -> None:
        self._store = store
        self._owner, self._offer = rights.owner, rights.offer
        self._parcels = parcels
        self._private = [LocalDisk.real(path) for path in rights.offer.private]

    async def fetch(self, order: FetchPath) -> Fetched:
        known = await self._store.run(sessions.find, order.session)
        session = known or self._offer.new_session(order.session, order.setup)
        path = self.locate(session.folder, order.path)
        shown = path.relative_to(LocalDisk.real(session.folder)).as_posix()
        if order.actor.person != self._owner:
            await asyncio.to_thread(self._require_readable, session, path)
        if not path.is_dir():
            return Fetched(path=shown, file=await self.pack(path))
        names = await asyncio.to_thread(_listing, path)
        page = names[order.skip : order.skip + MOST_LISTED]
        return Fetched(path=shown, names=page, more=max(0, len(names) - order.skip - MOST_LISTED))

    def locate(self, project: Path, written: str) -> Path:
        root, shown = LocalDisk.real(project), written[:200]
        path = LocalDisk.real(root / written.replace("\0", ""))
        # A worktree lies inside the host's own folder, and a project may contain that folder.
        hidden = (each for each in self._private if each == root or not root.is_relative_to(each))
        if not path.is_relative_to(root) or any(map(path.is_relative_to, hidden)):
            raise ProblemError("outside_project", path=shown)
        if not (os.path.isfile(path) or os.path.isdir(path)):  # noqa: PTH112, PTH113 (never raise)
            raise ProblemError("no_such_file", path=shown)
        return path

    async def pack(self, path: Path) -> File:
        """Keep a copy of the file as it is now, for the gateway to fetch."""
        data = await asyncio.to_thread(self._read, path)
        media_type = mimetypes.guess_type(path.name)[0] or "application/octet-stream"
        return await self._parcels.pack(path.name, media_type, data)

    def _require_readable(self, session: SessionRecord, path: Path) -> None:
        """A guest gets what an agent could read for them unasked: no credentials, for one."""
        self._offer.check_project(session.project)
        rules = self._offer.settings.projects[session.project].rules
        reading = Action(kind="read", tool="file", target=str(path))
        if judge(situation_of(reading, session, "ask", rules, self._private)).verdict != "allow":
            raise ProblemError("not_owner", owner=self._owner)

    def _read(self, path: Path) -> bytes:
        try:
            with path.open("rb") as file:
                data = file.read(LARGEST_FILE + 1)
        except OSError as error:
            raise ProblemError("unreadable_file", error.strerror or "", path=path.name) from error
        if len(data) > LARGEST_FILE:
            raise ProblemError("file_too_large", path=path.name, mb=str(LARGEST_FILE // 10**6))
        if not data:  # several platforms refuse these
            raise ProblemError("empty_file", path=path.name)
        if self._store.redactor.text(text := data.decode("latin-1")) != text:
            raise ProblemError("file_has_secret", path=path.name)
        return data


def _listing(folder: Path) -> list[str]:
    """Folders first, each with a slash; hidden names last."""
    try:
        with os.scandir(folder) as found:
            names = [entry.name + "/" * entry.is_dir() for entry in found if entry.name != ".git"]
    except OSError as error:
        raise ProblemError("unreadable_file", error.strerror or "", path=folder.name) from error
    readable = filter(str.isprintable, names)
    return sorted(readable, key=lambda name: (name[0] == ".", name[-1] != "/", name.casefold()))
