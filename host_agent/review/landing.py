"""Brings a worktree's work home: by a merge, or by a pull request."""

import re
from dataclasses import replace

from host_agent.api.worktree import Merged, Pushed
from host_agent.errors import ProblemError
from host_agent.review import patches
from host_agent.review.git import OUR_FOLDER, Checkout, is_conflict, run

STAND_IN = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Orcalink"), ("EMAIL", "orcalink@localhost"))
}
# For each tool, a word in the addresses that it serves, and what goes before the branch.
FORGES = {
    "gh": ("github", ("pr", "create", "--fill", "--head")),
    "glab": ("gitlab", ("mr", "create", "--fill", "--yes", "--source-branch")),
}
URL = r"https?://[^\s/@]+/\S+"  # one with a password in it does not match


async def commit(worktree: Checkout, message: str) -> str:
    """Commits what is uncommitted, and returns the head."""
    status = await worktree.status()
    if unresolved := [path for code, path in status if is_conflict(code)]:
        raise ProblemError("unresolved_conflict", patches.listing(unresolved))
    await worktree.git("add", "--all")
    await worktree.git("reset", "--quiet", "--", f":(glob)**/{OUR_FOLDER}/**")
    staged = await worktree.git("diff-index", "--cached", "--quiet", "HEAD", accept=(0, 1))
    if staged.code or await worktree.resolve("MERGE_HEAD"):
        author = await with_identity(worktree)
        await author.git("commit", "--quiet", "--cleanup=whitespace", f"--message={message}")
    return await worktree.resolve("HEAD")


async def merge(target: Checkout, theirs: str, branch: str) -> Merged:
    """The merge is worked out apart, so `target` only ever moves forward to a finished commit."""
    into = (await target.git("branch", "--show-current")).text
    if not into:
        raise ProblemError("checkout_detached")
    if dirty := await target.status("--untracked-files=no"):
        raise ProblemError("checkout_dirty", patches.listing([path for _, path in dirty]))
    ours = await target.resolve("HEAD")
    base = (await target.git("merge-base", ours, theirs)).text
    if base == theirs:
        raise ProblemError("nothing_to_merge", branch=branch, into=into)
    result = theirs
    if base != ours:
        plain = "--write-tree", "--name-only", "--no-messages", "-z"
        tried = await target.git("merge-tree", *plain, ours, theirs, accept=(0, 1))
        tree, *conflicts = tried.fields
        if tried.code:
            raise ProblemError("merge_conflict", patches.listing(conflicts), into=into)
        author, parents = await with_identity(target), ("-p", ours, "-p", theirs)
        made = await author.git("commit-tree", *parents, "-m", f"Merge branch '{branch}'", tree)
        result = made.text
    careful = "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"
    moved = await target.git("merge", "--quiet", *careful, result, accept=(0, 1, 128))
    if moved.code:
        raise ProblemError("merge_blocked", moved.errors)
    return Merged(into=into, changes=await patches.changes(target, ours, result))


async def propose(worktree: Checkout, head: str, branch: str) -> Pushed:
    """Pushes, never by force, then opens a pull request if a tool for that is installed."""
    remotes = (await worktree.git("remote")).text.split()
    if not remotes:
        raise ProblemError("no_remote")
    remote = "origin" if "origin" in remotes else remotes[0]
    push = await worktree.git("push", "--", remote, f"{head}:refs/heads/{branch}")
    offered = re.search(rf"(?m)^remote:\s+({URL})", push.errors)
    pushed = Pushed(remote=remote, url=offered[1] if offered else "")
    address = (await worktree.git("remote", "get-url", "--", remote)).text
    tools = [tool for tool, (word, _) in FORGES.items() if word in address.lower()] or FORGES
    for tool in filter(worktree.spawner.find, tools):
        try:
            ran = await run(worktree.spawner, worktree.root, [tool, *FORGES[tool][1], branch])
        except ProblemError as error:
            pushed = pushed.model_copy(update={"detail": f"{tool}: {error.problem.code}"})
            continue
        if ran.code == 0 or "already exists" in ran.errors:
            urls = re.findall(URL, f"{ran.errors}\n{ran.output.decode(errors='replace')}")
            return Pushed(remote=remote, opened=True, url=urls[-1] if urls else pushed.url)
        pushed = pushed.model_copy(update={"detail": ran.errors})
    return pushed


async def with_identity(checkout: Checkout) -> Checkout:
    """The user's own, if git knows one."""
    if (await checkout.git("var", "GIT_COMMITTER_IDENT", accept=(0, 128))).code == 0:
        return checkout
    return replace(checkout, spawner=checkout.spawner.adding(STAND_IN))
