"""Pull request. It pushes, never by force, then opens one if `gh` or `glab` is installed."""

import re

from host_agent.api.worktree import Confirmation, Pushed
from host_agent.errors import ProblemError
from host_agent.features.review.git import Checkout, patches, plumbing, run
from host_agent.features.review.worktrees.contents import branches, submodules
from host_agent.features.review.worktrees.contents.hooks import ON_PUSH, Hooks, hooks_of, last_lines
from host_agent.features.review.worktrees.merging.submission import Submission, Work

# For each tool, a word in the addresses that it serves, what goes before the branch, and what
# goes before the base.
FORGES = {
    "gh": ("github", ("pr", "create", "--fill", "--head"), "--base"),
    "glab": ("gitlab", ("mr", "create", "--fill", "--yes", "--source-branch"), "--target-branch"),
}
URL = r"https?://[^\s/@]+/\S+"  # one with a password in it does not match


async def open_pull_request(submission: Submission) -> Pushed:
    worktree, branch = submission.worktree, submission.branch
    remote, hooks = await _remote(worktree), await hooks_of(submission.project)
    target = await branches.target_of(submission.project, branch)
    async with submission.locks.exclusive(worktree):
        work = await submission.commit(target or await submission.likely_target(), hooks, ON_PUSH)
        if isinstance(work, Confirmation):
            return Pushed(unconfirmed=work)
        offer = await submission.offer_to_include(target) if work.left_out else None
        inner = await _push_submodules(worktree, work, branch)
        said = await _push(hooks, worktree, remote, work.head, branch)
    submission.succeeded(target)
    known = target and await worktree.resolve(f"refs/remotes/{remote}/{target}")
    urls, failure = await _create(worktree, remote, branch, target if known else "")
    suggested = re.findall(rf"(?m)^remote:\s+({URL})", said)[:1]
    return Pushed(
        remote=remote,
        opened=urls is not None,
        url=["", *suggested, *(urls or ())][-1],
        detail=failure,
        left_out=work.left_out,
        submodules=patches.named(inner, worktree.prefix),
        offer=offer,
    )


async def _push_submodules(worktree: Checkout, work: Work, branch: str) -> list[str]:
    """Pushes those that changed, or the pull request would name commits that nobody can fetch."""
    changed, pushed = await plumbing.differing(worktree, work.base, work.head), []
    async for each in submodules.within(worktree):
        inner = each.checkout
        head = await inner.resolve("HEAD")
        in_work = any(f"{each.path}/".startswith(f"{path}/") for path in changed)
        if in_work and not await submodules.is_published(inner, head):
            hooks = Hooks(inner, each.original / "hooks")
            await _push(hooks, inner, await _remote(inner), head, branch)
            pushed.append(each.path)
    return pushed


async def _remote(checkout: Checkout) -> str:
    if not (remotes := (await checkout.git("remote")).text.split()):
        raise ProblemError("no_remote")
    return "origin" if "origin" in remotes else remotes[0]


async def _push(hooks: Hooks, checkout: Checkout, remote: str, head: str, branch: str) -> str:
    refspec = f"{head}:refs/heads/{branch}"
    sent, said = await hooks.git(checkout, "push", "--no-recurse-submodules", "--", remote, refspec)
    if not sent:
        code = "push_failed_hook" if hooks.has("pre-push") else "git_failed"
        raise ProblemError(code, last_lines(said), command="push")
    return said


async def _create(
    worktree: Checkout, remote: str, branch: str, base: str
) -> tuple[list[str] | None, str]:
    """The addresses that the forge's tool printed, or None and why it opened no pull request."""
    address, failure = (await worktree.git("remote", "get-url", "--", remote)).text, ""
    tools = [tool for tool, (word, *_) in FORGES.items() if word in address.lower()] or FORGES
    for tool in filter(worktree.spawner.find, tools):
        _, create, onto = FORGES[tool]
        command = [tool, *create, branch, *((onto, base) if base else ())]
        try:
            ran = await run(worktree.spawner, worktree.root, command)
        except ProblemError as error:
            failure = f"{tool}: {error.problem.code}"
            continue
        if ran.code == 0 or "already exists" in ran.errors:
            return re.findall(URL, f"{ran.errors}\n{ran.output.decode(errors='replace')}"), ""
        failure = ran.errors
    return None, failure
