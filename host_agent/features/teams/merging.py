"""Merges a worker's work into the team's branch, which moves only to a commit that passed."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakValueDictionary

from host_agent.features.review.attributes import BRANCH
from host_agent.features.review.git import Checkout, patches, plumbing
from host_agent.features.review.worktrees.contents import (
    committing,
    copying,
    metadata,
    submodules,
    user_edits,
)
from host_agent.features.review.worktrees.locks import CheckoutLocks
from host_agent.features.teams import records, status, tables
from host_agent.features.teams.branches import Branches, head_of
from host_agent.features.teams.messaging import Messaging
from host_agent.features.teams.model import Member, Span, Team, Worker
from host_agent.store import sessions, turns
from host_agent.store.transaction import Store, Transaction
from host_agent.tools.tool import ToolError

Check = Callable[[Path], Awaitable[str | None]]  # how it failed in that folder

CONFLICT = """\
Your work conflicts with what the team has merged since you began. The team's branch is now merged \
into your worktree, with conflict markers in:
{detail}
Edit these files so that both sides' intent survives and no marker is left. Do not abort the \
merge; the host commits it. Then report."""
FAILED = """\
Your work was not merged: together with the team's, it fails the project's check. The team's \
branch is now merged into your worktree, so you can reproduce this. Fix it, then report.
{detail}"""
LEFT_OUT = """
These may hold credentials or were never in git, so they stay in its worktree. Tell the user:
{detail}"""


@dataclass(frozen=True)
class Merger:
    store: Store
    messaging: Messaging
    branches: Branches
    locks: CheckoutLocks
    # By team, so that its workers are merged one at a time.
    _merges: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def merge(self, by: Member, name: str, check: Check) -> str:
        """Merges one worker's work, or sends it back. Returns what the lead is told."""
        team = await self.store.run(tables.teams.one, by.team.id)
        worker = await self.store.run(records.named, team.id, name)
        await self._finished(worker)
        async with self._merges.setdefault(team.id, asyncio.Lock()):
            worktree = await self.branches.of_worker(worker)
            async with self.locks.exclusive(worktree):
                head = await head_of(worktree, team)
                branch = BRANCH.of(await self.store.run(sessions.get, worker.id))
                message = f"{worker.label}: {worker.role}"
                if conflicts := await _catch_up(worktree, branch, head, message):
                    await self.store.run(tables.workers.amend, worker.id, rejected="conflict")
                    listed = patches.listing(conflicts, worktree.prefix)
                    return await self._send_back(by, worker, CONFLICT, "a conflict in", listed)
                candidate = await worktree.resolve("HEAD")
                left_out = await _left_out(worktree, branch, team)
                if candidate == head:
                    await self.store.run(tables.workers.amend, worker.id, rejected="")
                    return f"{worker.label} has nothing that the team's branch lacks.{left_out}"
                if failure := await self._advance(team, candidate, check):
                    await self.store.run(tables.workers.amend, worker.id, rejected="check")
                    return await self._send_back(by, worker, FAILED, "the check failed", failure)
                await self.store.run(_note_merge, worker.id, Span(head, candidate))
                await self.branches.note_changes(team)
        await self.store.run(status.announce, team.id)
        return f"Merged {worker.label} into {team.branch}.{left_out}"

    async def _finished(self, worker: Worker) -> None:
        """Waits for the worker's turn to end, since its report can reach the lead first."""
        await status.until_idle(self.store, worker.id)
        if await self.store.run(_await_report, worker):
            raise ToolError(f"{worker.label} is still at work. End your turn; its end wakes you.")

    async def _advance(self, team: Team, candidate: str, check: Check) -> str | None:
        worktree = await self.branches.of_team(team)
        async with self.locks.exclusive(worktree):
            await committing.restore(worktree, team.branch, "--detach", candidate)
            try:
                failure = await check(worktree.folder)
            except ToolError:
                await committing.restore(worktree, team.branch, team.branch, "--")
                raise
            onto = (team.branch, "--") if failure else ("-B", team.branch, candidate)
            await committing.restore(worktree, team.branch, *onto)
        return failure

    async def _send_back(self, by: Member, worker: Worker, ask: str, why: str, detail: str) -> str:
        await self.store.run(self.messaging.direct, by, worker, ask.format(detail=detail))
        return (
            f"Not merged: {why}:\n{detail}\n"
            f"This has gone back to {worker.label}. Merge again once it has reported."
        )


def _note_merge(tx: Transaction, worker_id: str, span: Span) -> None:
    tables.workers.save(tx, tables.workers.one(tx, worker_id).merged_as(span))


def _await_report(tx: Transaction, worker: Worker) -> bool:
    """Whether the worker is busy. If so, its turn's end wakes the lead even after a report."""
    if busy := bool(turns.unfinished(tx, worker.id)):
        tables.workers.amend(tx, worker.id, reported=False)
    return busy


async def _catch_up(worktree: Checkout, branch: str, head: str, message: str) -> list[str]:
    """Commits the worker's work, and merges `head` into it. Returns the files in conflict."""
    if await worktree.resolve("MERGE_HEAD"):
        if marked := await _marked(worktree):
            return marked
        await worktree.git("add", "--update")
    # A credential file that the worker committed leaves its history, and stays in its worktree.
    history = user_edits.WorkFilter(worktree, metadata.read(worktree, branch), head)
    (before,), _ = await history.rewrite(await committing.commit(worktree, branch, message))
    await committing.reset(worktree, before)
    await committing.make_way(worktree, branch, head)
    author = await plumbing.with_identity(worktree)
    plain = "--quiet", "--ff", "--commit", "--no-squash", "--no-verify-signatures"
    merged = await author.git("merge", *plain, "-m", "Merge the team's work", head, accept=(0, 1))
    if merged.code == 0:
        await submodules.follow(worktree, before)
        return []
    unmerged = await worktree.git("diff-files", "--name-only", "--diff-filter=U", "-z")
    if not unmerged.fields:
        raise ToolError(f"git could not merge: {merged.errors}")
    return sorted(set(unmerged.fields))


async def _left_out(worktree: Checkout, branch: str, team: Team) -> str:
    """What the lead is told of the worker's private files. The team's Merge names them too."""
    if not (paths := (await copying.survey(worktree, branch))[1]):
        return ""
    metadata.note_withheld(worktree, team.branch, paths)
    return LEFT_OUT.format(detail=patches.listing(paths, worktree.prefix))


async def _marked(worktree: Checkout) -> list[str]:
    """Files with a conflict marker that neither side of the merge has."""
    differing = "diff-index", "--name-only", "-z", "-G^(<{7}|>{7}) "
    ours = (await worktree.git(*differing, "HEAD")).fields
    theirs = (await worktree.git(*differing, "MERGE_HEAD")).fields
    return sorted(set(ours) & set(theirs))
