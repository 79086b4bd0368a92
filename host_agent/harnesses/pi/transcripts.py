"""The conversations that Pi has saved."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from pydantic import BaseModel

from host_agent.harnesses.pi.frames import Message
from host_agent.harnesses.protocol import PastConversation

LISTED = 20
ENTRIES_READ = 50  # the first request is near the top
LONGEST_TITLE = 200


class Entry(BaseModel):
    type: str = ""
    id: str = ""
    cwd: Path | None = None
    name: str = ""
    message: Message = Message()


def conversations_in(store: Path, folder: Path) -> list[PastConversation]:
    newest_first = sorted(store.glob("*.jsonl"), key=lambda path: -path.stat().st_mtime)
    found = (_read(path, folder.resolve()) for path in newest_first)
    return list(islice(filter(None, found), LISTED))


def _read(path: Path, folder: Path) -> PastConversation | None:
    with suppress(OSError, ValueError), path.open("rb") as lines:
        header = Entry.model_validate_json(lines.readline())
        if header.cwd != folder:
            return None
        for entry in map(Entry.model_validate_json, islice(lines, ENTRIES_READ)):
            if entry.type == "session_info" or entry.message.role == "user":
                title = (entry.name or entry.message.text)[:LONGEST_TITLE]
                # Pi takes no lock, so there is no telling whether a terminal has it open.
                return PastConversation(header.id, title, path.stat().st_mtime, maybe_open=True)
    return None
