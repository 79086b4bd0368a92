"""Moves a branch forward, and its checkout with it, around the user's uncommitted edits."""

import os
from collections.abc import Collection

from host_agent.errors import ProblemError
from host_agent.features.review.git import Checkout, is_conflict, patches, plumbing
from host_agent.features.review.worktrees.contents import submodules


async def fast_forward(checkout: Checkout, result: str, edits: str, taken: Collection[str]) -> None:
    """Moves it to `result`. What was staged stays staged, and what was not stays unstaged.

    In the paths `taken`, `result` builds on the user's edits as the tree `edits` has them.
    """
    head = await checkout.resolve("HEAD")
    status = await checkout.status("--ignore-submodules=all")
    if unresolved := [path for code, path in status if is_conflict(code)]:
        raise ProblemError("merge_blocked", patches.listing(unresolved))
    touched = await plumbing.differing(checkout, head, result)
    shared = {path for _, path in status}.intersection(touched)
    if shared and not await checkout.resolve("MERGE_HEAD"):
        seen = await plumbing.patched(checkout, head, edits, shared.intersection(taken))
        await _around(checkout, head, result, seen, shared)
    else:
        careful = "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"
        plain = "--quiet", "--no-verify-signatures"
        moved = await checkout.git("merge", *plain, *careful, result, accept=(0, 1, 128))
        if moved.code:
            raise ProblemError("merge_blocked", moved.errors)
    await submodules.follow(checkout, head)


async def _around(checkout: Checkout, head: str, result: str, seen: str, shared: set[str]) -> None:
    """Updates files that have edits, which git refuses however far they are from the change."""
    added = await plumbing.differing(checkout, head, result, "--diff-filter=A")
    if ignored := [p for p in set(added) - shared if os.path.isfile(checkout.root / p)]:  # noqa: PTH113
        raise ProblemError("merge_blocked", patches.listing(ignored))
    async with plumbing.scratch_index(checkout) as files:
        index = (await files.git("write-tree")).text
        await plumbing.stage(files, shared)
        before = (await files.git("write-tree")).text
        after, conflicts = await plumbing.combined(checkout, seen, before, result)
        unstaged = shared.difference(await plumbing.differing(checkout, head, index))
        from_seen = await plumbing.patched(checkout, index, seen, unstaged)
        staged, also = await plumbing.combined(checkout, seen, from_seen, result)
        if overlap := sorted({*conflicts, *also}):
            raise ProblemError("checkout_dirty", patches.listing(overlap))
        await files.git("update-index", "-q", "--refresh", accept=(0, 1))
        update = "-m", "-u", before, after
        if (tried := await files.git("read-tree", "--dry-run", *update, accept=(0, 128))).code:
            raise ProblemError("merge_blocked", tried.errors)
        restaged = await plumbing.differing(checkout, index, staged)
        # The index comes first, since another git may hold its lock.
        await plumbing.take(checkout, staged, restaged)
        try:
            await files.git("read-tree", *update)
        except ProblemError:
            await plumbing.take(checkout, index, restaged)
            raise
    await checkout.git("update-ref", "ORIG_HEAD", head)
    await checkout.git("update-ref", "-m", "merge: Fast-forward", "HEAD", result, head)
    await checkout.git("update-index", "-q", "--refresh", accept=(0, 1, 128))
