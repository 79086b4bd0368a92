"""Reads a project's own files for a harness: what it would run, and what a worktree lacks."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from host_agent.errors import ProblemError
from host_agent.harnesses.restrictions import settings_folders
from host_agent.harnesses.trust import Item

SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".py", ".sh")
VARIABLES = ("env", "environment", "headers", "http_headers", "env_http_headers")
SOURCE = re.compile(r"(?i)(url|^api|^npm)$")  # a key whose value is an address or a package
EMBEDDED = re.compile(r"!`[^`]+`|\{(?:env|file):[^}]*\}")  # filled in by running or reading
USER_INFO_AND_QUERY = re.compile(r"(?<=://)[^/@\s]*@|\?\S*")


def at_the_desk(folder: Path) -> Path:
    """The same folder in the main checkout, which has the files that git ignores."""
    return settings_folders(folder)[-1][0]


def unlinked(paths: Iterable[Path]) -> list[Path]:
    """Those that a sandbox may show. A command could point a link in the project at anything."""
    return [
        path
        for path in paths
        if (real := path.resolve()) == path or (real.parent, real.suffix) == (path.parent, ".md")
    ]


def refuse_links_to_login(instructions: Iterable[Path], own_paths: Iterable[Path]) -> None:
    """The harness would follow one, and tell the model what its commands may not read."""
    private = [Path("/proc"), *(path.resolve() for path in own_paths)]
    for file in instructions:
        real = file.resolve()
        if real.suffix != ".md" and any(map(real.is_relative_to, private)):
            raise ProblemError("instructions_link", file=str(file), target=str(real))


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """Of a setting that is one, or a list of them."""
    return [
        each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)
    ]


def code_items(folder: Path, paths: Iterable[Path]) -> Iterator[Item]:
    for path in sorted(paths):
        if path.exists():
            yield Item("plugin", Path(os.path.relpath(path, folder)).as_posix(), digest(path))


def command_of(server: Mapping[str, Any]) -> list[str]:
    return strings(server.get("command")) + strings(server.get("args"))


def server_item(name: str, server: Mapping[str, Any], folder: Path) -> Item:
    words = command_of(server)
    shown = shlex.join(words) or without_credentials(str(server.get("url", "")))
    names = [name for key in VARIABLES for name in table(server.get(key))]
    shown += f" ({', '.join(names)})" * bool(names)
    scripts = [digest(folder / word) for word in words if word.endswith(SCRIPTS)]
    return Item("server", f"{name}: {shown}", json.dumps([server, scripts], sort_keys=True))


def setting_item(name: str, value: object) -> Item:
    """Of a table it shows the names and what they run or reach, as other values may be keys."""
    if isinstance(value, dict):
        reached = {key: "; ".join(_reached(key, it)) for key, it in value.items()}
        shown = ", ".join(f"{key} ({it})" if it else key for key, it in reached.items())
    else:
        shown = ", ".join(map(without_credentials, strings(value)))
    return Item("setting", f"{name}: {shown}" if shown else name, json.dumps(value, sort_keys=True))


def _reached(key: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from filter(None, [shlex.join(command_of(value))])
        for name, inner in value.items():
            yield from _reached(name, inner)
    for text in strings(value):
        yield from [without_credentials(text)] if SOURCE.search(key) else EMBEDDED.findall(text)


def without_credentials(url: str) -> str:
    return USER_INFO_AND_QUERY.sub("", url)


def digest(path: Path) -> str:
    """Of a file, or of a folder's files without its installed packages."""
    files = [path]
    for parent, folders, names in os.walk(path):
        folders[:] = sorted(set(folders) - {"node_modules", ".git"})
        files += (Path(parent, name) for name in sorted(names))
    whole = hashlib.sha256()
    for file in files:
        if os.path.isfile(file) and os.access(file, os.R_OK):  # noqa: PTH113 - takes any name
            with file.open("rb") as content:
                whole.update(os.fsencode(file.relative_to(path)))
                whole.update(hashlib.file_digest(content, "sha256").digest())
    return whole.hexdigest()


def installation_of(program: Path) -> list[Path]:
    """What has to be readable to run it: an npm package's neighbours too."""
    real = program.resolve()
    packages = [each for each in real.parents if each.name == "node_modules"]
    return [program, *packages[-1:]]


def code_of(server: Mapping[str, Any], home: Path) -> Iterator[Path]:
    """The program and scripts that an MCP server names by their paths, each with its package."""
    words = command_of(server)
    for word in words[:1] + [each for each in words[1:] if each.endswith(SCRIPTS)]:
        if word.startswith(("/", "~/")):
            yield from installation_of(path := home / word.removeprefix("~/"))
            for parent in path.parents[:2]:
                if not home.is_relative_to(parent) and _is_package(parent):
                    yield parent


def _is_package(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("package.json", "pyvenv.cfg"))
