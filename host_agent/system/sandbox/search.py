"""Searches a session's folders for credentials, repositories, and settings that are run later."""

import os
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from host_agent.policy.places import is_credential
from host_agent.system.listings import remembered

MOST_ENTRIES = 300_000  # nearest the top first; about a second
# A harness, an editor or a shell runs what these say when it is opened in their folder.
SETTINGS = frozenset(
    {".claude", ".mcp.json", ".codex", ".pi", ".opencode", "opencode.json", "opencode.jsonc"}
    | {".gemini", ".cursor", ".vscode", ".zed", ".envrc", "mise.toml", ".mise.toml"}
    | {"mise.local.toml", ".exrc", ".nvim.lua", ".dir-locals.el", "orcalink.toml"}
)
# Once hooks are installed, these say what they run.
HOOK_SETTINGS = frozenset(
    {".pre-commit-config.yaml", ".overcommit.yml", ".lefthook", ".lefthook.yml", "lefthook.yml"}
    | {"lefthook.yaml", "lefthook.toml", "lefthook-local.yml", ".husky", ".githooks"}
)
# Others' code, with its certificates and its tests' keys.
INSTALLED = frozenset({"node_modules", "site-packages", "__pycache__", ".orcalink", ".tox"})
INSTALLED_MARKS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})


@dataclass
class Found:
    credentials: list[Path] = field(default_factory=list)
    settings: list[Path] = field(default_factory=list)
    tops: list[Path] = field(default_factory=list)  # folders with a `.git`
    bare: list[Path] = field(default_factory=list)  # folders that git would take for its own
    closed: list[Path] = field(default_factory=list)  # folders that cannot be looked into


def search(roots: Iterable[Path], skipped: Collection[Path]) -> Found:
    found, room = Found(), MOST_ENTRIES
    seen = set(map(str, skipped))
    ahead = deque((str(root), "") for root in roots)
    while ahead and room > 0:
        folder, prefix = ahead.popleft()
        if folder in seen:
            continue
        seen.add(folder)
        if not os.access(folder, os.R_OK | os.X_OK):
            found.closed.append(Path(folder))
            continue
        try:
            listing = _listing(folder, prefix)
        except OSError:
            continue
        room -= listing.size
        for kind, name in listing.finds:
            getattr(found, kind).append(Path(folder, name))
        ahead += ((f"{folder}/{name}", inner) for name, inner in listing.below)
    return found


class _Listing(NamedTuple):
    size: int
    finds: Sequence[tuple[str, str]]  # a field of `Found`, and a name or nothing for the folder
    below: Sequence[tuple[str, str]]  # the folders to search, each with its prefix


@remembered
def _listing(folder: str, prefix: str) -> _Listing:
    entries, finds, below = _entries(folder), [], []
    if "HEAD" in entries and ("refs" in entries or "commondir" in entries):
        finds.append(("bare", ""))
    if ".git" in entries:
        finds.append(("tops", ""))
    if not prefix or INSTALLED_MARKS.isdisjoint(entries):
        finds += (("settings", name) for name in SETTINGS.intersection(entries))
        for name, is_folder in entries.items():
            if not is_folder:
                if is_credential(prefix + name):
                    finds.append(("credentials", name))
            elif name not in INSTALLED and name != ".git":
                # Only the names of hidden folders bear on what is in them, as with `.ssh`.
                inner = prefix + name + "/" if name[0] == "." or len(prefix) > 1 else "/"
                below.append((name, inner))
    return _Listing(len(entries), tuple(finds), tuple(below))


def credentials_in(folder: Path) -> list[Path]:
    """Only those directly in it, which is quick."""
    with suppress(OSError):
        entries = _entries(str(folder)).items()
        return [folder / name for name, inner in entries if not inner and is_credential(name)]
    return []


def _entries(folder: str) -> dict[str, bool]:
    with os.scandir(folder) as entries:
        return {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
