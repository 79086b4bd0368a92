"""The files in which Claude Code keeps its conversations."""

import json
from pathlib import Path

from host_agent.harnesses.claude.frames import Block
from host_agent.harnesses.claude.history import running
from host_agent.harnesses.lenient import Camel
from host_agent.harnesses.protocol import Conversation
from host_agent.harnesses.transcript import Entry, Transcript

ENTRYPOINT = "sdk-py"  # as the host starts it
# How the user's entries begin that Claude Code writes itself, as for `/exit`.
NOT_TYPED = ("<command-", "<local-command-", "<task-notification", "[Request interrupted")


class Line(Camel):
    type: str = ""
    uuid: str = ""
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None  # across a compaction
    is_sidechain: bool = False
    is_meta: bool = False
    entrypoint: str = ""
    message: Block = Block()


class TranscriptFile:
    """The file of one agent's conversation. All but `named` blocks."""

    def __init__(self, home: Path, resumed: Conversation | None) -> None:
        self.transcript = Transcript(_entry_in)
        self._home = home
        self._id = resumed.id if resumed and not resumed.fork else ""
        self._copied = bool(resumed and resumed.fork)  # it will begin with another's entries
        path = self._path()
        if path and resumed and (last := self.transcript.resume(path, resumed.merged_to)):
            self._go_on_from(last, path)

    def named(self, conversation: str) -> None:
        """A new conversation or a copy gets its id with its first turn."""
        if conversation != self._id:
            self._id, self.transcript = conversation, Transcript(_entry_in)

    def added_to(self) -> bool:
        """Whether another program has added a prompt since this was last asked."""
        ours = [entry.program == ENTRYPOINT for entry in self.transcript.new_prompts(self._path())]
        if self._copied and True in ours:
            self._copied, ours = False, ours[ours.index(True) :]
        return not (self._copied or all(ours))

    def terminals(self) -> set[int]:
        others = (each for each in running(self._home) if each.entrypoint != ENTRYPOINT)
        return {each.pid for each in others if each.conversation == self._id}

    def _path(self) -> Path | None:
        """It stays under the folder that it began in. An agent can leave a link there."""
        projects = (self._home / "projects").resolve()
        found = projects.glob(f"*/{self._id}.jsonl") if self._id else ()
        return next((path for path in found if path.resolve() == path), None)

    def _go_on_from(self, entry: Entry, path: Path) -> None:
        """Claude Code resumes below the entry that was marked last, as a process does on ending.

        Left to that, the chat and a terminal would each stay on their own branch for good.
        """
        mark = {"type": "last-prompt", "leafUuid": entry.id, "sessionId": self._id}
        with path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(mark, separators=(",", ":")) + "\n")


def _entry_in(written: bytes) -> Entry | None:
    line = Line.model_validate_json(written)
    if not line.uuid or line.is_sidechain:
        return None
    parent, text = line.parent_uuid or line.logical_parent_uuid, line.message.plain().strip()
    if not text or line.is_meta or line.type not in ("user", "assistant"):
        return Entry(line.uuid, parent)
    if line.type == "assistant":
        return Entry(line.uuid, parent, "assistant", text)
    if text.startswith(NOT_TYPED):
        return Entry(line.uuid, parent)
    return Entry(line.uuid, parent, "user", text, line.entrypoint)
