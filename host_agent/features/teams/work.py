"""What a team and each of its workers changed, kept so that it outlasts worktrees and branches."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from host_agent.api.review import Diff
from host_agent.api.team import TeamDiff
from host_agent.errors import ProblemError
from host_agent.features.review import diffs, plumbing, trees
from host_agent.features.review.attributes import BRANCH
from host_agent.features.review.git import Checkout
from host_agent.features.review.service import Review
from host_agent.features.review.worktrees.contents import metadata
from host_agent.features.teams import records
from host_agent.features.teams.model import Span, Team, Worker
from host_agent.features.teams.workshop import head_of
from host_agent.store import sessions
from host_agent.store.transaction import Store


class Work:
    def __init__(self, store: Store, review: Review) -> None:
        self._store = store
        self._review = review
        self._folder = review.folder / "team-diffs"

    async def note_worker(self, team: Team, worker_id: str) -> None:
        """Once it is archived, and before its worktree goes."""
        worker = await self._store.run(records.worker, worker_id)
        async with self._reading(team) as ours:
            lacking = await self._lacking(ours, team, worker)
            merged = await self._keep(ours, team, worker.landed)
            left = await self._keep(ours, team, lacking)
            both = await self._shown(ours, team, (*worker.landed, *lacking))
        differs = left.before != left.after
        noted = {"gave": merged, "left": left if differs else None, "changes": both.changes}
        await self._store.run(records.change_worker, worker.id, **noted)

    async def note_team(self, team_id: str) -> None:
        """Once it has ended."""
        team = await self._store.run(records.team, team_id)
        async with self._reading(team) as ours:
            whole = Span(before=team.base, after=await head_of(ours, team))
            kept = await self._keep(ours, team, [whole])
        await self._store.run(records.change_team, team.id, gave=kept)

    async def of_team(self, team: Team) -> TeamDiff:
        if not team.changes.files:
            raise ProblemError("team_unchanged")
        async with self._reading(team) as ours:
            whole = team.gave or Span(before=team.base, after=await head_of(ours, team))
            return TeamDiff(merged=await self._diff(ours, team, [whole]))

    async def of_worker(self, team: Team, worker: Worker) -> TeamDiff:
        async with self._reading(team) as ours:
            if worker.gave:
                merged, left = [worker.gave], [worker.left] if worker.left else []
            else:
                merged, left = [*worker.landed], await self._lacking(ours, team, worker)
            diff = TeamDiff(
                label=worker.label,
                merged=await self._diff(ours, team, merged),
                unmerged=await self._diff(ours, team, left),
            )
        if not (diff.merged or diff.unmerged):
            raise ProblemError("worker_unchanged", name=worker.label)
        return diff

    def forget_all_but(self, teams: Collection[str]) -> None:
        """Blocks."""
        for each in self._folder.glob("*"):
            if each.name not in teams:
                shutil.rmtree(each, ignore_errors=True)

    @asynccontextmanager
    async def _reading(self, team: Team) -> AsyncIterator[Checkout]:
        """The project, with what is kept of this team. Nothing is written to its repository."""
        lead = await self._store.run(sessions.get, team.lead)
        project, kept = await self._review.placement.project(lead), self._folder / team.id
        self._folder.mkdir(mode=0o700, exist_ok=True)
        kept.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            yield project.storing(Path(scratch), kept).using(Path(scratch, "index"))

    async def _lacking(self, ours: Checkout, team: Team, worker: Worker) -> list[Span]:
        """What its worktree has that the team's branch lacks, committed or not."""
        session = await self._store.run(sessions.get, worker.id)
        if not self._review.worktrees.exists(ours, BRANCH.of(session)):
            return []
        scratch = ours.index.parent
        worktree = (await self._review.placement.current(session)).storing(scratch)
        # In the middle of a merge, what it is merging may or may not be the team's.
        sides = filter(None, ("HEAD", await worktree.resolve("MERGE_HEAD")))
        base = (await worktree.git("merge-base", await head_of(ours, team), *sides)).text
        notes = metadata.read(worktree, BRANCH.of(session))

        def is_no_work(path: str) -> bool:
            file = worktree.root / path
            outside_git = notes.is_private(path) or path in notes.generated
            return plumbing.is_large(file) or (outside_git and not notes.is_new(file))

        now, _ = await plumbing.of_files(worktree, is_no_work)
        return [Span(before=base, after=now)]

    async def _shown(self, ours: Checkout, team: Team, spans: Iterable[Span]) -> diffs.Shown:
        """As one change, without what others did in between, and without credential files."""
        edits: trees.Edits = {}
        for span in spans:
            await trees.extend(ours, edits, await trees.between(ours, span.before, span.after))
        lead = await self._store.run(sessions.get, team.lead)
        is_secret = await asyncio.to_thread(self._review.secrecy, lead, ours)
        return await diffs.shown(ours, edits, edits, is_secret)

    async def _keep(self, ours: Checkout, team: Team, spans: Iterable[Span]) -> Span:
        shown = await self._shown(ours, team, spans)
        await ours.pack(self._folder / team.id / "pack/work", shown.before, shown.after)
        return Span(before=shown.before, after=shown.after, withheld=shown.withheld)

    async def _diff(self, ours: Checkout, team: Team, spans: Collection[Span]) -> Diff | None:
        shown = await self._shown(ours, team, spans)
        withheld = (*shown.withheld, *(name for span in spans for name in span.withheld))
        if not (shown.changes.files or withheld):
            return None
        diff = await self._review.present(ours, shown)
        return diff.model_copy(update={"withheld": withheld})
