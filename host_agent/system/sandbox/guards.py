"""Keeps commands from changing what git, a harness, an editor or a shell would later run outside.

What exists is mounted read-only. The rest is watched, and swept after each command.
"""

import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from host_agent.system.sandbox.layout import inode, links_to, resolved
from host_agent.system.sandbox.records import Records
from host_agent.system.sandbox.repositories import (
    OBEYED,
    Git,
    git_folder_of,
    modules_of,
    object_names,
    repository_of,
    runnable_in,
)
from host_agent.system.sandbox.scope import Surroundings
from host_agent.system.sandbox.search import HOOK_SETTINGS, SETTINGS, Found
from host_agent.system.sandbox.watch import SetAside, Watch, changed_at

log = logging.getLogger(__name__)
T = TypeVar("T")

COMMAND_SECONDS = 3600  # for which one is taken to have run, if no host saw it end
EDIT_SECONDS = 60  # from an edit's approval to its file
COARSE_CLOCK = 5  # Linux's CLOCK_REALTIME_COARSE, by which files are stamped


class Periods:
    """When commands were running."""

    def __init__(self) -> None:
        self._closed: list[tuple[int, int]] = []
        self._since = 0

    def begin(self) -> None:
        self._since = self._since or time.time_ns()

    def end(self) -> None:
        if self._since:
            self._closed.append((self._since, time.time_ns()))
        self.cancel()

    def add(self, since: int, until: int) -> None:
        self._closed.append((since, until))

    def cancel(self) -> None:
        self._since = 0

    def saw_change(self, path: Path) -> bool:
        changed = changed_at(path)
        return any(since <= changed <= until for since, until in self._closed)


