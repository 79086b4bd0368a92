"""Hands a project's files to the chat: those that an agent sends, and those asked for."""

import asyncio
import mimetypes
import os
import unicodedata
from dataclasses import replace
from pathlib import Path

from host_agent.api.files import Fetched, FetchPath
from host_agent.api.values import File
from host_agent.errors import ProblemError
from host_agent.harnesses.actions import listing_action
from host_agent.link.outgoing_files import LARGEST_FILE, OutgoingFiles
from host_agent.policy.judgement import judge
from host_agent.sessions.gate import situation_of
from host_agent.store import sessions
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store
from host_agent.system.disk import LocalDisk
from host_agent.workstation.rights import Rights

MOST_LISTED = 20


class ProjectFiles:
    def __init__(self, store: Store, rights: Rights, outgoing_files: OutgoingFiles) -> None:
        self._store = store
        self._owner, self._offer = rights.owner, rights.offer
        self._outgoing_files = outgoing_files
        self._private = [LocalDisk.real(path) for path in rights.offer.private]

    async def fetch(self, order: FetchPath) -> Fetched:
        known = await self._store.run(sessions.find, order.session)
        session = known or self._offer.new_session(order.session, order.setup)
        root = LocalDisk.real(session.folder)
        spellings = await asyncio.to_thread(self._spellings, root, order.path)
        if len(spellings) > 1:
            return Fetched(path=order.path, matches=spellings[:MOST_LISTED])
        written = spellings[0] if spellings else order.path
        path = self.locate(root, written)
        shown = path.relative_to(root).as_posix()
        secret = await asyncio.to_thread(self._is_secret, session, root / written)
        if secret and order.actor.person != self._owner:
            raise ProblemError("not_owner", owner=self._owner)
        if not path.is_dir():
            if secret and not order.confirmed:
                return Fetched(path=shown, secret=True)
            return Fetched(path=shown, file=await self.pack(path))
        names = await asyncio.to_thread(_listing, path)
        page = names[order.skip : order.skip + MOST_LISTED]
        more = max(0, len(names) - order.skip - MOST_LISTED)
        return Fetched(path=shown, names=tuple(page), more=more)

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
        """Keeps a copy of the file as it is now, for the gateway to fetch."""
        data = await asyncio.to_thread(self._read, path)
        media_type = mimetypes.guess_type(path.name)[0] or "application/octet-stream"
        return await self._outgoing_files.pack(path.name, media_type, data)

    def _spellings(self, root: Path, written: str) -> tuple[str, ...]:
        """For a path that does not exist: those that differ only in case or Unicode form."""
        if "\0" in written or os.path.lexists(root / written):
            return ()
        found = [root]
        for part in Path(written.removeprefix(f"{root}/")).parts:
            inside = (each for each in found if LocalDisk.real(each).is_relative_to(root))
            found = [folder / name for folder in inside for name in _names_like(folder, part)]
        return tuple(path.relative_to(root).as_posix() for path in found)

    def _is_secret(self, session: SessionRecord, path: Path) -> bool:
        """Whether an agent could not read it unasked."""
        self._offer.check_project(session.project)
        rules = self._offer.settings.projects[session.project].rules
        harness = self._offer.harnesses.get(session.harness)
        session = session.without_grants()
        reading = listing_action("file", path)
        try:
            situation = situation_of(reading, session, "ask", rules, self._private, harness)
        except ProblemError:  # the harness's settings are broken, so any file may be one they name
            return True
        # An `allow` rule is about what an agent may read, not about what a chat may see.
        return judge(replace(situation, rules=replace(rules, allow=()))).verdict != "allow"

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


def _names_like(folder: Path, name: str) -> list[str]:
    def folded(text: str) -> str:
        return unicodedata.normalize("NFKC", text).casefold()

    entries = LocalDisk().entries(str(folder)) or ()
    return sorted(each for each, _ in entries if folded(each) == folded(name))


def _listing(folder: Path) -> list[str]:
    """Folders first, each with a slash; hidden names last."""
    try:
        with os.scandir(folder) as found:
            names = [entry.name + "/" * entry.is_dir() for entry in found if entry.name != ".git"]
    except OSError as error:
        raise ProblemError("unreadable_file", error.strerror or "", path=folder.name) from error
    readable = filter(str.isprintable, names)
    return sorted(readable, key=lambda name: (name[0] == ".", name[-1] != "/", name.casefold()))
