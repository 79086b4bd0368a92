"""Transfers a worktree's state, committed or not, to a worktree of another repository.

A state is a commit that no branch has: its tree is the files, and its parents are `HEAD` and, in
the middle of a merge, `MERGE_HEAD`. The same state is always the same commit.
"""

import asyncio
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from host_agent.errors import ProblemError
from host_agent.features.review.git import Checkout, kept_packs, plumbing
from host_agent.features.review.worktrees.contents import committing, copying
from host_agent.link.outgoing_files import LARGEST_FILE

LARGEST_TREE = 4_000_000_000  # bytes; a small bundle can unpack to far more
RECENT, STRIDE, MOST_SAMPLES = 100, 50, 400


@dataclass(frozen=True)
class Captured:
    state: str
    left_out: tuple[str, ...]  # changed files that are too large, or private


async def capture(worktree: Checkout, branch: str) -> Captured:
    heads = await committing.heads(worktree)
    tree, left_out = await copying.survey(worktree, branch)
    return Captured(await plumbing.anonymous(worktree, tree, *heads), tuple(left_out))


async def sample_commits(checkout: Checkout, state: str) -> list[str]:
    """Commits of its history that another clone may have: the latest, then ever fewer."""
    most = f"--max-count={STRIDE * (MOST_SAMPLES - RECENT)}"
    history = (await checkout.git("rev-list", most, f"{state}^@")).text.split()
    return history[:RECENT] + history[RECENT::STRIDE]


async def existing(checkout: Checkout, commits: Sequence[str]) -> list[str]:
    """Those of them that the repository has."""
    listed = await checkout.git("rev-list", "--no-walk", "--ignore-missing", *commits)
    return listed.text.split()


async def bundle(checkout: Checkout, branch: str, state: str, shared: Sequence[str]) -> bytes:
    """All that a repository needs for `state` if it has the commits `shared`."""
    await keep(checkout, branch, state)
    known = [f"^{commit}" for commit in await existing(checkout, shared)] if shared else []
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "bundle")
        name = "ORCALINK_CARRIED"  # a bundle needs one, and no push sends one outside `refs/`
        await checkout.git("update-ref", name, state)
        try:
            await checkout.git("bundle", "create", str(path), name, *known)
        finally:
            await checkout.git("update-ref", "-d", name)
        if path.stat().st_size > LARGEST_FILE:
            raise ProblemError("bundle_too_large", mb=str(LARGEST_FILE // 10**6))
        return await asyncio.to_thread(path.read_bytes)


async def unbundle(checkout: Checkout, branch: str, state: str, path: Path) -> None:
    """Takes its objects, which git checks by their hashes, and none of its refs. Deletes it."""
    try:
        if _kept(checkout, branch) == state:  # a repeat, whose bundle may be gone by now
            return
        await checkout.git("bundle", "unbundle", str(path.resolve()))
    finally:
        await asyncio.to_thread(path.unlink, missing_ok=True)
    await checkout.git("rev-list", "--objects", "--quiet", f"{state}^{{commit}}", "--not", "--all")
    for commit in (state, *(await _parents(checkout, state))[:2]):  # each may be checked out
        sizes = (await checkout.git("ls-tree", "-r", "--format=%(objectsize)", commit)).text.split()
        if sum(int(size) for size in sizes if size.isdigit()) > LARGEST_TREE:
            raise ProblemError("tree_too_large", gb=str(LARGEST_TREE // 10**9))
    await keep(checkout, branch, state)


async def keep(checkout: Checkout, branch: str, state: str) -> None:
    """Keeps the last state that was sent or received for the branch. With no state, drops it."""
    await kept_packs.keep(checkout, f"carried/{branch}", state)


async def restore(worktree: Checkout, branch: str) -> None:
    """Restores the last state in a remade worktree, or what it lacks would be sent as deletions."""
    state = _kept(worktree, branch)
    if state and await worktree.resolve(f"{state}^") == await worktree.resolve("HEAD"):
        await apply(worktree, branch, state, "")


async def apply(worktree: Checkout, branch: str, theirs: str, last: str) -> None:
    """Brings the worktree to `theirs`, but keeps what has changed here since the state `last`."""
    ours = (await capture(worktree, branch)).state
    if ours == theirs:
        return
    if not (last and await worktree.resolve(f"{last}^{{commit}}")):
        last = await plumbing.anonymous(worktree, "HEAD", "HEAD")
    tree = theirs if ours == last else (await plumbing.combined(worktree, last, ours, theirs))[0]
    heads = await _parents(worktree, theirs)
    if heads == await _parents(worktree, last):
        heads = await _parents(worktree, ours)
    await worktree.git("read-tree", "--reset", ours)  # so that new files can be removed too
    await worktree.git("read-tree", "--reset", "-u", tree)
    await worktree.git("update-ref", f"refs/heads/{branch}", heads[0])
    await worktree.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")
    merging = worktree.index.with_name("MERGE_HEAD")  # `update-ref` refuses it since git 2.46
    if heads[1:]:
        merging.write_text(f"{heads[1]}\n")
    else:
        merging.unlink(missing_ok=True)


def _kept(checkout: Checkout, branch: str) -> str:
    return kept_packs.find(checkout, f"carried/{branch}")


async def _parents(checkout: Checkout, state: str) -> list[str]:
    if parents := (await checkout.git("rev-parse", f"{state}^@")).text.split():
        return parents
    raise ProblemError("git_failed", f"{state} has no parent", command="rev-parse")
