"""Makes, finds again and removes the host's worktrees: one for each branch of a repository."""

import asyncio
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

from host_agent.api.worktree import Loss
from host_agent.errors import ProblemError
from host_agent.features.review.git import Checkout, locate, plumbing
from host_agent.features.review.git.shared import SharedLooks
from host_agent.features.review.worktrees import losses, paths, transfer
from host_agent.features.review.worktrees.contents import (
    branches,
    copying,
    hooks,
    metadata,
    submodules,
    user_edits,
)

LONGEST_BRANCH = 100
MOST_COPYING = 2  # at once: each holds a thread, for minutes in a large project


class Worktrees:
    """The worktrees in one folder. `project` is always the project's own checkout."""

    def __init__(self, folder: Path, private: Sequence[Path]) -> None:
        self._folder = folder.resolve()
        self._private = private  # Orcalink's own files, which are never copied
        self.looks = SharedLooks()
        self._room = asyncio.Semaphore(MOST_COPYING)
        # For git's lists of worktrees and branches, and its settings. Its own locks do not wait.
        self._lists = asyncio.Lock()
        self._locks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()  # of each
        self._opened: set[Path] = set()  # since the host started

    def holds(self, folder: Path) -> bool:
        """Whether the folder is in one of them, also if the data folder has moved since."""
        return folder.is_relative_to(self._folder) or any(
            each.parent.name == self._folder.name and paths.NAME.fullmatch(each.name)
            for each in (folder, *folder.parents)
        )

    def has_moved(self, folder: Path) -> bool:
        """Whether the worktree that had this folder, or its repository, has moved."""
        if not folder.is_relative_to(self._folder):
            return True
        return paths.is_unlinked(self._folder / folder.relative_to(self._folder).parts[0])

    def exists(self, project: Checkout, branch: str) -> bool:
        return (paths.of(self._folder, project, branch) / ".git").is_file()

    async def begin(
        self, project: Checkout, branch: str, source: Checkout, *, as_commit: bool = False
    ) -> Checkout:
        """The branch's worktree. A new branch begins with all that is in the checkout `source`.

        Its uncommitted edits stay uncommitted, unless they are wanted `as_commit`: a plan or a
        team resets and merges its branch, and has to find them there afterwards.
        """
        return await self.open(project, branch, None, source=source, as_commit=as_commit)

    async def open(
        self,
        project: Checkout,
        branch: str,
        start: str | None,
        *,
        guest: bool = False,
        source: Checkout | None = None,
        as_commit: bool = False,
    ) -> Checkout:
        """The branch's worktree, made if need be. A new branch begins at the commit `start`.

        That of a `guest`, which works for another workstation, gets no credential files.
        """
        path = paths.of(self._folder, project, branch)
        async with self._locks.setdefault(path, asyncio.Lock()):
            if metadata.read(project, branch).half_made:  # the host died while it made it
                await self._abandon(project, path)
            if not self.exists(project, branch):
                await _check_name(project, branch)
                async with self._lists:
                    holder = await branches.folder_of(project, branch)
                if holder and (holder.exists() or not self.holds(holder)):
                    raise ProblemError("worktree_taken", branch=branch, folder=str(holder))
                edits = await self._ensure_branch(project, branch, start, source, as_commit)
                worktree = await self._make(project, branch, path, source or project, edits, guest)
            else:
                if paths.is_unlinked(path):
                    await self._alter(project, "worktree", "repair", str(path), accept=(0, 1))
                    await submodules.repair(await _located(project, path))
                worktree = await _located(project, path)
            if not metadata.read(project, branch).folder:
                await _add_metadata(project, worktree, branch)
            if path not in self._opened:
                await hooks.recover(worktree, branch)
                self._opened.add(path)
        return worktree

    async def loss(self, worktree: Checkout, branch: str) -> Loss:
        return await losses.of(worktree, branch, keeps_branch=not await _is_ours(worktree, branch))

    async def discard(
        self, project: Checkout, worktree: Checkout, branch: str, confirms: str
    ) -> Loss | None:
        """Removes the worktree if exactly its loss is confirmed. Otherwise returns that loss."""
        loss = await self.loss(worktree, branch)
        if loss.fingerprint != confirms:
            return loss
        await self.remove(project, worktree, branch, keep_branch=loss.keeps_branch)
        return None

    async def remove(
        self, project: Checkout, worktree: Checkout, branch: str, *, keep_branch: bool
    ) -> None:
        """Removes the worktree. The caller has made sure that nothing is lost."""
        path = paths.of(self._folder, project, branch)
        async with self._locks.setdefault(path, asyncio.Lock()), self._lists:
            await submodules.keep(worktree, branch)
            await project.git("worktree", "remove", "--force", str(worktree.root))
            if not keep_branch:
                if await project.tip(branch):
                    await project.git("branch", "--delete", "--force", branch)
                await user_edits.remember(project, branch, "")
                metadata.forget(project, branch)

    async def prune(self, project: Checkout, worktree: Checkout, branch: str) -> None:
        """Removes the worktree if its work is merged. It comes back when it is next needed."""
        target, head = await branches.target_of(project, branch), await worktree.resolve("HEAD")
        if not await branches.is_merged(project, head, target):
            return
        keep = (
            not await _is_ours(project, branch)
            or not await plumbing.contains(project, f"refs/heads/{target}", head)
            or any(each.target == branch for each in metadata.read_all(project))
        )
        if (await losses.of(worktree, branch, keeps_branch=keep)).is_nothing:
            await self.remove(project, worktree, branch, keep_branch=keep)
            with metadata.editing(project, branch) as meta:
                meta.pruned, meta.target, meta.folder = True, target, worktree.root.name

    async def _make(
        self, project: Checkout, branch: str, path: Path, source: Checkout, edits: str, guest: bool
    ) -> Checkout:
        """Makes the worktree wholly or not at all, so that no turn runs in half a project."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with metadata.editing(project, branch) as meta:
            meta.folder, meta.half_made = path.name, True
            meta.prepared = meta.pruned = False
            meta.host_writes, meta.generated, meta.real_head = (), (), ""
        try:
            with copying.host_writing(project, branch):
                # Forced, since git still lists a worktree whose folder has vanished.
                add = "worktree", "add", "--quiet", "--force", "--no-checkout", str(path), branch
                await self._alter(project, *add)
                empty = replace(project, root=path)
                await empty.git("read-tree", "--reset", "-u", edits or "HEAD")
                worktree = await _located(project, path)
                if edits:
                    await worktree.git("reset", "--quiet")
                await submodules.clone(source, worktree, edits or "HEAD")
                private = self._folder, *(each.resolve() for each in self._private)
                await copying.fill(
                    worktree, branch, source, private, self.looks, self._room, guest=guest
                )
        except BaseException:
            await asyncio.shield(self._abandon(project, path))
            raise
        with metadata.editing(project, branch) as meta:
            meta.half_made = False
        await transfer.restore(worktree, branch)
        return worktree

    async def _abandon(self, project: Checkout, path: Path) -> None:
        await self._alter(project, "worktree", "remove", "--force", str(path), accept=(0, 128))

    async def _alter(
        self, project: Checkout, *arguments: str, accept: Collection[int] = (0,)
    ) -> None:
        async with self._lists:
            await project.git(*arguments, accept=accept)

    async def _ensure_branch(
        self,
        project: Checkout,
        branch: str,
        start: str | None,
        source: Checkout | None,
        as_commit: bool,
    ) -> str:
        """Makes the branch if need be. Returns the user's edits that its worktree is to get."""
        meta, head = metadata.read(project, branch), await project.tip(branch)
        target = await self.looks.at(source, branches.checked_out) if source else meta.target
        is_ours = await _is_ours(project, branch)
        if meta.pruned and not (source or start):  # it goes on from where its target is by now
            current = await branches.checked_out(project)
            target = await branches.current_name(project, target) or current
            start = await project.resolve(f"refs/heads/{target}" if target else "HEAD")
            source = project if target == current else None
            if head and is_ours and await plumbing.contains(project, start, head):
                await self._alter(project, "branch", "--delete", "--force", branch)
                head = ""
        elif head and meta.folder and (is_ours or not source):
            work = await user_edits.filter_for(project, branch)
            return work.edits and await work.with_edits(head)
        edits = ""
        if not head:
            if source and not start:
                start = await self.looks.at(source, Checkout.resolve, "HEAD")
            if not start:
                raise ProblemError("worktree_gone", branch=branch)
            pattern = f"refs/remotes/*/{branch}"
            remote = (
                await project.git("for-each-ref", "--format=%(refname)", pattern)
            ).text.split()
            if remote and not meta.pruned:
                start = remote[0]
            elif source:
                edits = await self.looks.at(source, user_edits.capture)
            await self._alter(project, "branch", branch, edits if edits and as_commit else start)
            await self._alter(project, "config", _mark(branch), "true")
            head = await self.looks.at(project, Checkout.resolve, start)
        elif is_ours:  # it has no metadata, but all that is on it is the work
            head = ""
        metadata.forget(project, branch)
        digests = (await self.looks.at(project, hooks.hooks_of)).digests()
        with metadata.editing(project, branch) as meta:
            meta.target, meta.start, meta.hooks = target, head, digests
        await user_edits.remember(project, branch, edits)
        return edits


