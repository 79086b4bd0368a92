"""What removing a worktree would destroy."""

import asyncio
import hashlib
from contextlib import suppress
from pathlib import Path

from host_agent.api.worktree import Loss
from host_agent.features.review.git import Checkout, plumbing
from host_agent.features.review.git.patches import NAMED, named
from host_agent.features.review.worktrees.contents import (
    committing,
    copying,
    submodules,
    user_edits,
)


async def of(worktree: Checkout, branch: str, *, keeps_branch: bool) -> Loss:
    """What only the worktree has: not copies of the user's files, nor submodules' commits."""
    work = await user_edits.filter_for(worktree, branch)
    meta, heads = work.meta, await committing.heads(worktree)
    doomed = [heads[0], *([] if keeps_branch else [await worktree.tip(branch)])]
    others = [f"--exclude={branch}"] * (not keeps_branch) + ["--branches", "--remotes", "--tags"]
    counted = "rev-list", "--count", *filter(None, (*doomed, "--not", *others, work.edits))
    commits = int((await worktree.git(*counted)).text)

    files, left = await copying.survey(worktree, branch)
    before, after = [(await work.without_edits(each, *heads))[0] for each in ("HEAD", files)]
    paths = await plumbing.differing(worktree, before, after)
    ignored = await copying.ignored(worktree)
    async for each in submodules.within(worktree):
        status = await each.checkout.status("--ignore-submodules=all")
        left += [f"{each.path}/{path}" for _, path in status]
        ignored += [f"{each.path}/{path}" for path in await copying.ignored(each.checkout)]
        if await each.checkout.resolve("refs/stash"):
            paths.append(f"{each.path} (git stash)")
    paths += await copying.outputs(worktree, meta, left)
    outputs = await copying.outputs(worktree, meta, ignored)
    every = sorted(paths + outputs)
    times = await asyncio.to_thread(lambda: [_touched(worktree.root / path) for path in every])
    return Loss(
        files=named(paths[:NAMED], worktree.prefix),
        file_count=len(paths),
        outputs=named(_gathered(outputs, ignored)[:NAMED], worktree.prefix),
        output_count=len(outputs),
        commits=commits,
        keeps_branch=keeps_branch,
        fingerprint=hashlib.sha256(ascii((doomed, commits, every, times)).encode()).hexdigest(),
    )


def _gathered(files: list[str], ignored: list[str]) -> list[str]:
    """The files, or if they are too many to name, their folders with a count for each."""
    if len(files) <= NAMED:
        return sorted(files)
    counts = {top: sum(f"{file}/".startswith(f"{top}/") for file in files) for top in ignored}
    return [top if top in files else f"{top}/ ({n})" for top, n in counts.items() if n]


def _touched(path: Path) -> int:
    with suppress(OSError):
        return path.lstat().st_mtime_ns
    return 0
