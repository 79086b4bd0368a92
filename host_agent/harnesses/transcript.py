"""Follows a conversation's file, which a terminal may write to as well as the host's agent.

Claude Code and Pi each keep a tree of entries, read it once as they start, and go on from its last
entry. So an agent that stays warm misses what a terminal adds, and if both go on, the tree forks.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from host_agent.api.events import Noticed
from host_agent.api.values import Problem
from host_agent.harnesses.protocol import Input, Turn

LONGEST_CATCH_UP = 60_000  # characters, of the latest messages

CATCH_UP = """\
This conversation also went on in another window, or was rewound. The messages in <other_branch> \
are missing from your history, one JSON object a line. They are context: the work that they speak \
of may have been done, and is not to be repeated.
<other_branch>
{lines}
</other_branch>

{prompt}"""


@dataclass(frozen=True)
class Entry:
    id: str
    parent: str | None
    role: Literal["user", "assistant"] | None = None  # if it has words of either
    text: str = ""
    program: str = ""  # that wrote it, if the harness says


class Transcript:
    def __init__(self, parse: Callable[[bytes], Entry | None]) -> None:
        self.merged_to: int | None = 0  # for `Conversation`
        self._parse = parse
        self._read_to = 0
        self._missed: list[Entry] = []
        self._terminals: set[int] = set()  # that the person has been told of

    def resume(self, path: Path | None, merged_to: int | None) -> Entry | None:
        """Finds what has been said since `merged_to` on other branches than the last. Blocks.

        If there is any, this returns the entry that the agent has to go on from.
        """
        self._read_to = 0
        entries = self._read(path)
        self._missed = [] if merged_to is None else _off_the_last_branch(entries, merged_to)
        self.merged_to = merged_to if self._missed else self._read_to
        return entries[-1][1] if self._missed else None

    def new_prompts(self, path: Path | None) -> list[Entry]:
        """Whoever has written them, since it was last read. Blocks."""
        return [entry for _, entry in self._read(path) if entry.role == "user"]

    async def catch_up(self, prompt: Input, turn: Turn, terminals: set[int]) -> Input:
        """Tells the agent what it lacks, and the person what these open terminals will."""
        if terminals - self._terminals:
            self._terminals |= terminals
            await turn.report(Noticed(problem=Problem(code="open_in_terminal")))
        if prompt.slash or not self._missed:
            return prompt
        lines = _lines(self._missed)
        self._missed, self.merged_to = [], self._read_to
        await turn.report(Noticed(problem=Problem(code="branches_joined")))
        return replace(prompt, text=CATCH_UP.format(lines=lines, prompt=prompt.text))

    def _read(self, path: Path | None) -> list[tuple[int, Entry]]:
        """The entries that are new, each with where it begins."""
        entries = []
        if path and path.is_file():
            with path.open("rb") as lines:
                lines.seek(self._read_to)
                for line in lines:
                    if not line.endswith(b"\n"):  # it is being written
                        break
                    with suppress(ValueError):
                        if entry := self._parse(line):
                            entries.append((self._read_to, entry))
                    self._read_to += len(line)
        return entries


def _off_the_last_branch(entries: Sequence[tuple[int, Entry]], since: int) -> list[Entry]:
    parents = {entry.id: entry.parent for _, entry in entries}

    def lineage(*leaves: str) -> set[str]:
        found: set[str] = set()
        for leaf in leaves:
            step: str | None = leaf
            while step and step not in found:
                found.add(step)
                step = parents.get(step)
        return found

    recent = [entry.id for offset, entry in entries if offset >= since]
    aside = lineage(*recent) - lineage(*recent[-1:])
    missed = [entry for _, entry in entries if entry.id in aside and entry.role]
    # With only one side's words it is no turn: a prompt taken back, or parallel tool calls.
    return missed if len({entry.role for entry in missed}) == 2 else []


def _lines(missed: Sequence[Entry]) -> str:
    fields = ({"from": entry.role, "text": entry.text} for entry in missed)
    text = "\n".join(json.dumps(each, ensure_ascii=False).replace("</", "<\\/") for each in fields)
    return text if len(text) <= LONGEST_CATCH_UP else "…" + text[-LONGEST_CATCH_UP:]
