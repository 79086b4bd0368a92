"""The policy's view of the real file system. Every call blocks, and looks at a bounded amount."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from host_agent.policy.places import Entry
from host_agent.system.git_probe import files_shown, output_of

LARGEST_TEXT = 2**21  # bytes


class _TooManyError(Exception):
    pass


class LocalDisk:
    """Made for one decision, in which it lists at most `entries` files and folders."""

    def __init__(self, entries: int = 500_000) -> None:
        self._entries_left = entries
        self._walked: dict[PurePath, Sequence[PurePath]] = {}

    @staticmethod
    def real(path: PurePath) -> Path:
        with suppress(ValueError):  # a NUL, which no file's name has
            return Path(os.path.realpath(path))  # `Path.resolve` raises on a loop of symlinks
        return Path(path)

    def matches(self, folder: PurePath, pattern: str) -> Sequence[str] | None:
        found = [""]
        with suppress(_TooManyError):
            for part in pattern.split("/"):
                found = [f"{to}{name}/" for to in found for name in self._names(folder / to, part)]
            return sorted(path[:-1] for path in found if os.path.lexists(folder / path[:-1]))
        return None

    def beneath(self, path: PurePath) -> Sequence[PurePath] | None:
        if path not in self._walked:
            with suppress(_TooManyError):
                self._walked[path] = list(self._walk(path))
        return self._walked.get(path)

    def entries(self, folder: str) -> Sequence[Entry] | None:
        with suppress(_TooManyError):
            return [
                (each.name, "link" if each.is_symlink() else "folder" if each.is_dir() else "file")
                for each in self._entries(PurePath(folder))
            ]
        return None

    @staticmethod
    def exists(path: PurePath) -> bool:
        return os.path.lexists(path)

    @staticmethod
    def text(path: PurePath) -> str | None:
        with suppress(OSError, ValueError):
            if (file := Path(path)).is_file() and file.stat().st_size <= LARGEST_TEXT:
                return file.read_text("utf-8", "replace")
        return None

    @staticmethod
    def size(path: PurePath) -> int:
        with suppress(OSError, ValueError):
            if (file := Path(path)).is_file():
                return file.stat().st_size
        return 0

    git = staticmethod(output_of)
    git_shows = staticmethod(files_shown)

    def _names(self, folder: PurePath, part: str) -> list[str]:
        if "*" not in part and "?" not in part:
            return [part]
        shown = (entry.name for entry in self._entries(folder) if not entry.name.startswith("."))
        return [name for name in shown if fnmatchcase(name, part.replace("[", "[[]"))]

    def _walk(self, top: PurePath) -> Iterator[PurePath]:
        folders = [top]
        while folders:
            for entry in self._entries(folders.pop()):
                path = PurePath(entry.path)
                yield self.real(path) if entry.is_symlink() else path
                if entry.is_dir(follow_symlinks=False):
                    folders.append(path)

    def _entries(self, folder: PurePath) -> Iterator[os.DirEntry[str]]:
        with suppress(OSError, ValueError), os.scandir(folder) as entries:
            for entry in entries:
                self._entries_left -= 1
                if self._entries_left < 0:
                    raise _TooManyError
                yield entry
