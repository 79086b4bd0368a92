"""The conversations that Pi has saved."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil

from host_agent.harnesses.lenient import Camel
from host_agent.harnesses.pi.frames import Message
from host_agent.harnesses.protocol import PastConversation
from host_agent.harnesses.transcript import Entry

LISTED = 20
ENTRIES_READ = 50  # the first request is near the top
LONGEST_TITLE = 200


class Line(Camel):
    type: str = ""
    id: str = ""
    parent_id: str | None = None
    cwd: Path | None = None
    name: str = ""
    message: Message = Message()


def entry_in(written: bytes) -> Entry | None:
    line = Line.model_validate_json(written)
    match line.message:
        case Message(role="user"):
            return Entry(line.id, line.parent_id, "user", line.message.text)
        case Message(role="assistant") if line.message.text:
            return Entry(line.id, line.parent_id, "assistant", line.message.text)
    return None if line.type == "session" else Entry(line.id, line.parent_id)


def terminals_in(folder: Path) -> set[int]:
    """The Pis that run there in a terminal. Which conversation each has open cannot be told."""
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            named = process.name() == "pi"
            if named and process.terminal() and Path(process.cwd()) == folder.resolve():
                found.add(process.pid)
    return found


def conversations_in(store: Path, folder: Path) -> list[PastConversation]:
    newest_first = sorted(store.glob("*.jsonl"), key=lambda path: -path.stat().st_mtime)
    found = (_read(path, folder.resolve()) for path in newest_first)
    return list(islice(filter(None, found), LISTED))


def _read(path: Path, folder: Path) -> PastConversation | None:
    with suppress(OSError, ValueError), path.open("rb") as lines:
        header = Line.model_validate_json(lines.readline())
        if header.cwd != folder:
            return None
        for entry in map(Line.model_validate_json, islice(lines, ENTRIES_READ)):
            if entry.type == "session_info" or entry.message.role == "user":
                title = (entry.name or entry.message.text)[:LONGEST_TITLE]
                # Pi takes no lock, so there is no telling whether a terminal has it open.
                return PastConversation(header.id, title, path.stat().st_mtime, maybe_open=True)
    return None
