"""Copies into a worktree the files that git does not track, and later finds the agent's own."""

import asyncio
import os
import re
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from host_agent.features.review.git import OUR_FOLDER, Checkout, is_within, plumbing
from host_agent.features.review.git.sandboxed import was_confined
from host_agent.features.review.git.shared import SharedLooks
from host_agent.features.review.worktrees.contents import metadata, submodules
from host_agent.features.review.worktrees.contents.metadata import Metadata
from host_agent.policy.places import is_credential

INCLUDE = ".worktreeinclude"
MOST_BYTES = 3_000_000_000  # of ignored files that nobody named
# Tools make these again by themselves.
CACHES = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".eslintcache", ".DS_Store"}
)
DEPENDENCIES = frozenset({"node_modules", ".venv", "venv", "vendor", "Pods"})
TICK = 20_000_000  # nanoseconds by which a file's time may lag behind the clock


@contextmanager
def host_writing(worktree: Checkout, branch: str) -> Iterator[None]:
    """Notes that the files written meanwhile are the host's, and so not the agent's work."""
    since = time.time_ns() - TICK
    try:
        yield
    finally:
        with metadata.editing(worktree, branch) as meta:
            meta.host_writes += ((since, time.time_ns()),)


async def ignored(checkout: Checkout) -> list[str]:
    """The paths that git ignores: files, and folders as a whole."""
    status = await checkout.status("--ignored=matching", "--ignore-submodules=all")
    return [path.rstrip("/") for code, path in status if code == "!!"]


async def fill(
    worktree: Checkout,
    branch: str,
    source: Checkout,
    private: tuple[Path, ...],
    looks: SharedLooks,
    room: asyncio.Semaphore,
    *,
    guest: bool,
) -> None:
    """Copies what `source` has outside git, but for `private` paths and a guest's credentials."""
    paths, too_large = map(list, await looks.at(source, _wanted, private))
    loose = [] if guest else list(await looks.at(source, uncommittable))
    async for each in submodules.within(source):
        inner, _ = await _wanted(each.checkout, private)
        paths += [f"{each.path}/{path}" for path in inner]
        status = [] if guest else await each.checkout.status("--ignore-submodules=all")
        loose += [f"{each.path}/{path}" for _, path in status]
    # This branch may track what the user's ignores, or have another version of a file.
    tracked = set((await worktree.git("ls-files", "-z")).fields)
    for path in tracked.intersection(loose):
        if await source.resolve(f"HEAD:{path}") == await worktree.resolve(f"HEAD:{path}"):
            tracked.remove(path)

    def leave(path: str) -> bool:
        return path in tracked or (guest and is_credential(path))

    # A confined command may have made a link to what it cannot read. A stand-in covers a `.env`.
    follows = is_credential if was_confined(source) else lambda _name: True
    async with room:
        await _copy_all(source.root, worktree.root, [*paths, *loose], private, leave, follows)
    status = await worktree.status("--untracked-files=normal")
    visible = {path.rstrip("/") for _, path in status}
    copied = [path for path in paths if is_within(path, visible)]
    copied += [path for path in loose if path not in tracked]
    with metadata.editing(worktree, branch) as meta:
        meta.copied, meta.too_large = tuple(copied), tuple(too_large)


async def _wanted(source: Checkout, private: Sequence[Path]) -> tuple[list[str], list[str]]:
    """The ignored paths that a worktree gets, and those that are too large for that."""
    paths = await ignored(source)
    lists = [file for each in {source.root, source.folder} if (file := each / INCLUDE).is_file()]
    if not lists:
        return await asyncio.to_thread(_affordable, source.root, paths, private)
    asked = "ls-files", "-z", "--others", "--ignored", f"--exclude-per-directory={INCLUDE}"
    whole = set(paths)
    return [p.rstrip("/") for p in (await source.git(*asked)).fields if is_within(p, whole)], []


async def _copy_all(
    source: Path,
    target: Path,
    paths: Iterable[str],
    private: Sequence[Path],
    leave: Callable[[str], bool],
    follows: Callable[[str], bool],
) -> None:
    """Makes real copies, not links, so that nothing done to them reaches the originals."""
    stopped = threading.Event()

    def work() -> None:
        for path in paths:
            if (target / path).parent.resolve().is_relative_to(target):
                for file in _files(source / path, private):
                    if stopped.is_set():
                        return
                    with suppress(OSError):  # it has gone since, or only its owner may read it
                        if not leave(file.relative_to(source).as_posix()):
                            _copy(file, source, target, follow=follows(file.name))

    copying = asyncio.create_task(asyncio.to_thread(work))
    try:
        await asyncio.shield(copying)
    finally:  # after a Stop, it must not write into a folder that is being removed
        stopped.set()
        await copying


async def outputs(worktree: Checkout, meta: Metadata, paths: Iterable[str]) -> list[str]:
    """The files at or under these paths that were made or changed there."""

    def work() -> list[str]:
        files = (file for path in paths for file in _files(worktree.root / path, ()))
        return [f.relative_to(worktree.root).as_posix() for f in files if meta.is_new(f)]

    return await asyncio.to_thread(work)


