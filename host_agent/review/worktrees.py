"""Makes, finds again and discards the host's worktrees: one for each branch of a repository."""

import asyncio
import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from host_agent.api.worktree import Loss
from host_agent.errors import ProblemError
from host_agent.review import carrying
from host_agent.review.git import Checkout, locate, readable
from host_agent.review.patches import NAMED

LONGEST_BRANCH = 100


class Worktrees:
    """`project` is always the project's own checkout."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._lock = asyncio.Lock()  # git's own locks fail rather than wait

    def holds(self, folder: Path) -> bool:
        return folder.is_relative_to(self._folder)

    def exists(self, project: Checkout, branch: str) -> bool:
        return (self._path(project, branch) / ".git").is_file()

    async def open(self, project: Checkout, branch: str, start: str | None) -> Checkout:
        """The branch's worktree, made if need be. A new branch begins at the commit `start`."""
        path = self._path(project, branch)
        async with self._lock:
            if made := not self.exists(project, branch):
                await _check_name(project, branch)
                await _check_unused(project, branch, path)
                if not await project.resolve(f"refs/heads/{branch}"):
                    await _create_branch(project, branch, start)
                self._folder.mkdir(mode=0o700, exist_ok=True)
                # Forced, since git still lists a worktree whose folder has vanished.
                await project.git("worktree", "add", "--quiet", "--force", str(path), branch)
        worktree = await locate(project.spawner, path / project.prefix)
        if worktree is None or worktree.root != path:
            raise ProblemError("worktree_broken", folder=str(path / project.prefix))
        if made:
            await carrying.refill(worktree, branch)
        return worktree

    async def discard(
        self, project: Checkout, worktree: Checkout, branch: str, confirms: str
    ) -> Loss | None:
        """Does nothing, and returns what would be lost, unless exactly that is confirmed.

        With no `branch` named, the worktree's branch stays.
        """
        async with self._lock:
            loss = await _loss(worktree, branch)
            if loss.fingerprint != confirms:
                return loss
            await project.git("worktree", "remove", "--force", str(worktree.root))
            if not loss.keeps_branch:
                await project.git("branch", "--delete", "--force", branch)
        return None

    def _path(self, project: Checkout, branch: str) -> Path:
        label = re.sub(r"[^\w.]+", "-", f"{project.root.name}-{branch}")[:40]
        digest = hashlib.sha256(os.fsencode(f"{project.root}\0{branch}")).hexdigest()
        return self._folder / f"{label}-{digest[:8]}"


async def _check_name(project: Checkout, branch: str) -> None:
    plausible = len(branch) <= LONGEST_BRANCH and branch.isprintable()
    if plausible and not re.match(r"[-+]|refs/|(HEAD|@)$", branch):
        ran = await project.git("check-ref-format", f"refs/heads/{branch}", accept=(0, 1))
        if ran.code == 0:
            return
    raise ProblemError("worktree_name", name=branch[:LONGEST_BRANCH])


async def _check_unused(project: Checkout, branch: str, path: Path) -> None:
    ran = await project.git("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")
    if (holder := ran.text.strip()) and Path(holder) != path:
        raise ProblemError("worktree_taken", branch=branch, folder=holder)


async def _create_branch(project: Checkout, branch: str, start: str | None) -> None:
    if start is None:
        raise ProblemError("worktree_gone", branch=branch)
    remote = await project.git("for-each-ref", "--format=%(refname)", f"refs/remotes/*/{branch}")
    await project.git("branch", branch, next(iter(remote.text.split()), start))
    await project.git("config", _mark(branch), "true")


def _mark(branch: str) -> str:
    """The setting that says that we made a branch. Git drops it along with the branch."""
    return f"branch.{branch}.orcalink"


async def _loss(worktree: Checkout, branch: str) -> Loss:
    ours = (await worktree.git("config", "--get", _mark(branch), accept=(0, 1))).code == 0
    doomed = [await worktree.resolve("HEAD")]
    doomed += [await worktree.resolve(f"refs/heads/{branch}")] if ours else []
    others = [f"--exclude={branch}"] * ours + ["--branches", "--remotes", "--tags"]
    commits = (await worktree.git("rev-list", "--count", *doomed, "--not", *others)).text
    paths = [path for _, path in await worktree.status()]
    times = await asyncio.to_thread(lambda: [_touched(worktree.root / path) for path in paths])
    return Loss(
        files=tuple(readable(path.removeprefix(worktree.prefix)) for path in paths[:NAMED]),
        file_count=len(paths),
        commits=int(commits),
        keeps_branch=not ours,
        fingerprint=hashlib.sha256(ascii((doomed, commits, paths, times)).encode()).hexdigest(),
    )


def _touched(path: Path) -> int:
    with suppress(OSError):
        return path.lstat().st_mtime_ns
    return 0
