"""Merge. It is worked out in memory, so the target only moves forward to a finished commit."""

from contextlib import nullcontext

from host_agent.api.worktree import Confirmation, Merged
from host_agent.errors import ProblemError
from host_agent.features.review.git import locate, patches, plumbing
from host_agent.features.review.worktrees.contents import branches, metadata
from host_agent.features.review.worktrees.contents.hooks import ON_MERGE, Hooks, hooks_of
from host_agent.features.review.worktrees.merging.fast_forward import fast_forward
from host_agent.features.review.worktrees.merging.submission import Submission, Work


async def merge(submission: Submission, into: str) -> Merged:
    project, worktree, locks = submission.project, submission.worktree, submission.locks
    target = await _target(submission, into)
    if isinstance(target, Confirmation):
        return Merged(unconfirmed=target)
    hooks, folder = await hooks_of(project), await branches.folder_of(project, target)
    checkout = await locate(project.spawner, folder) if folder else None
    if checkout and checkout.root == worktree.root:
        raise ProblemError("worktree_on_target", into=target)
    async with locks.exclusive(worktree), locks.exclusive(checkout) if checkout else nullcontext():
        work = await submission.commit(target, hooks, ON_MERGE)
        if isinstance(work, Confirmation):
            return Merged(unconfirmed=work)
        before = await project.tip(target)
        offer = await submission.offer_to_include(target) if work.left_out else None
        if await plumbing.contains(project, before, work.head):
            if offer:
                return Merged(unconfirmed=offer)
            code = "only_private" if work.left_out else "nothing_to_merge"
            detail = "\n".join(work.left_out)
            raise ProblemError(code, detail, branch=submission.branch, into=target)
        result = await _merge_commit(submission, work, target, before, hooks)
        now = await project.tip(target)
        if now != before or await branches.folder_of(project, target) != folder:
            raise ProblemError("target_moved", into=target)  # a hook can take minutes
        hook_output = ""
        if checkout:
            await fast_forward(checkout, result, work.edits, work.pending)
            try:
                await hooks.require(checkout, "post-merge", "0")
            except ProblemError as error:
                hook_output = error.problem.detail or "post-merge"
        else:  # unlike `update-ref`, this refuses a branch that is being rebased
            await project.git("branch", "--force", "--", target, result)
    submission.succeeded(target)
    changes = await patches.changes(project, before, result)
    return Merged(
        into=target, changes=changes, left_out=work.left_out, hook_output=hook_output, offer=offer
    )


async def _target(submission: Submission, named: str) -> str | Confirmation:
    """The branch to merge into. A button that names none meant whichever was checked out."""
    project, branch = submission.project, submission.branch
    if current := await branches.current_name(project, named):
        return current
    began = await branches.target_of(project, branch)
    if not named and began and began == await branches.checked_out(project):
        return began
    if not (likely := began or await submission.likely_target()):
        raise ProblemError("no_target")
    gone = "" if began else named or metadata.read(project, branch).target
    return Confirmation(into=likely, gone=gone)


async def _merge_commit(
    submission: Submission, work: Work, into: str, ours: str, hooks: Hooks
) -> str:
    project, branch = submission.project, submission.branch
    if committed := set(work.mixed).difference(work.pending):
        base = await plumbing.patched(project, work.base, work.edits, committed)
        tree, conflicts = await plumbing.combined(project, base, ours, work.head)
    else:
        tree, conflicts = await plumbing.merged(project, ours, work.head)
    if conflicts:
        raise ProblemError("merge_conflict", patches.listing(conflicts), into=into)
    await hooks.check(submission.worktree, branch, "pre-merge-commit", ours, tree)
    if await plumbing.contains(project, work.head, ours):
        return work.head
    message = await submission.checked_message(hooks, f"Merge branch '{branch}'")
    return await plumbing.commit(project, tree, (ours, work.head), message)