class Guards:
    def __init__(self, records: Records, kept: Path, unswept: Path) -> None:
        """The file `unswept` is there from a command's start to its sweep, for the next host."""
        self._records = records
        self._unswept = unswept
        self._watch = Watch(kept)
        self._frozen: set[Path] = set()
        self._moving: set[Path] = set()  # tracked, and git may have to rewrite them
        self._tips: list[str] | None = None  # from before the session's first command
        self._suspect = Periods()
        self._git: Git | None = None
        self.untracked: list[Path] = []  # and frozen, so git has to leave them alone
        self._take_over()

    @property
    def frozen(self) -> frozenset[Path]:
        return frozenset(self._frozen)

    @property
    def reserved(self) -> frozenset[Path]:
        return frozenset(self._watch.paths)

    def survey(self, around: Surroundings, found: Found) -> None:
        self._around, self._roots, self._exempt = around, around.roots, around.exempt
        self._suspect.end()
        self._suspect.begin()
        paths = set()
        for path in self._guarded(found):
            paths |= {*links_to(path), resolved(path), *_linked_from(path)}
        paths = {each for each in paths if self._is_open(each) and each not in self._roots}
        paths = {each for each in paths if paths.isdisjoint(each.parents)}
        for gone in self.reserved - paths:
            self._watch.forget(gone)
        fixed = self._find_moving(paths)
        self._watch.frozen = fixed
        # A command that closed a folder to a search must not be able to open it again.
        self._frozen = {*fixed, *found.closed}
        for path in paths - self.reserved:
            self._adopt(path)
        for path in self._frozen:
            if path.name in ("config", "config.worktree"):  # so the host's git may obey it
                self._records.put("users", path, "yes")
        for config in {git_folder_of(top) / "config" for top in found.tops} - self._frozen:
            if self._is_open(config) and self._frozen.isdisjoint(config.parents):
                self._records.put("users", config, "")

    def expect_command(self) -> None:
        if not self._unswept.exists():
            absent = (path for path in self._watch.paths if not self._watch.had(path))
            self._unswept.write_bytes(b"\0".join(map(bytes, absent)))

    def accept(self) -> None:
        self._unswept.unlink(missing_ok=True)
        self._suspect.cancel()
        self._suspect.begin()
        for path in (*self._watch.paths, *(each for each in self._frozen if not inode(each))):
            self._adopt(path)

    def approve(self, path: Path) -> None:
        self._records.put("approved", path, str(time.clock_gettime_ns(COARSE_CLOCK)))

    def sweep(self, found: Found | None) -> list[SetAside]:
        """Of the folders at the top, and of all that was `found`."""
        for gone in [each for each in self._frozen if not inode(each)]:  # the user's doing
            self._frozen.remove(gone)
            self._watch.expect_nothing(gone)
        self._suspect.end()
        self._suspect.begin()
        for path in self._new_settings(found):
            self._watch.expect_nothing(path)
        taken = _trying(partial(self._watch.sweep, self._is_users, self._is_committed))
        for folder in _trying(lambda: list(self._open_repositories(found))):
            taken += _trying(partial(self._watch.disarm, folder, self._is_commands))
        self._unswept.unlink(missing_ok=True)
        return taken

    def _take_over(self) -> None:
        if since := changed_at(self._unswept):
            self._suspect.add(since, min(time.time_ns(), since + COMMAND_SECONDS * 10**9))
            for name in filter(None, self._unswept.read_bytes().split(b"\0")):
                self._watch.expect_nothing(Path(os.fsdecode(name)))

    def _guarded(self, found: Found) -> Iterator[Path]:
        yield from self._around.obeyed
        for root in self._roots:
            yield from (root / name for name in SETTINGS)
        # What a command has made since the last thorough sweep is left to the next.
        for path in found.settings:
            is_new = path not in self._frozen and self._suspect.saw_change(path)
            if not (is_new or self._is_in_clone(path)):
                yield path
        known = [self._around.repository, *map(repository_of, self._roots)]
        for repository in filter(None, known):
            yield from _obeyed(repository.top, repository.own, repository.common)
        for top in found.tops:
            # One that is as `git clone` leaves it may be the agent's, which it must be able to
            # remove. That is swept instead.
            folder = git_folder_of(top)
            if (top / ".git" != folder or runnable_in(folder)) and not self._is_armed(folder):
                yield from _obeyed(top, folder, folder)
        for folder in filter(runnable_in, found.bare):
            if not self._is_armed(folder):
                yield from (folder / name for name in OBEYED)

    def _is_armed(self, git_folder: Path) -> bool:
        return any(map(self._is_commands, runnable_in(git_folder)))

    def _find_moving(self, paths: set[Path]) -> set[Path]:
        """Returns the untracked parts of those, which can be frozen all the same."""
        repository, self._moving, self.untracked = self._around.repository, set(), []
        if repository is None:
            return set()
        git = self._git = Git(repository.top, self._around.scope.environment)
        tips = git.tips()
        self._tips = [*git.head(), *tips] if self._tips is None else self._tips
        inside = [p for p in paths if p.is_relative_to(git.folder) and ".git" not in p.parts]
        versions = git.versions(inside, ["HEAD", *tips])
        tracked = git.tracked(filter(inode, inside))
        committed = git.versions(list(tracked), ["HEAD"])
        dirty = [file for file in tracked if committed[file].isdisjoint(object_names(file))]
        holders = {up for file in tracked for up in (file, *file.parents)}
        self._moving = {path for path in inside if len(versions[path]) > 1}
        self._moving |= paths.intersection(up for file in dirty for up in (file, *file.parents))
        untracked = {path: list(_untracked(path, holders)) for path in inside}
        self.untracked = [
            each
            for parts in untracked.values()
            for each in parts
            if not any(self._records.get("approved", file) for file in _first_files(each))
        ]
        return {each for path in self._moving for each in untracked[path] if each != path}

    def _adopt(self, path: Path) -> None:
        is_planted = path.name == "commondir" and path.parents[1].name != "worktrees"
        if is_planted:  # git itself never makes one there
            self._watch.expect_nothing(path)
        elif path in self._moving or path.is_symlink() or _holds_nothing(path):
            self._frozen.discard(path)
            self._watch.accept(path)
        else:
            self._watch.forget(path)
            self._frozen.add(path)

    def _new_settings(self, found: Found | None) -> list[Path]:
        known = self._frozen | self.reserved
        return [
            path
            for path in (found.settings if found else ())
            if known.isdisjoint((path, *path.parents)) and self._is_open(path)
            if not self._is_in_clone(path)
        ]

    def _open_repositories(self, found: Found | None) -> set[Path]:
        tops, folders = list(self._roots), list(self._roots)
        if found:
            tops += [*found.tops, *(self._git.submodules() if self._git else ())]
            folders += found.bare
        folders = [each for each in folders if inode(each / "HEAD")]
        folders += [git_folder_of(top) for top in tops if inode(top / ".git")]
        if found:
            folders += [inner for each in folders for inner in modules_of(each)]
            folders += [resolved(inner) for each in folders for inner in each.glob("worktrees/*")]
        return {
            each
            for each in folders
            if self._is_open(each) and self._frozen.isdisjoint((each / "config", *each.parents))
        }

    def _is_open(self, path: Path) -> bool:
        is_exempt = any(path.is_relative_to(each) for each in self._exempt)
        return self._around.mounts.kind_at(path) == "write" and not is_exempt

    def _is_in_clone(self, path: Path) -> bool:
        """A harness asks before it trusts another repository than the one that it knows."""
        for up in path.parents:
            if up in self._roots:
                return False
            if inode(up / ".git" / "HEAD"):
                return True
        return False

    def _is_commands(self, file: Path) -> bool:
        # Renaming a folder into place changes only that folder's time.
        moved = file.parent.name == "hooks" and self._suspect.saw_change(file.parent)
        is_mounted = not self._frozen.isdisjoint((file, *file.parents))
        return (moved or self._suspect.saw_change(file)) and not is_mounted

    def _is_users(self, file: Path) -> bool:
        approved = int(self._records.get("approved", file) or 0)
        if 0 <= changed_at(file) - approved <= EDIT_SECONDS * 10**9:
            return True
        if file.name == "commondir" or self._suspect.saw_change(file):
            return False
        return not any(self._suspect.saw_change(up) for up in self._within_watched(file))

    def _within_watched(self, file: Path) -> list[Path]:
        """The folders that could have brought it along, unchanged, by being renamed."""
        watched = self.reserved
        return [up for up in file.parents if not watched.isdisjoint((up, *up.parents))]

    def _is_committed(self, file: Path) -> bool:
        """Whether git could have left it so, going to a commit from before the session."""
        if not (self._git and self._tips and file.is_relative_to(self._git.folder)):
            return False
        versions = self._git.versions([file], self._tips)[file]
        if not inode(file):
            return "" in versions and len(versions) > 1
        return not versions.isdisjoint(object_names(file))


