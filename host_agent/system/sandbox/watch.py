"""Undoes what commands did to files that no mount can protect, and keeps what it takes away.

A file that does not exist cannot be mounted, and one that git may have to rewrite must not be.
"""

import os
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from host_agent.system.sandbox.layout import inode, resolved
from host_agent.system.sandbox.repositories import harmless_part, runnable_in
from host_agent.system.sandbox.user_settings import text_of

HARMLESS_NAMES = "extensions.json", "CLAUDE.md", "AGENTS.md", ".gitignore", ".mdc", ".sample"


@dataclass(frozen=True)
class SetAside:
    path: Path
    kept: Path  # where it is now


@dataclass(frozen=True)
class Content:
    mode: int
    text: str | None  # of a symlink, where it leads; None if it cannot be held


class Watch:
    """What was at these paths when they were last known to be the user's."""

    def __init__(self, kept: Path) -> None:
        self._kept = kept
        self._accepted: dict[Path, dict[Path, Content]] = {}
        self._earlier: set[tuple[Path, Content]] = set()  # which `git stash pop` may bring back
        self._stamps: dict[Path, object] = {}
        self.frozen: Collection[Path] = ()  # parts of them, which are mounted and need no watching

    @property
    def paths(self) -> Collection[Path]:
        return self._accepted.keys()

    def had(self, path: Path) -> bool:
        return bool(self._accepted[path])

    def accept(self, path: Path) -> None:
        self._stamps[path] = self._stamp(path)
        self._accepted[path] = {file: _content(file) for file in self._files(path)}
        self._earlier.update(self._accepted[path].items())

    def expect_nothing(self, path: Path) -> None:
        self._stamps[path], self._accepted[path] = [], {}

    def forget(self, path: Path) -> None:
        self._accepted.pop(path, None)

    def sweep(
        self, is_users: Callable[[Path], bool], is_committed: Callable[[Path], bool]
    ) -> list[SetAside]:
        taken = []
        for path, accepted in self._accepted.items():
            if self._stamp(path) == self._stamps[path]:
                continue
            for file in dict.fromkeys([*self._files(path), *accepted]):
                before, now = accepted.get(file), _content(file)
                if now == before or file.name.endswith(HARMLESS_NAMES):
                    continue
                is_known = now.text is not None and (file, now) in self._earlier
                if is_known or (now.mode and is_users(file)) or is_committed(file):
                    accepted[file] = now
                    self._earlier.add((file, now))
                else:
                    taken += self.take(file, before)
                    _remove_empty(file.parent, path)
            self._stamps[path] = self._stamp(path)
        return taken

    def disarm(self, git_folder: Path, is_commands: Callable[[Path], bool]) -> list[SetAside]:
        """Leaves a repository that a command made or changed whole, but unable to run anything."""
        taken = []
        for file in filter(is_commands, runnable_in(git_folder)):
            text = text_of(file) if file.name == "config" and not file.is_symlink() else None
            taken += self.take(file, Content(0o100644, harmless_part(text)) if text else None)
        return taken

    def take(self, file: Path, instead: Content | None = None) -> list[SetAside]:
        taken = []
        with _held(file.parent) as folder:
            if inode(file := folder / file.name):
                self._kept.mkdir(parents=True, exist_ok=True)
                date = time.strftime("%Y-%m-%d-")
                kept = Path(tempfile.mkdtemp(prefix=date, dir=self._kept), f"{file.name}.txt")
                _move(file, kept)
                taken.append(SetAside(resolved(folder) / file.name, kept))
            if instead and instead.text is not None:
                _restore(file, instead.mode, instead.text)
        return taken

    def _stamp(self, path: Path) -> object:
        return [(file, changed_at(file)) for file in self._files(path)]

    def _files(self, path: Path) -> Iterator[Path]:
        try:
            mode = os.lstat(path).st_mode
        except PermissionError:  # a command has closed the folder, perhaps to open it later
            _open_up(path.parent)
            mode = os.lstat(path).st_mode
        except OSError:
            return
        if path in self.frozen:
            return
        if not stat.S_ISDIR(mode):
            yield path
            return
        if not os.access(path, os.R_OK | os.X_OK):
            _open_up(path)
        for child in sorted(path.iterdir()):
            yield from self._files(child)


def changed_at(path: Path) -> int:
    """In nanoseconds, or zero if it is absent. No program can set this time."""
    try:
        return os.lstat(path).st_ctime_ns
    except OSError:
        return 0


def _content(file: Path) -> Content:
    with suppress(OSError):
        mode = file.lstat().st_mode
        return Content(mode, str(file.readlink()) if stat.S_ISLNK(mode) else text_of(file))
    return Content(0, None)


@contextmanager
def _held(folder: Path) -> Iterator[Path]:
    """A name for the folder that holds, even if a running command puts a symlink in its place."""
    if folder == folder.parent:
        yield folder
        return
    with _held(folder.parent) as parent:
        inner = parent / folder.name
        if inner.is_symlink() or not inner.is_dir():
            if inode(inner):
                inner.rename(f"{inner}.{time.time_ns()}")
            inner.mkdir()
        descriptor = os.open(inner, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield Path(f"/proc/self/fd/{descriptor}")
    finally:
        os.close(descriptor)


def _move(file: Path, kept: Path) -> None:
    if not os.access(file.parent, os.W_OK):
        _open_up(file.parent)
    if stat.S_IFMT(file.lstat().st_mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
        shutil.move(file, kept)
    else:  # a pipe or a socket holds nothing
        file.unlink()
        kept.touch()


def _remove_empty(folder: Path, outermost: Path) -> None:
    with suppress(OSError):
        while folder.is_relative_to(outermost):
            folder.rmdir()
            folder = folder.parent


def _restore(file: Path, mode: int, text: str) -> None:
    if stat.S_ISLNK(mode):
        file.symlink_to(text)
        return
    with file.open("xb") as opened:
        opened.write(os.fsencode(text))
        os.fchmod(opened.fileno(), stat.S_IMODE(mode))


def _open_up(folder: Path) -> None:
    if not os.access(folder.parent, os.X_OK):
        _open_up(folder.parent)
    folder.chmod(folder.stat().st_mode | stat.S_IRWXU)
