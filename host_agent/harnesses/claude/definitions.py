"""A folder's skills, commands, subagents and output styles, as Claude Code finds them. Blocks."""

import os
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from textwrap import dedent

from pathspec import GitIgnoreSpec

from host_agent.system.listings import remembered

MOST_FOLDERS = 20_000  # that are searched for a `.claude` of their own, the nearest first
HEADER = re.compile(r"\s*---(.*?)(?:^---[ \t]*$|\Z)", re.DOTALL | re.MULTILINE)
KEY = re.compile(r"([A-Za-z][\w-]*)\s*:")
RUNNING_KEYS = ("hooks", "mcpServers")
# YAML has other ways to spell a key: quotes, braces, escapes and aliases.
MAYBE_RUNNING = re.compile(r"^[\"'{?<&*!].*(hooks|mcpServers|\\[xuU]|\*\w)", re.DOTALL)
INLINE_COMMAND = re.compile(r"(?<!\S)!`([^`\n]+)`|^```!\s*\n(.*?)^```", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Definition:
    kind: str  # its folder in `.claude`
    name: str
    file: Path
    header: tuple[str, ...]  # one entry for each key
    body: str

    @property
    def running(self) -> list[str]:
        """The entries that start hooks or servers."""
        return [entry for entry in self.header if _runs(entry)]

    @property
    def is_command(self) -> bool:
        return self.kind in ("skills", "commands")

    @property
    def inline_commands(self) -> list[str]:
        return ["".join(found).strip() for found in INLINE_COMMAND.findall(self.body)]

    def inert(self) -> str:
        """Its text without what runs, for a copy that is kept elsewhere."""
        header = "\n".join(entry for entry in self.header if not _runs(entry))
        body = self.body
        if self.kind == "skills":
            folder = str(self.file.parent)
            body = body.replace("${CLAUDE_SKILL_DIR}", folder)
            body += f"\n\nThis skill's other files are in {folder}.\n"
        return f"---\n{header}\n---\n{body}"


def definitions_in(folders: Iterable[Path]) -> Iterator[Definition]:
    """Each of these is a `.claude`."""
    for folder in folders:
        for file in sorted(folder.glob("skills/*/SKILL.md")):
            yield _read("skills", file.parent.name, file)
        for kind in ("commands", "agents", "output-styles"):
            for file in files_in(folder / kind):
                if file.suffix == ".md":
                    name = ":".join(file.relative_to(folder / kind).with_suffix("").parts)
                    yield _read(kind, name, file)


def nested_folders(top: Path) -> Iterator[Path]:
    """Each `.claude` further down. Its skills load once the agent reads a file beside it."""
    gitignore = sys.intern(text_of(top / ".gitignore"))  # so that what is remembered shares it
    waiting, left = deque([""]), MOST_FOLDERS
    while waiting and (left := left - 1):
        inner = waiting.popleft()
        with suppress(OSError):
            has_own, below = _folders_in(f"{top}/{inner}", (inner, gitignore))
            yield from [top / inner / ".claude"] if has_own and inner else ()
            waiting += below


@remembered
def _folders_in(folder: str, place: tuple[str, str]) -> tuple[bool, Sequence[str]]:
    """Whether it has a `.claude`, and its other folders that are not ignored."""
    (inner, gitignore), has_own, below = place, False, []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name == ".claude":
                has_own = True
            elif entry.is_dir(follow_symlinks=False):
                below.append(f"{inner}{entry.name}/")
    return has_own, [path for path in below if not _ignoring(gitignore).match_file(path)]


@lru_cache
def _ignoring(gitignore: str) -> GitIgnoreSpec:
    ignored = GitIgnoreSpec.from_lines([".git/", "node_modules/"])
    with suppress(ValueError):  # git passes over a malformed line
        ignored += GitIgnoreSpec.from_lines(gitignore.splitlines())
    return ignored


def files_in(top: Path) -> Iterator[Path]:
    """At any depth, also through symlinks."""
    seen: set[Path] = set()
    for folder, inner, names in os.walk(top, followlinks=True):
        inner.sort()
        if (real := Path(folder).resolve()) in seen or len(seen) > MOST_FOLDERS:
            inner.clear()
        else:
            seen.add(real)
            yield from (Path(folder, name) for name in sorted(names))


def text_of(file: Path) -> str:
    """Empty for what is missing, cannot be read or is no regular file."""
    try:
        return file.read_text("utf-8-sig", "replace") if file.is_file() else ""
    except OSError:
        return ""


def _read(kind: str, name: str, file: Path) -> Definition:
    text = text_of(file)
    if not (header := HEADER.match(text)):
        return Definition(kind, name, file, (), text)
    entries: list[str] = []
    lines = (line for line in header[1].splitlines() if line.strip() and line[0] != "#")
    for line in dedent("\n".join(lines)).splitlines():
        if entries and line.startswith((" ", "\t", "- ")):
            entries[-1] += f"\n{line}"
        else:
            entries.append(line)
    return Definition(kind, name, file, tuple(entries), text[header.end() :].lstrip("\n"))


def _runs(entry: str) -> bool:
    key = KEY.match(entry.lstrip())
    return key[1] in RUNNING_KEYS if key else bool(MAYBE_RUNNING.match(entry.lstrip()))
