"""A project's notes: one Markdown file, which its owner may edit at any time."""

import asyncio
import json
import os
import re
import threading
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from host_agent.api.memory import LONGEST_NOTE, Note, Notes
from host_agent.errors import ProblemError
from host_agent.features.memory import index, markdown
from host_agent.features.memory.backend import PAGE

LARGEST = 500_000  # bytes
MOST_TRIES = 3


class NotesFile:
    def __init__(self, folder: Path, project: str, writing: threading.Lock) -> None:
        name = re.sub(r"[^\w .-]", lambda odd: quote(odd[0], safe=""), project)
        self.path = folder / f"{name}.md"
        self._writing = writing

    async def notes(self) -> list[Note]:
        return await asyncio.to_thread(lambda: markdown.notes_in(self._read()))

    async def browse(self, page: str) -> Notes:
        """The latest first. Counted from the file's top, so that a new note shifts no page."""
        notes = (await self.notes())[: int(page) if page.isdecimal() else None]
        left = len(notes) - PAGE
        return Notes(notes=tuple(notes[::-1][:PAGE]), more=str(left) if left > 0 else "")

    async def search(self, query: str) -> Notes:
        found = await asyncio.to_thread(index.ranked, await self.notes(), query, PAGE)
        return Notes(notes=tuple(found))

    async def add(self, text: str) -> None:
        await asyncio.to_thread(self._change, lambda document: markdown.with_note(document, text))

    async def forget(self, note: str) -> str:
        if not (found := [each for each in await self.notes() if each.id == note]):
            raise ProblemError("memory_note_gone")
        if len(found[0].text) > LONGEST_NOTE:  # the owner's own work, which Undo could not add
            raise ProblemError("memory_forget_by_hand", file=str(self.path))
        await asyncio.to_thread(self._change, lambda old: markdown.without_note(old, note))
        return found[0].text

    async def recall(self, about: str, most_bytes: int) -> str:
        recalled = ""
        for note in (await self.search(about)).notes:
            line = json.dumps(note.text, ensure_ascii=False) + "\n"
            if len((recalled + line).encode()) <= most_bytes:
                recalled += line
        return recalled.strip()

    def _read(self) -> str:
        try:
            if self.path.stat().st_size > LARGEST:
                raise self._full()
            return self.path.read_text("utf-8-sig")
        except FileNotFoundError:
            return ""
        except UnicodeDecodeError:
            raise ProblemError("memory_not_utf8", file=str(self.path)) from None
        except OSError as error:
            raise self._unusable(error) from None

    def _change(self, change: Callable[[str], str]) -> None:
        """Rewrites the file, wholly or not at all. If it is a link, it stays one."""
        target = self.path.resolve()
        draft = target.with_name(f"{target.name}.part")
        with self._writing:
            try:
                for _ in range(MOST_TRIES):
                    self._write(draft, change(document := self._read()))
                    if self._read() == document:  # else an editor has saved meanwhile
                        draft.replace(target)
                        return
                draft.unlink()
            except OSError as error:
                raise self._unusable(error) from None
        raise ProblemError("memory_changing", file=str(self.path))

    def _write(self, draft: Path, document: str) -> None:
        if len(written := document.encode()) > LARGEST:
            raise self._full()
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        draft.touch(mode=0o600)
        with draft.open("wb") as output:
            output.write(written)
            output.flush()
            os.fsync(output.fileno())

    def _full(self) -> ProblemError:
        return ProblemError("memory_full", file=str(self.path), kb=str(LARGEST // 1000))

    def _unusable(self, error: OSError) -> ProblemError:
        return ProblemError("memory_unusable", detail=error.strerror or "", file=str(self.path))
