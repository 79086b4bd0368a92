"""What a confined program sees of the file system, as a list of mounts for bubblewrap."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from typing import Literal

ROOT, TEMP = Path("/"), Path("/tmp")
MOST_LINKS = 40  # as the kernel follows
# `read` and `write` show what is really there. `own` is a writable folder of the sandbox's, `copy`
# a file without its secrets, and `stand-in` a file that only says what is withheld.
Kind = Literal["read", "write", "own", "copy", "stand-in", "empty", "link"]


@dataclass(frozen=True)
class Mount:
    kind: Kind
    source: Path | None = None  # if not the path itself; of a link, its text
    inode: int = 0  # replacing a file from outside takes its mount away, which must then differ


@dataclass(frozen=True)
class Layout:
    """All that is not mounted is absent, and cannot be made."""

    mounts: Mapping[Path, Mount]
    environment: Mapping[str, str] = field(default_factory=dict)
    reserved: frozenset[Path] = frozenset()  # not there yet, and taken away if a command makes it

    def can_read(self, path: PurePath) -> bool:
        return self.kind_at(path) in ("read", "write", "own", "copy", "link")

    def can_write(self, path: PurePath) -> bool:
        free = self.reserved.isdisjoint((path, *path.parents))
        return free and self.kind_at(path) in ("write", "own")

    def kind_at(self, path: PurePath) -> Kind:
        return _kind_at(self.mounts, Path(path))

    @cached_property
    def arguments(self) -> tuple[str, ...]:
        """They end by making `/` read-only, so `--dev` and `--proc` have to come before them."""
        words: list[str | Path] = []
        sealed = [ROOT]
        pins = self._pins()
        for path, mount in sorted(self.mounts.items()):
            source = mount.source or path
            if mount.kind == "link":
                words += ["--symlink", source, path]
            elif mount.kind == "empty":
                words += ["--tmpfs", path]
                sealed.append(path)
            elif mount.kind in ("write", "own"):
                # A folder that is mounted on cannot be renamed, even once that mount is covered.
                # Covered, it is no boundary for `rename` and `link`, which `git mv` needs.
                if pinned := sorted(pins.get(path, ())):
                    words += ["--bind", source, path]
                    for pin in pinned:
                        words += ["--bind", source / pin.relative_to(path), pin]
                words += ["--bind", source, path]
            else:
                words += ["--ro-bind", source, path]
        for path in sealed:
            words += ["--remount-ro", path]
        return tuple(map(str, words))

    def _pins(self) -> dict[Path, set[Path]]:
        """For each mount, the folders that lead to the mounts in it, which a rename would swap."""
        pins: dict[Path, set[Path]] = {}
        for path in self.mounts:
            if outer := _enclosing(self.mounts, path.parent):
                between = path.parents[: len(path.parts) - len(outer.parts) - 1]
                pins.setdefault(outer, set()).update(between)
        return pins


class Mounts:
    """Gathers a layout. The deepest mount decides, and of two at one path, the later."""

    def __init__(self, other: "Mounts | None" = None) -> None:
        self._mounts: dict[Path, Mount] = dict(other._mounts) if other else {}

    def kind_at(self, path: Path) -> Kind:
        return _kind_at(self._mounts, path)

    def shows(self, path: Path) -> bool:
        return self.kind_at(path) in ("read", "write")

    def show(self, path: Path, kind: Literal["read", "write"] = "read") -> None:
        """If it exists, with the links that lead to it. What is writable already stays so."""
        real = path.resolve()
        if not os.access(real, os.F_OK):
            return
        for link in links_to(path):
            self._mounts.setdefault(link, Mount("link", link.readlink()))
        if self.kind_at(real) not in (kind, "write"):
            self.put(real, kind)

    def freeze(self, path: Path) -> None:
        real = path.resolve()
        if self.kind_at(real) == "write" and real.exists():
            self.put(real, "read")

    def hide(self, path: Path, blank: Path) -> None:
        """With all that is mounted in it. A file looks like `blank`."""
        real = path.resolve()
        for inner in [each for each in self._mounts if each.is_relative_to(real)]:
            del self._mounts[inner]
        if self.kind_at(real) in ("read", "write", "own") and os.access(real, os.F_OK):
            self.put(real, *(("empty", None) if real.is_dir() else ("stand-in", blank)))

    def put(self, path: Path, kind: Kind, source: Path | None = None) -> None:
        self._mounts[path] = Mount(kind, source, inode(path))

    def layout(self, environment: Mapping[str, str], reserved: frozenset[Path]) -> Layout:
        mounts = dict(self._mounts)
        for path in self._mounts:
            # Else a write beside a project in /tmp would seem to work.
            if TEMP in path.parent.parents and _kind_at(mounts, TEMP) == "own":
                mounts.setdefault(TEMP / path.parts[2], Mount("empty"))
        for path, mount in sorted(mounts.items()):
            outer = _enclosing(mounts, path.parent)
            around = mounts[outer] if outer else Mount("empty")
            if mount.kind == "link" and around.kind != "empty":
                del mounts[path]  # it is there already, or would be left behind in a cache
            elif outer and around.kind == "own" and around.source:
                is_folder = mount.kind == "empty" or (mount.source or path).is_dir()
                _make_mount_point(around.source, path.relative_to(outer), is_folder)
        return Layout(mounts, environment, reserved)


def links_to(path: Path) -> Iterator[Path]:
    """The symlinks that are followed on the way to a path, each in its real folder."""
    here, ahead, followed = ROOT, list(path.parts[1:]), 0
    while ahead and followed < MOST_LINKS:
        step = here.parent if (name := ahead.pop(0)) == ".." else here / name
        if os.path.islink(step):  # noqa: PTH114 (Path's raises where it may not look)
            yield step
            followed += 1
            ahead[:0] = step.readlink().parts
        else:
            here = step


def inode(path: Path) -> int:
    """Zero if there is none."""
    try:
        return os.lstat(path).st_ino
    except OSError:
        return 0


def _enclosing(mounts: Mapping[Path, Mount], path: Path) -> Path | None:
    return next((each for each in (path, *path.parents) if each in mounts), None)


def _kind_at(mounts: Mapping[Path, Mount], path: Path) -> Kind:
    outer = _enclosing(mounts, path)
    return mounts[outer].kind if outer else "empty"


def _make_mount_point(folder: Path, inner: Path, is_folder: bool) -> None:
    """A command may have left a symlink there, which bubblewrap would follow."""
    for name in inner.parts:
        folder /= name
        if folder.is_symlink():
            folder.unlink()
        if not folder.exists():
            if is_folder or name is not inner.parts[-1]:
                folder.mkdir(exist_ok=True)
            else:
                folder.touch()
