"""Makes, finds again and removes the host's worktrees: one for each branch of a repository."""

import asyncio
import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from host_agent.api.worktree import Loss
from host_agent.errors import ProblemError
from host_agent.features.review import (
    branch_notes,
    carrying,
    copying,
    hooks,
    losses,
    plumbing,
    submodules,
    unfinished,
)
from host_agent.features.review.git import Checkout, locate
from host_agent.policy.places import is_credential

LONGEST_BRANCH = 100
NAME = re.compile(r"[\w.-]+-[0-9a-f]{8}")


class Worktrees:
    """`project` is always the project's own checkout."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._lock = asyncio.Lock()  # git's own locks fail rather than wait
        self._opened: set[Path] = set()  # since the host started
        self.private: Sequence[Path] = ()  # Orcalink's own files, which are never copied

    def holds(self, folder: Path) -> bool:
        """Also if the data folder was elsewhere when that path was noted."""
        return folder.is_relative_to(self._folder) or any(
            each.parent.name == self._folder.name and NAME.fullmatch(each.name)
            for each in (folder, *folder.parents)
        )

    def is_astray(self, folder: Path) -> bool:
        """Whether the worktree that had this folder, or its repository, has moved."""
        if not folder.is_relative_to(self._folder):
            return True
        return _is_unlinked(self._folder / folder.relative_to(self._folder).parts[0])

    def exists(self, project: Checkout, branch: str) -> bool:
        return (self._path(project, branch) / ".git").is_file()

    async def begin(
        self, project: Checkout, branch: str, source: Checkout, *, as_commit: bool = False
    ) -> Checkout:
        """The branch's worktree. A new branch begins with all that is in the checkout `source`.

        Its uncommitted edits stay uncommitted, unless they are wanted `as_commit`: a plan or a
        team resets and merges its branch, and has to find them there afterwards.
        """
        return await self._open(project, branch, None, source, as_commit=as_commit)

    async def open(
        self, project: Checkout, branch: str, start: str | None, *, guest: bool = False
    ) -> Checkout:
        """The branch's worktree, made if need be. A new branch begins at the commit `start`.

        That of a `guest`, which works for another workstation, gets no credential files.
        """
        return await self._open(project, branch, start, None, guest=guest)

    async def loss(self, worktree: Checkout, branch: str) -> Loss:
        return await losses.of(worktree, branch, keeps_branch=not await _is_ours(worktree, branch))

    async def discard(
        self, project: Checkout, worktree: Checkout, branch: str, confirms: str
    ) -> Loss | None:
        """Does nothing, and returns what would be lost, unless exactly that is confirmed."""
        loss = await self.loss(worktree, branch)
        if loss.fingerprint != confirms:
            return loss
        await self.remove(project, worktree, branch, keep_branch=loss.keeps_branch)
        return None

    async def remove(
        self, project: Checkout, worktree: Checkout, branch: str, *, keep_branch: bool
    ) -> None:
        """For a caller that has made sure that nothing is lost."""
        async with self._lock:
            await submodules.keep(worktree, branch)
            await project.git("worktree", "remove", "--force", str(worktree.root))
            if not keep_branch:
                if await project.resolve(f"refs/heads/{branch}"):
                    await project.git("branch", "--delete", "--force", branch)
                await unfinished.remember(project, branch, "")
                branch_notes.forget(project, branch)

    async def prune(self, project: Checkout, worktree: Checkout, branch: str) -> bool:
        """Removes it if its target has all that it has. It comes back when it is next needed."""
        notes, head = branch_notes.read(project, branch), await worktree.resolve("HEAD")
        target = await branch_notes.present_name(project, notes.target)
        if not (target and await plumbing.contains(project, f"refs/heads/{target}", head)):
            return False
        if not (loss := await self.loss(worktree, branch)).is_nothing:
            return False
        needed = any(each.target == branch for each in branch_notes.everything(project))
        await self.remove(project, worktree, branch, keep_branch=loss.keeps_branch or needed)
        branch_notes.change(project, branch, pruned=True, target=target, folder=notes.folder)
        return True

    async def _open(
        self,
        project: Checkout,
        branch: str,
        start: str | None,
        source: Checkout | None,
        *,
        as_commit: bool = False,
        guest: bool = False,
    ) -> Checkout:
        async with self._lock:
            path = self._path(project, branch)
            if branch_notes.read(project, branch).half_made:  # the host died while it made it
                await project.git("worktree", "remove", "--force", str(path), accept=(0, 128))
            if not self.exists(project, branch):
                await _check_name(project, branch)
                await self._check_unused(project, branch)
                edits = await _ensure_branch(project, branch, start, source, as_commit)
                await self._make(project, branch, path, source or project, edits, guest)
            elif _is_unlinked(path):
                await project.git("worktree", "repair", str(path), accept=(0, 1))
                await submodules.repair(await _located(project, path))
            worktree = await _located(project, path)
            if not branch_notes.read(project, branch).folder:
                await _adopt(project, worktree, branch)
            if path not in self._opened:
                await hooks.recover(worktree, branch)
                self._opened.add(path)
        return worktree

    async def _make(
        self, project: Checkout, branch: str, path: Path, source: Checkout, edits: str, guest: bool
    ) -> None:
        """Wholly or not at all, so that no turn runs in half a project."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        again = {"prepared": False, "pruned": False, "furnished": (), "parked": ""}
        branch_notes.change(project, branch, folder=path.name, half_made=True, **again)
        try:
            with copying.furnishing(project, branch):
                # Forced, since git still lists a worktree whose folder has vanished.
                await project.git("worktree", "add", "--quiet", "--force", str(path), branch)
                worktree = await _located(project, path)
                if edits:
                    await worktree.git("read-tree", "--reset", "-u", edits)
                    await worktree.git("reset", "--quiet")
                await submodules.clone(source, worktree, edits or "HEAD")
                await self._copy(source, worktree, branch, guest)
        except BaseException:
            remove = "worktree", "remove", "--force", str(path)
            await asyncio.shield(project.git(*remove, accept=(0, 128)))
            raise
        branch_notes.change(project, branch, half_made=False)
        await carrying.refill(worktree, branch)

    async def _copy(self, source: Checkout, worktree: Checkout, branch: str, guest: bool) -> None:
        private = [self._folder, *(path.resolve() for path in self.private)]
        paths, too_large = await copying.wanted(source, private)
        loose = [] if guest else await copying.uncommittable(source)
        async for each in submodules.within(source):
            inner, _ = await copying.wanted(each.checkout, private)
            paths += [f"{each.path}/{path}" for path in inner]
            status = [] if guest else await each.checkout.status("--ignore-submodules=all")
            loose += [f"{each.path}/{path}" for _, path in status]
        # This branch may track what the user's ignores, or have another version of a file.
        tracked = set((await worktree.git("ls-files", "-z")).fields)
        for path in tracked.intersection(loose):
            if await source.resolve(f"HEAD:{path}") == await worktree.resolve(f"HEAD:{path}"):
                tracked.remove(path)

        def leave(path: str) -> bool:
            return path in tracked or (guest and is_credential(path))

        await copying.copy(source.root, worktree.root, [*paths, *loose], private, leave)
        status = await worktree.status("--untracked-files=normal")
        visible = {path.rstrip("/") for _, path in status}
        copied = [p for p in paths if visible.intersection(map(str, (Path(p), *Path(p).parents)))]
        copied += [path for path in loose if path not in tracked]
        branch_notes.change(worktree, branch, copied=tuple(copied), too_large=tuple(too_large))

    async def _check_unused(self, project: Checkout, branch: str) -> None:
        holder = await branch_notes.holder(project, branch)
        if holder and (holder.exists() or not self.holds(holder)):
            raise ProblemError("worktree_taken", branch=branch, folder=str(holder))

    def _path(self, project: Checkout, branch: str) -> Path:
        """It keeps its name when the project moves, and never takes another repository's."""
        noted = branch_notes.read(project, branch).folder
        if NAME.fullmatch(noted) and _is_free_for(project, self._folder / noted):
            return self._folder / noted
        for entry in (branch_notes.git_folder(project) / "worktrees").glob("*"):
            path = self._folder / entry.name
            # One without notes is named after where the repository was when it was made.
            roots = [project.root, *(list(link.parents)[2:3] if (link := _link(path)) else ())]
            named = any(path.name == _name(root, branch) for root in roots)
            if named and _is_free_for(project, path):
                return path
        names = (_name(project.root, branch, "+" * n) for n in count())
        return next(path for name in names if not _link(path := self._folder / name))


