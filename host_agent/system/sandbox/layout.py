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
# a file without its secrets, and `stand-in` a file that only says what is withheld. A hidden
# folder is `empty`, and a hidden file `blank`.
Kind = Literal["read", "write", "own", "copy", "stand-in", "empty", "blank", "link"]
# A mount of the second kind, in one of the first.
NEEDLESS = frozenset(
    {("read", "read"), ("write", "write"), ("empty", "empty"), ("empty", "blank")}
    | {("read", "link"), ("write", "link"), ("own", "link")}
)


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
        if not os.access(path, os.F_OK) or self._could_be_forged(path):
            return
        real = self._follow(path)
        if self.kind_at(real) != "write" or kind == "write":
            self.put(real, kind)

    def freeze(self, path: Path) -> None:
        if self.kind_at(real := resolved(path)) == "write" and inode(real):
            self.put(real, "read")

    def hide(self, path: Path, blank: Path) -> None:
        """A file looks like `blank`. What is mounted inside a folder still shows."""
        if (real := resolved(path)).is_dir():
            self.put(real, "empty")
        elif inode(real):
            self.put(real, "blank", blank)

    def drop(self, path: Path) -> None:
        self._mounts.pop(path, None)

    def drop_within(self, folder: Path) -> None:
        self._mounts = {p: mount for p, mount in self._mounts.items() if folder not in p.parents}

    def substitute(self, path: Path, kind: Literal["own", "copy"], source: Path) -> bool:
        """Returns whether it could: in a real folder, only what exists can be mounted on."""
        if self._could_be_forged(path) or (self.shows(resolved(path)) and not path.exists()):
            return False
        self.put(self._follow(path), kind, source)
        return True

    def put(self, path: Path, kind: Kind, source: Path | None = None) -> None:
        is_mounted_on = kind in ("read", "write") or self.shows(path)
        self._mounts[path] = Mount(kind, source, inode(path) if is_mounted_on else 0)

    def layout(self, environment: Mapping[str, str], reserved: frozenset[Path]) -> Layout:
        """Without the mounts that would change nothing."""
        wanted = dict(self._mounts)
        for path in self._mounts:
            if (
                TEMP in path.parent.parents
            ):  # else a write beside a project there would seem to work
                wanted.setdefault(TEMP / path.parts[2], Mount("empty"))
        mounts: dict[Path, Mount] = {}
        for path, mount in sorted(wanted.items()):
            outer = _enclosing(mounts, path.parent)
            around = mounts[outer] if outer else Mount("empty")
            if (around.kind, mount.kind) in NEEDLESS:
                continue
            if around.kind in ("read", "write") and not inode(path):
                continue  # gone meanwhile, and bubblewrap would make it
            if outer and around.kind == "own" and around.source:
                _clear_way(around.source, path.relative_to(outer))
            mounts[path] = mount
        return Layout(mounts, environment, reserved)

    def _could_be_forged(self, path: Path) -> bool:
        return any(self.kind_at(link) == "write" for link in links_to(path))

    def _follow(self, path: Path) -> Path:
        for link in links_to(path):
            self._mounts.setdefault(link, Mount("link", link.readlink()))
        return resolved(path)


def resolved(path: Path) -> Path:
    """`Path.resolve` raises at a loop of symlinks, which any command can make."""
    return Path(os.path.realpath(path))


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
    while path not in mounts:
        if path == (path := path.parent):
            return None
    return path


def _kind_at(mounts: Mapping[Path, Mount], path: Path) -> Kind:
    outer = _enclosing(mounts, path)
    return mounts[outer].kind if outer else "empty"


def _clear_way(folder: Path, inner: Path) -> None:
    """Bubblewrap would follow a symlink that a command has left where a mount is to be."""
    for name in inner.parts:
        folder /= name
        if folder.is_symlink():
            folder.unlink()
    folder.parent.mkdir(parents=True, exist_ok=True)
