"""Reads from git what has become of a branch."""

import re
from pathlib import Path

from host_agent.features.review.git import Checkout, plumbing
from host_agent.features.review.worktrees.contents import metadata

RENAMED = re.compile(r"(?m)^Branch: renamed refs/heads/(\S+) to ")


async def current_name(checkout: Checkout, branch: str) -> str:
    """What the branch is called now. Nothing if it was deleted."""
    if not branch or await checkout.tip(branch):
        return branch
    for name in await _local(checkout):
        log = await checkout.git("log", "--walk-reflogs", "--format=%gs", f"refs/heads/{name}")
        if branch in RENAMED.findall(log.text):
            return name
    return ""


async def target_of(checkout: Checkout, branch: str) -> str:
    """The current name of the branch that its work began from."""
    return await current_name(checkout, metadata.read(checkout, branch).target)


async def likely_target(project: Checkout, branch: str, head: str) -> str:
    """The user's branch that `head` adds least to; of equals, the one that is checked out."""
    current = await checked_out(project)
    names = [n for n in await _local(project) if n != branch and not n.startswith("orcalink/")]
    ranks = []
    for name in names:
        lacks = await project.git("rev-list", "--count", head, f"^refs/heads/{name}")
        ranks.append((int(lacks.text), name != current, name))
    return min(ranks)[2] if ranks else ""


async def is_merged(checkout: Checkout, head: str, target: str) -> bool:
    """Whether `target` or its upstream has all that `head` has, if only squashed or rebased."""
    asked = "for-each-ref", "--format=%(refname) %(upstream)", f"refs/heads/{target}"
    for tip in (await checkout.git(*asked)).text.split() if target else ():
        if (await checkout.git("merge-base", tip, head, accept=(0, 1, 128))).code == 0:
            tree, conflicts = await plumbing.merged(checkout, tip, head)
            if not conflicts and tree == await plumbing.tree_of(checkout, tip):
                return True
    return False


async def checked_out(checkout: Checkout) -> str:
    return (await checkout.git("branch", "--show-current")).text


async def folder_of(checkout: Checkout, branch: str) -> Path | None:
    """The folder in which the branch is checked out."""
    asked = "for-each-ref", "--format=%(refname) %(worktreepath)", f"refs/heads/{branch}"
    name, _, folder = (await checkout.git(*asked)).text.partition(" ")
    return Path(folder) if folder and name == f"refs/heads/{branch}" else None


async def _local(checkout: Checkout) -> list[str]:
    """The hundred that were last committed to."""
    recent = "--sort=-committerdate", "--count=100", "--format=%(refname:lstrip=2)"
    return (await checkout.git("for-each-ref", *recent, "refs/heads")).text.split()
