"""Decides which checkout a session's turn runs in."""

import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from host_agent.api.events import Noticed, ToolCalled, ToolFinished
from host_agent.api.values import Problem
from host_agent.errors import ProblemError
from host_agent.features.review.attributes import BRANCH, FINISHED, GUEST, TARGET
from host_agent.features.review.git import Checkout, locate, patches, readable
from host_agent.features.review.worktrees.contents import metadata
from host_agent.features.review.worktrees.lifecycle import Worktrees
from host_agent.features.review.worktrees.locks import CheckoutLocks
from host_agent.store import sessions, turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord
from host_agent.system.processes import Spawner
from host_agent.workstation.offer import Offer


@dataclass(frozen=True)
class Placement:
    """Finds each session's checkout, and gives it a worktree when it needs one."""

    store: Store
    offer: Offer
    spawner: Spawner  # for git, which it confines in a project that has a sandbox
    worktrees: Worktrees
    locks: CheckoutLocks
    _last: dict[str, Checkout] = field(default_factory=dict)  # of each session that is awake

    async def project(self, session: SessionRecord) -> Checkout:
        """The project's own checkout."""
        return await self.checkout(session.project)

    async def checkout(self, project: str) -> Checkout:
        self.offer.check_project(project)
        if checkout := await locate(self.spawner, self.offer.settings.projects[project].path):
            return checkout
        raise ProblemError("needs_git", project=project)

    async def current(self, session: SessionRecord) -> Checkout:
        """Where the session has been working. A worktree that has vanished is made again."""
        project = await self.project(session)
        if not self.has_worktree(session):
            return project
        worktree, vanished = await self._reopen(project, session)
        if vanished:  # the person has to know before they act on it
            raise ProblemError("worktree_remade", branch=BRANCH.of(session))
        return worktree

    def has_worktree(self, session: SessionRecord) -> bool:
        return bool(BRANCH.of(session)) and self.worktrees.holds(session.folder)

    async def follow(self, session: SessionRecord) -> Path:
        """The session's folder, corrected if the project or the data folder has moved."""
        self.offer.check_project(session.project)
        folder = self.offer.settings.projects[session.project].path
        if self.has_worktree(session):
            if self.worktrees.has_moved(session.folder):
                project = await self.project(session)
                if self.worktrees.exists(project, BRANCH.of(session)):
                    return (await self._reopen(project, session))[0].folder
            return session.folder
        if folder == session.folder or session.folder.is_dir():  # its work is still there
            return session.folder
        await self.store.run(_set_folder, session, folder)
        return folder

    async def enter(self, session: SessionRecord, turn: TurnRecord) -> Checkout | None:
        """Waits for the turn's checkout, which is None without git. `leave` has to follow."""
        folder = await self.follow(session)
        concurrent = self.offer.settings.projects[session.project].concurrent
        checkout: Checkout | None
        if (last := self._last.get(session.id)) and last.is_at(folder):
            checkout = last
        elif BRANCH.of(session):
            checkout = await self._on_branch(session, turn)
        else:
            checkout = await locate(self.spawner, folder)
        root = checkout.root if checkout else folder.resolve()
        if not await self.locks.enter(root, turn.id, alone=not concurrent):
            if checkout and await self._is_movable(session, turn, checkout):
                checkout = await self._move_to_new_branch(session, turn)
                root = checkout.root
            else:
                await self._tell(turn, "checkout_busy", project=session.project)
            await self.locks.wait(root, turn.id)
        if BRANCH.of(session) and checkout and not checkout.index.exists():  # removed meanwhile
            checkout = await self._on_branch(session, turn)
        if FINISHED.of(session):
            await self.store.run(FINISHED.set, session.id, False)
        if checkout:
            self._last[session.id] = checkout
        return checkout

    async def mark_finished(self, session: SessionRecord, target: str) -> None:
        """Notes that its work is merged or discarded. That holds until its next turn."""
        await self.store.run(_finish, session.id, target)

    def leave(self, turn: TurnRecord) -> None:
        self.locks.leave(turn.id)

    def release(self, session: str) -> None:
        self._last.pop(session, None)

    async def _is_movable(self, session: SessionRecord, turn: TurnRecord, busy: Checkout) -> bool:
        """Whether it can take a worktree. One that has worked here has its changes here."""
        if turn.shell or BRANCH.of(session) or session.conversations:
            return False
        has_begun = await self.store.run(turns.any_prompt_has_run, session.id)
        return not has_begun and bool(await self.worktrees.looks.at(busy, starting_point))

    async def _on_branch(self, session: SessionRecord, turn: TurnRecord) -> Checkout:
        project, branch = await self.project(session), BRANCH.of(session)
        if not self.has_worktree(session):
            if not await starting_point(project):
                raise ProblemError("worktree_needs_commit", project=session.project)
            return await self._move(session, turn, branch)
        async with self._showing_copy(turn, project, branch):
            worktree, vanished = await self._reopen(project, session)
        if vanished:
            await self._tell(turn, "worktree_remade", branch=branch)
        return worktree

    async def _move_to_new_branch(self, session: SessionRecord, turn: TurnRecord) -> Checkout:
        branch = f"orcalink/{hashlib.sha256(session.id.encode()).hexdigest()[:6]}"
        worktree = await self._move(session, turn, branch)
        await self._tell(turn, "own_worktree", branch=branch)
        return worktree

    async def _move(self, session: SessionRecord, turn: TurnRecord, branch: str) -> Checkout:
        project = await self.project(session)
        async with self._showing_copy(turn, project, branch):
            worktree = await self.worktrees.begin(project, branch, project)
        await self._record(session, worktree, branch)
        if too_large := metadata.read(worktree, branch).too_large:
            await self._tell(turn, "not_copied", patches.listing(too_large))
        return worktree

    @asynccontextmanager
    async def _showing_copy(
        self, turn: TurnRecord, project: Checkout, branch: str
    ) -> AsyncIterator[None]:
        """Shows a step on the card while a worktree is made: a large project takes a while."""
        if self.worktrees.exists(project, branch):
            yield
            return
        summary = f"{readable(project.root.name)} → {readable(branch)}"
        step = ToolCalled(call="worktree", tool="Copying", summary=summary)
        await self.store.run(turns.note, turn, step)
        try:
            yield
        except ProblemError:
            await self.store.run(turns.note, turn, ToolFinished(call=step.call, ok=False))
            raise
        await self.store.run(turns.note, turn, ToolFinished(call=step.call, ok=True))

    async def _reopen(self, project: Checkout, session: SessionRecord) -> tuple[Checkout, bool]:
        """The session's worktree, and whether it had vanished other than by being pruned."""
        branch = BRANCH.of(session)
        there = self.worktrees.exists(project, branch) or metadata.read(project, branch).pruned
        worktree = await self.worktrees.open(project, branch, None, guest=GUEST.of(session))
        await self._record(session, worktree, branch)
        return worktree, not there

    async def _record(self, session: SessionRecord, worktree: Checkout, branch: str) -> None:
        target = metadata.read(worktree, branch).target
        place = worktree.folder, branch, target
        if place != (session.folder, BRANCH.of(session), TARGET.of(session)):
            await self.store.run(_place, session.id, *place)

    async def _tell(self, turn: TurnRecord, code: str, detail: str = "", **values: str) -> None:
        problem = Problem(code=code, detail=detail, values=values)
        await self.store.run(turns.note, turn, Noticed(problem=problem))


async def starting_point(checkout: Checkout) -> str:
    """The commit that a worktree would begin at, if that has the project's folder."""
    committed = await checkout.resolve(f"HEAD:{checkout.prefix}")
    return committed and await checkout.resolve("HEAD")


def _set_folder(tx: Transaction, session: SessionRecord, folder: Path) -> None:
    if sessions.get(tx, session.id).folder == session.folder:  # or it has a worktree by now
        sessions.move(tx, session.id, folder)


def _place(tx: Transaction, session: str, folder: Path, branch: str, target: str) -> None:
    if stored := sessions.find(tx, session):  # a worker's worktree comes before its session
        sessions.save(tx, TARGET.on(BRANCH.on(stored.at(folder), branch), target))


def _finish(tx: Transaction, session: str, target: str) -> None:
    sessions.save(tx, FINISHED.on(TARGET.on(sessions.get(tx, session), target), True))
