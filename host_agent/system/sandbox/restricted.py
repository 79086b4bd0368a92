"""Finds what a project's `read` rules are about, so that a script cannot read it either.

Tracked files stay. Git would show them to any script, and would take a hidden one for deleted.
"""

import os
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from host_agent.policy.places import Workspace
from host_agent.system.disk import LocalDisk
from host_agent.system.sandbox.layout import resolved
from host_agent.system.sandbox.records import Records
from host_agent.system.sandbox.repositories import Git, object_names
from host_agent.system.sandbox.scope import Surroundings
from host_agent.system.sandbox.search import INSTALLED, MOST_ENTRIES
from host_agent.system.sandbox.stand_ins import top_of


def restricted_in(around: Surroundings, records: Records) -> list[Path]:
    """The files and folders to hide from commands. None is inside another."""
    if not around.scope.read_rules:
        return []
    by_top: dict[Path | None, list[Path]] = {}
    for path in set(filter(around.mounts.shows, map(resolved, _matching(around)))):
        if not around.top.is_relative_to(path):
            by_top.setdefault(top_of(path), []).append(path)
    earlier = set(map(Path, records.all("restricted")))
    kept = set(around.opened)
    for top, paths in by_top.items():
        tracked = Git(top, around.scope.environment).tracked(paths) if top else {}
        for file, name in tracked.items():
            # A command can put any name in the index, but not content that it has never seen.
            if earlier.isdisjoint((file, *file.parents)) or name in object_names(file):
                kept.add(file)
    holders = {up for path in kept for up in path.parents}
    found = {p for paths in by_top.values() for each in paths for p in _parts(each, kept, holders)}
    for path in found - earlier:
        records.put("restricted", path, str(path))
    return sorted(path for path in found if found.isdisjoint(path.parents))


def _matching(around: Surroundings) -> Iterator[Path]:
    """Without what is inside a folder that matches."""
    rules, home = around.scope.read_rules, resolved(around.scope.home)
    workspace = Workspace(LocalDisk(), resolved(around.scope.folder), home)
    absolute = (rule.pattern for rule in rules if rule.pattern.startswith(("/", "~/")))
    yield from filter(os.path.exists, (home / each.removeprefix("~/") for each in absolute))
    room, seen, ahead = MOST_ENTRIES, around.skipped, deque(around.searched)
    while ahead and room > 0:
        if (folder := ahead.popleft()) in seen:
            continue
        seen.add(folder)
        for entry in _entries(folder):
            room -= 1
            if entry.name == ".git":
                continue
            if any(rule.hides(entry.path, workspace) for rule in rules):
                yield Path(entry)
            elif entry.name not in INSTALLED and entry.is_dir(follow_symlinks=False):
                ahead.append(Path(entry))


def _parts(path: Path, kept: Collection[Path], holders: Collection[Path]) -> Iterator[Path]:
    """All of it but what is `kept`."""
    if path in kept or path.is_symlink():
        return
    if path in holders:
        for entry in _entries(path):
            yield from _parts(Path(entry), kept, holders)
    else:
        yield path


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []
