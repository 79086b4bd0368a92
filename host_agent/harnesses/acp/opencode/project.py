"""What a project adds to OpenCode.

OpenCode loads all of a project's settings or none. Without trust, the instructions and skills are
named to it one by one, and so are those that only the main checkout has.
"""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from host_agent.harnesses.acp.opencode import settings
from host_agent.harnesses.project_files import (
    code_items,
    digest,
    server_item,
    setting_item,
    strings,
    table,
    unlinked,
)
from host_agent.harnesses.restrictions import settings_folders
from host_agent.harnesses.trust import Item

# Any other setting needs trust. What these allow is turned into a question anyway.
HARMLESS = frozenset(
    {
        *("$schema", "model", "small_model", "agent", "mode", "default_agent", "command"),
        *("permission", "tools", "instructions", "skills", "compaction", "snapshot", "watcher"),
        *("theme", "keybinds", "tui", "autoupdate", "username"),
    }
)
RUNS = re.compile(r"!`([^`]+)`")  # in the template of a command or a skill
REACHES_OUT = re.compile(r"\{(env|file):")
OUTSIDE = re.compile(r"^[~/]|\.\.|://")
CODE = ("plugin/*", "plugins/*", "tool/*", "tools/*", ".npmrc")
SKILLS = (".opencode/skill", ".opencode/skills")
SHARED_SKILLS = (".claude/skills", ".agents/skills")  # which it loads even without the project


def items(folder: Path) -> Iterator[Item]:
    folder = folder.resolve()
    for file in _files(folder):
        for name, value in settings.read(file).items():
            yield from _items_of(name, value, file, folder)
    for own in own_folders(folder):
        yield from code_items(folder, (path for pattern in CODE for path in own.glob(pattern)))
        needed = table(settings.read(own / "package.json").get("dependencies"))
        if packages := {name: it for name, it in needed.items() if name != "@opencode-ai/plugin"}:
            yield setting_item("dependencies", packages)
        for template in sorted(own.glob("command*/**/*.md")):
            for command in RUNS.findall(template.read_text("utf-8", "replace")):
                yield Item("hook", f"/{template.stem}: {command}")


def own_folders(folder: Path) -> list[Path]:
    return [own for place in _places(folder) if (own := place / ".opencode").is_dir()]


def instructions(folder: Path, environment: Mapping[str, str], *, loaded: bool) -> dict[str, Any]:
    """Settings that name what it would not find, with or without the project `loaded`."""
    skips_claude = ("OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT")
    claude = not any(settings.is_on(environment, name) for name in skips_claude)
    # Of these names, only the first that is found anywhere counts.
    names = ("AGENTS.md", *["CLAUDE.md"] * claude, "CONTEXT.md")
    files = next(filter(None, (_found(folder, name) for name in names)), [])
    skills = [path for name in (*SKILLS, *SHARED_SKILLS) for path in _found(folder, name)]
    here = _places(folder)[0]
    for each in () if loaded else map(settings.read, _files(folder)):
        patterns = _inside(each.get("instructions"))
        files += (path for it in patterns for up in _places(folder) for path in up.glob(it))
        skills += (folder / path for path in _inside(table(each.get("skills")).get("paths")))
    if loaded:
        files = [path for path in files if not path.is_relative_to(here)]
    skills = [
        path
        for path in skills
        if not path.is_relative_to(here)
        or not (loaded or path.parent.name in (".claude", ".agents"))
    ]
    added: dict[str, Any] = {"instructions": list(map(str, files))}
    return added | ({"skills": {"paths": list(map(str, skills))}} if skills else {})


def instruction_files(folder: Path, environment: Mapping[str, str]) -> list[Path]:
    """Those whose whole text the model may be told."""
    named = instructions(folder, environment, loaded=False)["instructions"]
    patterns = "agent*/**/*.md", "mode*/*.md", "command*/**/*.md"
    prompts = (path for own in own_folders(folder) for it in patterns for path in own.glob(it))
    return [*map(Path, named), *prompts]


def readable(folder: Path) -> list[Path]:
    """Its instructions and settings, some of which lie outside the session's folder."""
    names = "AGENTS.md", "CLAUDE.md", "CONTEXT.md", *SKILLS, *SHARED_SKILLS
    return unlinked(
        [*(path for name in names for path in _found(folder, name)), *own_folders(folder)]
    )


def _items_of(name: str, value: Any, file: Path, folder: Path) -> Iterator[Item]:
    if name == "mcp":
        for title, server in table(value).items():
            if server != {"enabled": False}:
                yield server_item(title, table(server), folder)
    elif name == "plugin":
        for plugin in value if isinstance(value, list) else [value]:
            for spec in strings(plugin)[:1]:
                code = digest(file.parent / spec) if spec.startswith(".") else ""
                yield Item("plugin", spec, json.dumps([plugin, code]))
    elif value and not _is_harmless(name, value):
        yield setting_item(name, value)


def _is_harmless(name: str, value: Any) -> bool:
    written = json.dumps(value)
    if name in ("instructions", "skills"):
        lists = value.values() if isinstance(value, dict) else [value]
        if any(OUTSIDE.search(source) for each in lists for source in strings(each)):
            return False
    return name in HARMLESS and not RUNS.search(written) and not REACHES_OUT.search(written)


def _places(folder: Path) -> list[Path]:
    """From the top of its repository down."""
    return [place for place, twin in settings_folders(folder) if place == twin]


def _files(folder: Path) -> list[Path]:
    return [place / name for place in _places(folder) for name in settings.PROJECT_NAMES]


def _found(folder: Path, name: str) -> list[Path]:
    """At each level, the worktree's own or else the main checkout's."""
    found: dict[Path, Path] = {}
    for place, twin in settings_folders(folder):
        if (place / name).exists():
            found.setdefault(twin, place / name)
    return list(found.values())


def _inside(paths: object) -> list[str]:
    return [path for path in strings(paths) if path.strip("./") and not OUTSIDE.search(path)]
