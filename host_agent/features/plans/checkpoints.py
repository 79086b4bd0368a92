"""A plan's git: one commit for each step, and the way back to the last one."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from host_agent.features.plans import prompts
from host_agent.features.plans.model import Plan
from host_agent.features.review.git import Checkout, kept_packs, plumbing
from host_agent.features.review.worktrees.contents import committing, user_edits


async def commit_step(worktree: Checkout, plan: Plan) -> str:
    """Makes one commit of all since the checkpoint, whatever the agent has done to the branch."""
    await worktree.git("symbolic-ref", "HEAD", f"refs/heads/{plan.branch}")
    await worktree.git("reset", "--quiet", plan.checkpoint, "--")
    return await committing.commit(worktree, plan.branch, prompts.summary(plan.current))


async def changed_files(worktree: Checkout, before: str, after: str) -> list[str]:
    return await plumbing.differing(worktree, before, after, "--diff-filter=d")


async def restore(worktree: Checkout, plan: Plan, commit: str) -> None:
    """Puts the files back to a commit. Ignored ones stay: the set-up command made most of them."""
    await committing.restore(worktree, plan.branch, "-B", plan.branch, commit, "--")


@asynccontextmanager
async def verifying(worktree: Checkout, plan: Plan, commit: str) -> AsyncIterator[None]:
    """Encloses a check, and then removes what it wrote. After a crash, `recover` does."""
    await kept_packs.keep(worktree, f"verifying/{plan.branch}", commit)
    try:
        yield
    finally:
        await restore(worktree, plan, commit)
        await kept_packs.keep(worktree, f"verifying/{plan.branch}", "")


async def recover(worktree: Checkout, plan: Plan) -> None:
    """Sets aside all that was written since a check that a crash cut off began."""
    if commit := kept_packs.find(worktree, f"verifying/{plan.branch}"):
        await roll_back(worktree, plan, commit)


async def roll_back(worktree: Checkout, plan: Plan, to: str = "") -> None:
    """Goes back, by default to the checkpoint. What is given up gets a branch of its own."""
    to = to or plan.checkpoint
    attempt = await commit_step(worktree, plan) if plan.pending else to
    if await plumbing.differing(worktree, to, attempt):
        (own,), _ = await (await user_edits.filter_for(worktree, plan.branch)).rewrite(attempt)
        tree = await plumbing.tree_of(worktree, own)
        await worktree.git("branch", "--force", f"{plan.branch}-attempt-{tree[:6]}", own)
    await restore(worktree, plan, to)
    await kept_packs.keep(worktree, f"verifying/{plan.branch}", "")


async def attempts(project: Checkout, plan: Plan) -> list[str]:
    """The branches that rollbacks have made."""
    listed = "for-each-ref", "--format=%(refname:lstrip=2)", f"refs/heads/{plan.branch}-attempt-*"
    return (await project.git(*listed)).text.split()