def _obeyed(top: Path, own: Path, common: Path) -> Iterator[Path]:
    if not (top / ".git").is_dir() or (top / ".git").is_symlink():
        yield top / ".git"
    for folder in {own, common, *modules_of(own), *modules_of(common)}:
        yield from (folder / name for name in OBEYED)
    if any(each.parent.name == "hooks" for each in runnable_in(common)):
        yield from (top / name for name in HOOK_SETTINGS)


def _linked_from(path: Path) -> Iterator[Path]:
    """Where the symlinks in a folder lead, as a hook's to a script in the project."""
    for link in filter(os.path.islink, _first_files(path)):
        yield from (*links_to(link), resolved(link))


def _holds_nothing(path: Path) -> bool:
    """An empty folder may be one that a command has just made, to put something harmless in."""
    return not inode(path) or (
        path.name in SETTINGS and path.is_dir() and not _first_files(path)[1:]
    )


def _first_files(path: Path) -> list[Path]:
    with suppress(OSError):
        return [path, *path.iterdir()]
    return [path]


def _untracked(path: Path, holders: set[Path]) -> Iterable[Path]:
    if path not in holders:
        return [path] if inode(path) and not path.is_symlink() else []
    return [each for child in _first_files(path)[1:] for each in _untracked(child, holders)]


def _trying(step: Callable[[], list[T]]) -> list[T]:
    """A running command may move a file meanwhile. The next sweep then finds it."""
    try:
        return step()
    except OSError as error:
        log.warning("A sandbox's sweep was cut short: %s", error)
        return []
