"""What a team and each of its workers changed, in a form that outlasts their worktrees."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from host_agent.api.values import Changes, FileChange
from host_agent.review import patches, snapshots
from host_agent.review.git import Checkout
from host_agent.review.service import Review
from host_agent.store import sessions
from host_agent.store.transaction import Store
from host_agent.teams import records
from host_agent.teams.model import Span, Team, Worker
from host_agent.teams.workshop import head_of

MERGES_SHOWN = 4  # of one worker, the latest; each is a card and a file


class Work:
    def __init__(self, store: Store, review: Review) -> None:
        self._store = store
        self._review = review

    async def note_worker(self, team: Team, worker_id: str) -> None:
        """Before its worktree goes."""
        worker, project = await self._store.run(records.worker, worker_id), await self._repo(team)
        left = await self._unmerged(project, team, worker)
        spans = filter(None, (*worker.landed, left))
        changes = _summed([await patches.changes(project, s.before, s.after) for s in spans])
        await self._store.run(records.change_worker, worker.id, left=left, changes=changes)

    async def note_team(self, team: Team) -> None:
        """Its branch may be deleted later."""
        tip = await head_of(await self._repo(team), team)
        await self._store.run(records.change_team, team.id, tip=tip)

    async def _unmerged(self, project: Checkout, team: Team, worker: Worker) -> Span | None:
        """What the team's branch lacks: as its worktree has it now, or else as it last did."""
        session = await self._store.run(sessions.get, worker.id)
        head = await project.resolve(f"refs/heads/{team.branch}")
        if not (head and self._review.worktrees.exists(project, session.branch)):
            return worker.left
        worktree = await self._review.placement.current(session)
        # In the middle of a merge, what it is merging may or may not be the team's.
        sides = filter(None, ("HEAD", await worktree.resolve("MERGE_HEAD")))
        base = (await worktree.git("merge-base", head, *sides)).text
        with tempfile.TemporaryDirectory() as scratch:
            now = (await snapshots.take_first(worktree, Path(scratch, "index"))).tree
        differs = (await patches.changes(worktree, base, now)).files
        return Span(before=base, after=now) if differs else None

    async def _repo(self, team: Team) -> Checkout:
        return await self._review.placement.project(await self._store.run(sessions.get, team.lead))


def _summed(parts: Iterable[Changes]) -> Changes:
    files: dict[str, FileChange] = {}
    more = 0
    for part in parts:
        more += part.more
        for file in part.files:
            known = files.setdefault(file.path, file)
            if known is not file and known.added is not None and file.added is not None:
                removed = (known.removed or 0) + (file.removed or 0)
                counts = {"added": known.added + file.added, "removed": removed}
                files[file.path] = file.model_copy(update=counts)
    listed = tuple(files.values())
    return Changes(files=listed[: patches.LISTED], more=more + len(listed[patches.LISTED :]))
