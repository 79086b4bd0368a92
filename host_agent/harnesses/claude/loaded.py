"""What one Claude Code process was started with, and how the project has changed since."""

import hashlib
from dataclasses import astuple, dataclass
from pathlib import Path

from host_agent.harnesses.claude.definitions import definitions_in
from host_agent.harnesses.claude.project import NOUNS, Project
from host_agent.harnesses.claude.settings import UserFiles
from host_agent.harnesses.trust import Item

RUN_THEM = (
    'Where this says "shell command execution disabled by policy", its author wanted the output of '
    "these commands, in this order. Run them with the Bash tool first:"
)


def digest_of(item: Item) -> str:
    return hashlib.sha256(ascii(astuple(item)).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Loaded:
    """Its methods block."""

    folder: Path
    user: UserFiles
    items: frozenset[str] | None  # as digests. None if it reads a copy of the project without any
    attested: bool = False  # Claude Code has to be told that the folder is trusted
    contained: frozenset[str] = frozenset()  # the MCP servers that can reach nothing of the user's

    def added(self) -> list[Item]:
        """What the owner has not been asked about. Claude Code would load it as it appears."""
        if self.items is None:
            return []
        present = Project(self.folder, self.user).items
        return [item for item in present if digest_of(item) not in self.items]

    def is_changed(self, skill: str) -> bool:
        name = skill.strip().lstrip("/").rpartition(":")[2].lower()
        whose = (item.shown.lower().partition(": ")[0].partition(" ") for item in self.added())
        return any(
            noun in NOUNS.values() and each.rpartition(":")[2] == name for noun, _, each in whose
        )

    def note_for(self, skill: str) -> str:
        """A skill's !`command` would pass no hook, so the agent is told to run it itself."""
        known = (*definitions_in([self.user.folder]), *Project(self.folder, self.user).definitions)
        found = next((each for each in known if each.is_command and each.name == skill), None)
        commands = found.inline_commands if found else []
        return "\n\n".join([RUN_THEM, *commands]) if commands else ""