async def survey(worktree: Checkout, branch: str) -> tuple[str, list[str]]:
    """Its files as a tree, and those that were made there but are too large or private for one."""
    meta = metadata.read(worktree, branch)
    root = worktree.root

    def leave(path: str) -> bool:
        is_large = plumbing.is_large(root / path)
        return is_large or meta.is_private(path) or meta.is_generated(root, path)

    tree, left = await plumbing.of_files(worktree, leave)
    return tree, await outputs(worktree, meta, left)


async def uncommittable(source: Checkout) -> list[str]:
    """Uncommitted paths that are copied as files, since they have no place in a commit."""
    most_files = 10_000
    status = await source.status("--ignore-submodules=all")
    untracked = [path for code, path in status if code == "??"]
    if len(untracked) > most_files:  # such as dependencies that nobody has told git to ignore
        status = await source.status("--ignore-submodules=all", "--untracked-files=normal")
        bulky = {path for code, path in status if code == "??" and path.endswith("/")}
    else:
        bulky = {path for path in untracked if _is_unfit(source.root / path)}
    unfit = {p.rstrip("/") for _, p in status if p in bulky or is_credential(p)}
    return sorted(unfit | await _hidden_edits(source))


async def _hidden_edits(source: Checkout) -> set[str]:
    """Edited files that `git status` omits, for `--skip-worktree` or `--assume-unchanged`."""
    listed = (await source.git("ls-files", "-v", "-z")).fields
    if not (hidden := {entry[2:] for entry in listed if entry[0] in "Ssh"}):
        return hidden
    async with plumbing.scratch_index(source, "HEAD") as unflagged:
        status = await unflagged.status("--untracked-files=no", "--ignore-submodules=all")
    return {path for code, path in status if path in hidden and "M" in code}


def _is_unfit(file: Path) -> bool:
    return plumbing.is_large(file) or not (file.is_symlink() or os.access(file, os.R_OK))


def _affordable(
    root: Path, paths: list[str], private: Sequence[Path]
) -> tuple[list[str], list[str]]:
    sizes = {path: _size(root / path, private) for path in paths if _is_portable(root / path)}
    room, taken = MOST_BYTES, []
    for path in sorted(sizes, key=lambda p: (not _is_needed(p), sizes[p])):
        if sizes[path] <= room:
            room -= sizes[path]
            taken.append(path)
    return taken, sorted(sizes.keys() - set(taken))


def _is_needed(path: str) -> bool:
    return is_credential(path) or PurePosixPath(path).name in DEPENDENCIES


def _is_portable(path: Path) -> bool:
    """Whether it is no cache, checkout, or build folder that would write to the original."""
    marks = "CACHEDIR.TAG", "CMakeCache.txt", ".git"
    if os.path.exists(path / "pyvenv.cfg"):  # noqa: PTH110
        return True
    return not any(os.path.exists(path / mark) for mark in marks)  # noqa: PTH110


def _size(path: Path, private: Sequence[Path]) -> int:
    total = 0
    for file in _files(path, private):
        with suppress(OSError):
            total += file.lstat().st_size
        if total > MOST_BYTES:
            break
    return total


def _files(path: Path, private: Sequence[Path]) -> Iterator[Path]:
    if path.name in CACHES or path.name == OUR_FOLDER or path in private:
        return
    with suppress(OSError):
        if path.is_symlink() or path.is_file():
            yield path
        elif not (private and (path / ".git").is_file()):  # another worktree is not copied
            for child in path.iterdir():
                yield from _files(child, private)


def _copy(file: Path, source: Path, target: Path, *, follow: bool) -> None:
    copied = target / file.relative_to(source)
    copied.parent.mkdir(parents=True, exist_ok=True)
    copied.unlink(missing_ok=True)
    if not file.is_symlink():
        shutil.copy2(file, copied)
        if _names_its_folder(file):
            text = copied.read_bytes()
            if b"\0" not in text:
                whole = re.escape(bytes(source)) + rb"(?![\w.-])"  # shop, and not shop-lib
                copied.write_bytes(re.sub(whole, lambda _: bytes(target), text))
        return
    leads_to = Path(os.path.normpath(file.parent / file.readlink()))
    if leads_to.is_relative_to(source):
        inside = target / leads_to.relative_to(source)
        copied.symlink_to(os.path.relpath(inside, copied.parent))
    elif follow and leads_to.is_file() and not os.access(leads_to, os.X_OK):  # a shared .env, say
        shutil.copy2(leads_to, copied)
    else:
        copied.symlink_to(leads_to)


def _names_its_folder(file: Path) -> bool:
    """Whether it may hold an absolute path, which would lead to the user's own environment."""
    if file.parent.name == "site-packages":
        return file.suffix in (".pth", ".egg-link") or file.name.startswith("__editable__")
    if file.parent.name in ("bin", "Scripts"):
        return (file.parents[1] / "pyvenv.cfg").exists()
    return file.parent.name == ".bin"
