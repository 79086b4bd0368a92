"""Works out trees and commits apart from any checkout's files, index and branch."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from host_agent.features.review.git import Checkout

STAND_IN = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Orcalink"), ("EMAIL", "orcalink@localhost"))
}
TIMELESS = STAND_IN | {f"GIT_{role}_DATE": "@0 +0000" for role in ("AUTHOR", "COMMITTER")}
LARGEST_FILE = 10_000_000  # bytes, of a file that goes into git without anyone having asked


@asynccontextmanager
async def scratch_index(checkout: Checkout, tree: str = "") -> AsyncIterator[Checkout]:
    """The checkout with an index that holds `tree`, or else with a copy of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        ours = checkout.using(Path(scratch, "index"))
        if tree:
            await ours.git("read-tree", tree)
        elif checkout.index.exists():
            await asyncio.to_thread(shutil.copy2, checkout.index, ours.index)
        yield ours


async def of_files(checkout: Checkout, leave: Callable[[str], bool]) -> tuple[str, list[str]]:
    """The tree that committing everything would make, and the changed paths that it lacks.

    Those are the ones to `leave`, and repositories that lie within this one but are no submodule.
    """
    status = await checkout.status("--ignore-submodules=dirty")
    changed = sorted({path for code, path in status if "D" not in code})
    removed = {path for _, path in status}.difference(changed)  # if only from the index
    left = [path for path in changed if path.endswith("/") or leave(path)]
    async with scratch_index(checkout, "HEAD") as ours:
        await update_index(ours, gone=removed)
        await stage(ours, set(changed) - set(left))
        return (await ours.git("write-tree")).text, left


async def stage(checkout: Checkout, paths: Collection[str]) -> None:
    """Has the index hold these paths as they are on disk."""
    there = {path for path in paths if os.path.lexists(checkout.root / path)}
    folders = {
        path
        for path in there
        if (file := checkout.root / path).is_dir()
        and not (file.is_symlink() or (file / ".git").exists())
    }
    await update_index(checkout, gone=set(paths) - there | folders, read=sorted(there - folders))


async def update_index(
    checkout: Checkout, *, gone: Collection[str] = (), read: Collection[str] = ()
) -> None:
    """Drops the paths that are `gone` from the index, then has it `read` the others from disk."""
    if gone:
        await checkout.git("update-index", "--force-remove", "-z", "--stdin", feed=gone)
    if read:
        adding = "--add", "--remove", "--replace", "-z", "--stdin"
        await checkout.git("update-index", *adding, feed=read)


async def differing(checkout: Checkout, before: str, after: str, *options: str) -> list[str]:
    plain = "-r", "-z", "--name-only", "--no-renames"
    return (await checkout.git("diff-tree", *plain, *options, before, after)).fields


async def take(checkout: Checkout, source: str, paths: Iterable[str]) -> None:
    """Has the index hold these paths as the tree `source` does."""
    if literal := [f":(literal){path}" for path in paths]:
        fed = "--pathspec-from-file=-", "--pathspec-file-nul"
        await checkout.git("reset", "--quiet", "--no-refresh", *fed, source, feed=literal)


async def patched(checkout: Checkout, tree: str, source: str, paths: Collection[str]) -> str:
    """`tree`, with these paths as `source` has them."""
    if not paths:
        return await tree_of(checkout, tree)
    async with scratch_index(checkout, tree) as ours:
        await take(ours, source, paths)
        return (await ours.git("write-tree")).text


async def combined(checkout: Checkout, base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
    """A tree with what both sides changed since `base`, and the paths in conflict."""
    root = await anonymous(checkout, base)
    sides = [await anonymous(checkout, side, root) for side in (ours, theirs)]
    return await merged(checkout, *sides)


async def merged(checkout: Checkout, *commits: str) -> tuple[str, list[str]]:
    """The tree that merging the commits makes, and the paths that have conflict markers."""
    plain = "--write-tree", "--name-only", "--no-messages", "-z"
    tree, *conflicts = (await checkout.git("merge-tree", *plain, *commits, accept=(0, 1))).fields
    return tree, [path for path in conflicts if path]


async def anonymous(checkout: Checkout, tree: str, *parents: str) -> str:
    """A commit that is always the same for the same tree and parents."""
    options = "--no-gpg-sign", "-m", "State", *_as_parents(parents)
    return (await checkout.adding(TIMELESS).git("commit-tree", *options, f"{tree}^{{tree}}")).text


async def commit(checkout: Checkout, tree: str, parents: Iterable[str], message: str) -> str:
    """Makes a commit in the user's name, signed if they sign theirs. No branch moves."""
    signs = await checkout.git("config", "--type=bool", "commit.gpgSign", accept=(0, 1))
    options = *["-S"] * (signs.text == "true"), *_as_parents(parents), "-m", message
    return (await (await with_identity(checkout)).git("commit-tree", *options, tree)).text


async def with_identity(checkout: Checkout) -> Checkout:
    """The checkout, with a stand-in author if git does not know the user."""
    if (await checkout.git("var", "GIT_COMMITTER_IDENT", accept=(0, 128))).code == 0:
        return checkout
    missing = {k: v for k, v in STAND_IN.items() if k not in checkout.spawner.environment}
    return checkout.adding(missing)


async def tree_of(checkout: Checkout, revision: str) -> str:
    return await checkout.resolve(f"{revision}^{{tree}}")


async def contains(checkout: Checkout, commit: str, ancestor: str) -> bool:
    asked = "merge-base", "--is-ancestor", ancestor, commit
    return (await checkout.git(*asked, accept=(0, 1, 128))).code == 0


def is_large(file: Path) -> bool:
    with suppress(OSError):
        return file.lstat().st_size > LARGEST_FILE
    return False


def _as_parents(parents: Iterable[str]) -> list[str]:
    return [word for parent in parents for word in ("-p", parent)]