async def _located(project: Checkout, path: Path) -> Checkout:
    worktree = await locate(project.spawner, path / project.prefix)
    if worktree is None or worktree.root != path:
        raise ProblemError("worktree_broken", folder=str(path / project.prefix))
    return worktree


async def _check_name(project: Checkout, branch: str) -> None:
    plausible = len(branch) <= LONGEST_BRANCH and branch.isprintable()
    if plausible and not re.match(r"[-+]|refs/|(HEAD|@)$", branch):
        ran = await project.git("check-ref-format", f"refs/heads/{branch}", accept=(0, 1))
        if ran.code == 0:
            return
    raise ProblemError("worktree_name", name=branch[:LONGEST_BRANCH])


async def _add_metadata(project: Checkout, worktree: Checkout, branch: str) -> None:
    """Writes metadata for a worktree with none. Hooks younger than it count as changed."""
    made = (worktree.index.parent / "commondir").stat().st_mtime
    digests = (await hooks.hooks_of(project)).digests(older_than=made)
    start = "" if await _is_ours(project, branch) else await worktree.resolve("HEAD")
    with metadata.editing(project, branch) as meta:
        meta.folder, meta.start, meta.hooks = worktree.root.name, start, digests
        meta.prepared = True


async def _is_ours(checkout: Checkout, branch: str) -> bool:
    return (await checkout.git("config", "--get", _mark(branch), accept=(0, 1))).code == 0


def _mark(branch: str) -> str:
    """The setting that says that we made a branch. Git drops it along with the branch."""
    return f"branch.{branch}.orcalink"
