"""The files in which Claude Code keeps its conversations."""

from pathlib import Path

from host_agent.harnesses.claude.frames import Block
from host_agent.harnesses.lenient import Camel
from host_agent.harnesses.transcript import Entry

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


def path_of(home: Path, conversation: str) -> Path | None:
    """It stays under the folder that it began in. Blocks."""
    return next(home.glob(f"projects/*/{conversation}.jsonl"), None)


def entry_in(written: bytes) -> Entry | None:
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
