"""A plan's git: one commit for each step, and the way back to the last one."""

from host_agent.features.plans import prompts
from host_agent.features.plans.model import Plan
from host_agent.features.review.git import Checkout, plumbing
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


async def roll_back(worktree: Checkout, plan: Plan) -> None:
    """Goes back to the checkpoint, and keeps what is given up on a branch of its own."""
    if plan.pending and (attempt := await commit_step(worktree, plan)) != plan.checkpoint:
        (own,), _ = await (await user_edits.filter_for(worktree, plan.branch)).rewrite(attempt)
        tree = await plumbing.tree_of(worktree, own)
        await worktree.git("branch", "--force", f"{plan.branch}-attempt-{tree[:6]}", own)
    await restore(worktree, plan, plan.checkpoint)


async def attempts(project: Checkout, plan: Plan) -> list[str]:
    """The branches that rollbacks have made."""
    listed = "for-each-ref", "--format=%(refname:lstrip=2)", f"refs/heads/{plan.branch}-attempt-*"
    return (await project.git(*listed)).text.split()
