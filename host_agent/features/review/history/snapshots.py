"""A project's files as git trees, made through an index of our own."""

import asyncio
import os
import shutil
import stat
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from host_agent.errors import ProblemError
from host_agent.features.review.git import Checkout, is_conflict, is_within
from host_agent.features.review.git.plumbing import LARGEST_FILE, update_index

# These bound what git does not have yet: uncommitted and untracked files.
MOST_BYTES = 200_000_000
MOST_FILES = 10_000


@dataclass(frozen=True)
class Snapshot:
    tree: str
    excluded: tuple[str, ...]  # files and folders that are there, but ignored or too large


async def take_first(checkout: Checkout, index: Path) -> Snapshot:
    """Takes a snapshot through a copy of the user's index, so unchanged files are not read."""
    if checkout.index.exists():  # a new repository has none
        await asyncio.to_thread(shutil.copy2, checkout.index, index)
    return await take_next(checkout, index, ())


async def take_next(
    checkout: Checkout, index: Path, excluded: Collection[str], tree: str = ""
) -> Snapshot:
    """Brings `index` up to date with the files. `tree` is what it holds, if that is known.

    What was `excluded` stays so. Otherwise it would look new, and undoing would delete it.
    """
    ours, hidden = checkout.using(index), set(excluded)
    scope = f":(literal){checkout.prefix}" if checkout.prefix else "."
    status = await ours.status("--ignored=matching", "--ignore-submodules=all", "--", scope)
    ignored = [path for code, path in status if code == "!!"]
    differing = {
        path: code for code, path in status if code[1] not in " !" and not is_within(path, hidden)
    }
    gone = [path for path, code in differing.items() if _is_gone(code, checkout.root / path)]
    there = differing.keys() - gone
    kept, left = await asyncio.to_thread(_by_size, checkout.root, there) if there else ([], [])
    await update_index(ours, gone=gone, read=kept)
    if gone or kept or not tree:
        tree = (await ours.git("write-tree")).text
    return Snapshot(tree, tuple(path.rstrip("/") for path in ignored + left))


def _is_gone(code: str, file: Path) -> bool:
    """In a conflict, git's letters say what each side did, and not whether the file is there."""
    return not os.path.lexists(file) if is_conflict(code) else code[1] == "D"


def _by_size(root: Path, paths: Collection[str]) -> tuple[list[str], list[str]]:
    """Those that a snapshot takes, and those that it leaves."""
    sizes = {path: size_of(root / path) for path in paths}
    kept = {path: size for path, size in sizes.items() if size is not None and size <= LARGEST_FILE}
    if len(kept) > MOST_FILES or sum(kept.values()) > MOST_BYTES:
        raise ProblemError(
            "too_much_to_record", files=f"{MOST_FILES:,}", mb=f"{MOST_BYTES // 10**6}"
        )
    return sorted(kept), sorted(sizes.keys() - kept.keys())


def size_of(path: Path) -> int | None:
    """The file's size, or None for what git cannot read, such as a repository within this one."""
    with suppress(OSError):
        facts = path.lstat()
        if stat.S_ISLNK(facts.st_mode) or (
            stat.S_ISREG(facts.st_mode) and os.access(path, os.R_OK)
        ):
            return facts.st_size
    return None