def _name(root: Path, branch: str, salt: str = "") -> str:
    label = re.sub(r"[^\w.]+", "-", f"{root.name}-{branch}")[:40]
    return f"{label}-{hashlib.sha256(os.fsencode(f'{root}{chr(0)}{branch}{salt}')).hexdigest()[:8]}"


def _link(path: Path) -> Path | None:
    """The git folder that the worktree at this path takes for its own."""
    with suppress(OSError):
        named = os.fsdecode((path / ".git").read_bytes()).removeprefix("gitdir: ").strip()
        return (path / named).resolve()
    return None


def _is_free_for(project: Checkout, path: Path) -> bool:
    link = _link(path)
    if link is None:
        return True
    own = branch_notes.git_folder(project) / "worktrees" / link.name
    return link == own or (own.is_dir() and not link.exists())


def _is_unlinked(path: Path) -> bool:
    """Whether either has moved, so that they no longer point at each other."""
    if (link := _link(path)) is None:
        return False
    with suppress(OSError):
        back = os.fsdecode((link / "gitdir").read_bytes()).strip()
        return (link / back).resolve() != path / ".git"
    return True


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


async def _ensure_branch(
    project: Checkout, branch: str, start: str | None, source: Checkout | None, as_commit: bool
) -> str:
    """Returns the user's edits that its worktree is to get, if any."""
    notes, head = branch_notes.read(project, branch), await project.resolve(f"refs/heads/{branch}")
    target = await branch_notes.checked_out(source) if source else notes.target
    if notes.pruned and not (source or start):  # it goes on from where its target is by now
        target = await branch_notes.present_name(project, target) or await branch_notes.checked_out(
            project
        )
        start = await project.resolve(f"refs/heads/{target}" if target else "HEAD")
        source = project if target == await branch_notes.checked_out(project) else None
        if (
            head
            and await _is_ours(project, branch)
            and await plumbing.contains(project, start, head)
        ):
            await project.git("branch", "--delete", "--force", branch)
            head = ""
    elif head and notes.folder and (not source or await _is_ours(project, branch)):
        apart = await unfinished.separator(project, branch)
        return apart.edits and await apart.with_edits(head)
    edits = ""
    if not head:
        if source and not start:
            start = await source.resolve("HEAD")
        if not start:
            raise ProblemError("worktree_gone", branch=branch)
        pattern = f"refs/remotes/*/{branch}"
        remote = (await project.git("for-each-ref", "--format=%(refname)", pattern)).text.split()
        if remote and not notes.pruned:
            start = remote[0]
        elif source:
            edits = await unfinished.capture(source)
        await project.git("branch", branch, edits if edits and as_commit else start)
        await project.git("config", _mark(branch), "true")
        head = await project.resolve(start)
    elif await _is_ours(project, branch):  # it has no notes, but all that is on it is the work
        head = ""
    branch_notes.forget(project, branch)
    digests = (await hooks.of(project)).digests()
    branch_notes.change(project, branch, target=target, start=head, hooks=digests)
    await unfinished.remember(project, branch, edits)
    return edits


async def _adopt(project: Checkout, worktree: Checkout, branch: str) -> None:
    """For one that has no notes. Hooks that are younger than its git folder count as changed."""
    made = (worktree.index.parent / "commondir").stat().st_mtime
    digests = (await hooks.of(project)).digests(older_than=made)
    start = "" if await _is_ours(project, branch) else await worktree.resolve("HEAD")
    facts = {"hooks": digests, "start": start, "prepared": True}
    branch_notes.change(project, branch, folder=worktree.root.name, **facts)


async def _is_ours(checkout: Checkout, branch: str) -> bool:
    return (await checkout.git("config", "--get", _mark(branch), accept=(0, 1))).code == 0


def _mark(branch: str) -> str:
    """The setting that says that we made a branch. Git drops it along with the branch."""
    return f"branch.{branch}.orcalink"
