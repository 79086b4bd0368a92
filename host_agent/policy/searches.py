"""Which files a search would show something of."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePath

from pathspec import GitIgnoreSpec

from host_agent.api.values import Action
from host_agent.policy.patterns import could_match
from host_agent.policy.places import Disk

IGNORE_FILES = (".gitignore", ".ignore", ".rgignore")  # each overrides those before it
# Every repository has a `.git/config`, and few of those hold a password.
GIT_PASSWORD = re.compile(r"https?://[^/\s]+@|extraheader|password|token", re.IGNORECASE)


@dataclass(frozen=True)
class Search:
    """How a program goes through a folder. By default, as a harness's own search tool does."""

    patterns: tuple[str, ...] | None = None  # it shows what these match; None is any line
    globs: tuple[str, ...] = ()  # as `rg --glob` takes them
    hidden: bool = True  # it reads hidden files
    ignored: bool = False  # and those in `.gitignore`
    links: bool = False  # and follows symlinks
    skipped: tuple[str, ...] = ()  # patterns for the names of files that it leaves out
    git: tuple[str, ...] = ()  # git's arguments, where git chooses the files
    unstaged: bool = False  # an earlier command may have handed git the changes in the folder


LISTING = Search(patterns=())  # shows only names


class Searching(Action):
    """A `read` of a folder, with what the policy needs to tell what it shows."""

    search: Search


@dataclass(frozen=True)
class _IgnoreFile:
    rank: int
    folder: str  # with a final separator
    spec: GitIgnoreSpec


_Ignores = tuple[_IgnoreFile, ...]


class Reach:
    """One search, from one real path."""

    def __init__(self, search: Search, top: PurePath, disk: Disk) -> None:
        self._search = search
        self._top = top
        self._disk = disk
        self._globs = [name for glob in search.globs for name in _names(glob)]

    def shown(self, wanted: Callable[[str], bool]) -> list[PurePath] | None:
        """Those of the wanted files that it may show. None if that cannot be told."""
        if self._files is None:
            return None
        return [
            PurePath(path)
            for path, ignores in self._files
            if wanted(path) and (self._search.git or self._shows(path, ignores))
        ]

    def within(self, folder: PurePath) -> "Reach":
        """The part of it that goes through that folder, if it starts above."""
        return Reach(self._search, folder, self._disk) if self._top in folder.parents else self

    @cached_property
    def _files(self) -> list[tuple[str, _Ignores]] | None:
        if self._search.git:
            shown = self._disk.git_shows(self._top, self._search.git, self._search.unstaged)
            return None if shown is None else [(str(path), ()) for path in shown]
        return [] if self._search.patterns == () else self._walk()

    def _walk(self) -> list[tuple[str, _Ignores]] | None:
        files: list[tuple[str, _Ignores]] = []
        folders, seen = [(str(self._top), self._ignores_above())], set()
        while folders:
            folder, ignores = folders.pop()
            seen.add(folder)
            if (entries := self._disk.entries(folder)) is None:
                return None
            ignores = self._with_own(folder, {name for name, _ in entries}, ignores)
            for name, kind in entries:
                path = os.path.join(folder, name)  # noqa: PTH118 (far quicker)
                if kind == "file":
                    files.append((path, ignores))
                elif kind == "link":
                    real = str(self._disk.real(PurePath(path)))
                    if self._search.links and real not in seen:
                        files.append((real, ()))
                        folders.append((real, ()))
                elif not self._opens(path, ignores, folder=True):
                    continue
                elif name == ".git":
                    config = PurePath(path, "config")
                    if GIT_PASSWORD.search(self._disk.text(config) or ""):
                        files.append((str(config), ()))
                else:  # where a glob has overridden an ignore file, that says nothing further down
                    folders.append((path, () if _ignored(f"{path}/", ignores) else ignores))
        return files

    def _ignores_above(self) -> _Ignores:
        ignores: _Ignores = ()
        for folder in reversed(self._top.parents):
            marks = {name for name in (".git", *IGNORE_FILES) if self._disk.exists(folder / name)}
            ignores = self._with_own(str(folder), marks, ignores)
        return () if _ignored(f"{self._top}/", ignores) else ignores  # it was asked for by name

    def _with_own(self, folder: str, names: set[str], above: _Ignores) -> _Ignores:
        if self._search.ignored:
            return ()
        ignores = [each for each in above if each.rank or ".git" not in names]
        for rank, name in enumerate(IGNORE_FILES):
            if name in names and (rank or self._is_in_repository(PurePath(folder))):
                lines = (self._disk.text(PurePath(folder, name)) or "").splitlines()
                prefix = folder.rstrip(os.sep) + os.sep
                ignores.append(_IgnoreFile(rank, prefix, _spec(lines)))
        return tuple(sorted(ignores, key=lambda each: each.rank))

    def _is_in_repository(self, folder: PurePath) -> bool:
        return any(self._disk.exists(each / ".git") for each in (folder, *folder.parents))

    def _opens(self, path: str, ignores: _Ignores, *, folder: bool) -> bool:
        name = path.rpartition(os.sep)[2]
        for glob in reversed(self._globs):
            pattern = glob.removeprefix("!")
            if fnmatchcase(name, pattern.rstrip("/") if folder else pattern):
                return pattern == glob
        if not folder and any(not glob.startswith("!") for glob in self._globs):
            return False
        ignored = _ignored(path + "/" * folder, ignores)
        return self._search.hidden or name[0] != "." if ignored is None else not ignored

    def _shows(self, path: str, ignores: _Ignores) -> bool:
        skipped = any(fnmatchcase(PurePath(path).name, each) for each in self._search.skipped)
        if skipped or not self._opens(path, ignores, folder=False):
            return False
        patterns = self._search.patterns
        if patterns is None or (text := self._disk.text(PurePath(path))) is None:
            return True
        return any(could_match(pattern, text) for pattern in patterns)


def _spec(lines: Sequence[str]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error):  # a search skips the odd line; here, nothing is ignored
        return GitIgnoreSpec.from_lines(["!*"])


def _ignored(path: str, ignores: _Ignores) -> bool | None:
    """False where a line names it with a `!`, and None where no line is about it."""
    for each in reversed(ignores):
        if (found := each.spec.check_file(path.removeprefix(each.folder)).include) is not None:
            return found
    return None


def _names(glob: str) -> Iterator[str]:
    """Patterns for a name alone, which let in no less than the glob and keep out no more."""
    if glob.startswith("!"):
        if plain := re.fullmatch(r"!(?:\*\*/)?([\w.*-]+/?)|!\*\*/([\w.-]+/)\*\*", glob):
            yield f"!{plain[1] or plain[2]}"
    elif parts := re.fullmatch(r"(?:[^{}]*/)?([\w.*?-]*)(?:\{([\w.*,-]*)\})?([\w.*?-]*)", glob):
        yield from (parts[1] + each + parts[3] or "*" for each in (parts[2] or "").split(","))
    else:
        yield "*"
