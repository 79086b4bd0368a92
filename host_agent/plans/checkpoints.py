"""A plan's git: one commit for each step, and the way back to the last one."""

from host_agent.plans import prompts
from host_agent.plans.model import Plan
from host_agent.review import landing
from host_agent.review.git import OUR_FOLDER, Checkout


async def commit_step(worktree: Checkout, plan: Plan) -> str:
    """All since the checkpoint as one commit, whatever the agent has done to the branch."""
    await worktree.git("symbolic-ref", "HEAD", f"refs/heads/{plan.branch}")
    await worktree.git("reset", "--quiet", plan.checkpoint, "--")
    return await landing.commit(worktree, prompts.summary(plan.current))


async def changed_files(worktree: Checkout, before: str, after: str) -> list[str]:
    plain = "-r", "-z", "--name-only", "--no-renames", "--diff-filter=d"
    return (await worktree.git("diff-tree", *plain, before, after)).fields


async def restore(worktree: Checkout, plan: Plan, commit: str) -> None:
    """Files that git ignores stay, since the set-up command made most of them."""
    await worktree.git("checkout", "--quiet", "--force", "-B", plan.branch, commit, "--")
    await worktree.git("clean", "--quiet", "--force", "-d", f"--exclude={OUR_FOLDER}")


async def roll_back(worktree: Checkout, plan: Plan) -> None:
    """What is given up is committed first, so the branch's reflog still has it."""
    if plan.pending:
        await commit_step(worktree, plan)
    await restore(worktree, plan, plan.checkpoint)
