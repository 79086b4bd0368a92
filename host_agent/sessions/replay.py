"""Tells what a harness reports anew from what an earlier host has dealt with. Pure."""

import hashlib
from collections import Counter

from host_agent.harnesses.protocol import (
    Commands,
    Conversation,
    NewMessage,
    Output,
    Report,
    ToolCall,
    ToolResult,
)
from host_agent.store.progress import BEGUN, UNBEGUN

TEXT, MESSAGES = "text", "messages"


class Replay:
    """Counts one turn's reports by name, and its text by the character."""

    def __init__(self, earlier: Counter[str]) -> None:
        self._earlier = earlier
        self._seen: Counter[str] = Counter()
        self._unsaved: set[str] = set()

    @property
    def text_is_behind(self) -> bool:
        return self._seen[TEXT] < self._earlier[TEXT]

    @property
    def has_news(self) -> bool:
        """Whether something has come since `counts` that observers must not act on twice."""
        return bool(self._unsaved - {MESSAGES})

    def split(self, text: str) -> tuple[str, str]:
        """Its old part, and its new one."""
        old = max(0, self._earlier[TEXT] - self._seen[TEXT])
        self._seen[TEXT] += len(text)
        return text[:old], text[old:]

    def is_old(self, report: Report) -> bool:
        if (name := _name_of(report)) is None:
            return False
        self._seen[name] += 1
        if self._seen[name] <= self._earlier[name]:
            return True
        self._unsaved.add(name)
        return False

    def counts(self, unwritten: int) -> dict[str, int]:
        """Those to save along with all of the text but its last `unwritten` characters."""
        changed = {name: self._seen[name] for name in self._unsaved}
        self._unsaved = set()
        return changed | {TEXT: max(self._earlier[TEXT], self._seen[TEXT] - unwritten)}


def finished_calls(counts: Counter[str]) -> int | None:
    """Of a turn that was cut off. None if one was under way, and so may be half done."""
    calls, results = (
        sum(count for name, count in counts.items() if name.startswith(kind.__name__))
        for kind in (ToolCall, ToolResult)
    )
    return calls if calls == results and (counts[BEGUN] or counts[UNBEGUN]) else None


def _name_of(report: Report) -> str | None:
    match report:
        case Output() | Conversation() | Commands():  # each only replaces the one before
            return None
        case NewMessage():
            return MESSAGES
        case ToolCall(id=call) | ToolResult(id=call):
            return f"{type(report).__name__} {_digest(call)}"
    return _digest(report)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
