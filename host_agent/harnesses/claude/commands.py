"""Which slash commands pass through to Claude Code, and how each is put to it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from host_agent.api.skills import Skill
from host_agent.harnesses.protocol import Input

# Others, such as /config and /mcp, change the owner's set-up without a tool call for the gate.
BUILT_IN = ("compact", "context", "recap", "init", "code-review", "simplify", "verify", "run")
NAME = re.compile(r"[\w-]{1,64}")
MOST_SKILLS = 200
MENTION = re.compile(r"(?<![A-Za-z0-9])@")
FOLLOW = """\
Read {path} and follow its instructions. Paths in it start from its own folder. Where it has \
!`a command`, run that command yourself. $ARGUMENTS stands for the rest of this message.

{arguments}"""


def offered(declared: Iterable[Mapping[str, Any]]) -> list[Skill]:
    return [
        Skill(name=each["name"], description=each.get("description") or "")
        for each in declared
        if each["name"] in BUILT_IN or not each.get("builtin")
    ]


@dataclass(frozen=True)
class SlashCommands:
    own: tuple[str, ...] = ()  # that Claude Code runs itself
    # A project's, with the file of each. One that is newer than the process is only read.
    skills: tuple[tuple[str, Path], ...] = ()

    @classmethod
    def of(cls, declared: Iterable[Mapping[str, Any]]) -> Self:
        return cls(tuple(skill.name for skill in offered(declared)))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.own, *dict(self.skills)]))

    def in_project(self, folder: Path) -> Self:
        """With the skills and commands of that folder. Blocks."""
        found = {path.stem: path for path in folder.glob(".claude/commands/*.md")}
        found |= {path.parent.name: path for path in folder.glob(".claude/skills/*/SKILL.md")}
        skills = sorted(pair for pair in found.items() if NAME.fullmatch(pair[0]))
        return replace(self, skills=tuple(skills[:MOST_SKILLS]))

    def rewrite(self, prompt: Input) -> Input:
        """The prompt to send. It stays `slash` only if Claude Code is to run it."""
        if not prompt.slash:
            return prompt
        word, *rest = prompt.text.split(maxsplit=1)
        name, arguments = word[1:].lower(), "".join(rest)
        if own := next((each for each in self.own if each.lower() == name), None):
            # Claude Code reads `@file` unasked, but only where a word starts with it.
            arguments = MENTION.sub("\N{WORD JOINER}@", arguments)
            return replace(prompt, text=f"/{own} {arguments}".rstrip())
        if path := next((path for each, path in self.skills if each.lower() == name), None):
            return Input(FOLLOW.format(path=path, arguments=arguments), prompt.images)
        return replace(prompt, slash=False)
