"""What a team and each of its workers changed, kept so that it outlasts worktrees and branches."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from host_agent.api.review import Diff
from host_agent.api.team import TeamDiff
from host_agent.errors import ProblemError
from host_agent.features.review.attributes import BRANCH
from host_agent.features.review.git import Checkout, patches, plumbing
from host_agent.features.review.history import diffs, trees
from host_agent.features.review.service import Review
from host_agent.features.review.worktrees.contents import committing, copying, submodules
from host_agent.features.teams import tables
from host_agent.features.teams.branches import head_of
from host_agent.features.teams.model import Span, Team, Worker
from host_agent.policy.places import is_credential
from host_agent.store import sessions
from host_agent.store.transaction import Store


class Diffs:
    def __init__(self, store: Store, review: Review) -> None:
        self._store = store
        self._review = review
        self._folder = review.folder / "team-diffs"
        self._noting = asyncio.Lock()

    async def note_worker(self, worker_id: str) -> None:
        """Keeps an archived worker's diffs. Called again if more work comes from its host."""
        async with self._noting:
            worker = await self._store.run(tables.workers.one, worker_id)
            team = await self._store.run(tables.teams.one, worker.team)
            async with self._reading(team) as ours:
                lacking = await self._lacking(ours, team, worker)
                merged = await self._keep(ours, team, worker.merged_spans)
                left = await self._keep(ours, team, lacking)
                both = await self._shown(ours, team, (*worker.merged_spans, *lacking))
            await self._store.run(
                tables.workers.amend,
                worker.id,
                base=lacking[0].before if lacking else "",
                merged_diff=merged,
                unmerged_diff=left if left.before != left.after else None,
                changes=both.changes,
            )

    async def note_team(self, team_id: str) -> None:
        """Keeps the diff of a team that has ended."""
        team = await self._store.run(tables.teams.one, team_id)
        async with self._reading(team) as ours:
            whole = Span(before=team.base, after=await head_of(ours, team))
            kept = await self._keep(ours, team, [whole])
        await self._store.run(tables.teams.amend, team.id, diff=kept)

    async def of_team(self, team: Team) -> TeamDiff:
        if not team.changes.files:
            raise ProblemError("team_unchanged")
        async with self._reading(team) as ours:
            whole = team.diff or Span(before=team.base, after=await head_of(ours, team))
            return TeamDiff(merged=await self._diff(ours, team, [whole]))

    async def of_worker(self, team: Team, worker: Worker) -> TeamDiff:
        async with self._reading(team) as ours:
            if worker.merged_diff:
                left = [worker.unmerged_diff] if worker.unmerged_diff else []
            else:
                left = await self._lacking(ours, team, worker)
            diff = TeamDiff(
                label=worker.label,
                merged=await self._diff(ours, team, worker.merged_spans),
                unmerged=await self._diff(ours, team, left),
            )
        if not (diff.merged or diff.unmerged):
            raise ProblemError("worker_unchanged", name=worker.label)
        return diff

    async def unmerged_patch(self, team: Team, worker: Worker) -> str:
        """What the lead reviews: the worker's changes that the team's branch lacks."""
        async with self._reading(team) as ours:
            shown = await self._shown(ours, team, await self._lacking(ours, team, worker))
            ran = await ours.git(*patches.COMPARE, "--patch-with-stat", shown.before, shown.after)
        notes = [f"{name} may hold secrets, so it is not shown.\n" for name in shown.withheld]
        return "".join(notes) + ran.output.decode(errors="replace")

    def forget_all_but(self, teams: Collection[str]) -> None:
        """Deletes what is kept of every other team. It blocks."""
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
            async for each in submodules.within(project):
                _add_alternate(Path(scratch), each.checkout)
            yield project.storing(Path(scratch), kept).using(Path(scratch, "index"))

    async def _lacking(self, ours: Checkout, team: Team, worker: Worker) -> list[Span]:
        """What its worktree has that the team's branch lacks, committed or not."""
        session = await self._store.run(sessions.get, worker.id)
        if not self._review.worktrees.exists(ours, BRANCH.of(session)):
            return []
        scratch, worktree = ours.index.parent, await self._review.placement.current(session)
        if not (base := worker.base):
            # In the middle of a merge, what it is merging may or may not be the team's.
            heads = await head_of(ours, team), *await committing.heads(worktree)
            base = (await worktree.git("merge-base", *heads)).text
        now, left = await copying.survey(worktree.storing(scratch), BRANCH.of(session))
        private = patches.named(list(filter(is_credential, left)), worktree.prefix)
        spans = [Span(before=base, after=now, withheld=private)]
        async for each in submodules.within(worktree):  # the innermost first
            _add_alternate(scratch, each.checkout)
            now, _ = await copying.survey(each.checkout.storing(scratch), BRANCH.of(session))
            head = await each.checkout.resolve("HEAD")
            spans.insert(1, Span(before=head, after=now, folder=f"{each.path}/"))
        return spans

    async def _shown(self, ours: Checkout, team: Team, spans: Sequence[Span]) -> diffs.Shown:
        """The spans as one change, without others' work in between, or credential files."""
        edits: trees.Edits = {}
        for span in spans:
            await trees.extend(ours, edits, await _edits(ours, span))
        lead = await self._store.run(sessions.get, team.lead)
        is_secret = await asyncio.to_thread(self._review.secret_filter, lead, ours)
        shown = await diffs.shown(ours, edits, edits, is_secret)
        withheld = {*shown.withheld, *(name for span in spans for name in span.withheld)}
        return replace(shown, withheld=tuple(sorted(withheld)))

    async def _keep(self, ours: Checkout, team: Team, spans: Sequence[Span]) -> Span:
        shown = await self._shown(ours, team, spans)
        await ours.pack(self._folder / team.id / "pack/work", shown.before, shown.after)
        return Span(before=shown.before, after=shown.after, withheld=shown.withheld)

    async def _diff(self, ours: Checkout, team: Team, spans: Sequence[Span]) -> Diff | None:
        shown = await self._shown(ours, team, spans)
        is_empty = not (shown.changes.files or shown.withheld)
        return None if is_empty else await self._review.present(ours, shown)


async def _edits(ours: Checkout, span: Span) -> trees.Edits:
    """The span's changes to files, with those inside the submodules whose commits are at hand."""
    files = await trees.between(ours, span.before, span.after)
    edits = {span.folder + path: edit for path, edit in files.items()}
    for path in set(await plumbing.differing(ours, span.before, span.after)) - files.keys():
        old, new = [await ours.resolve(f"{tree}:{path}") for tree in (span.before, span.after)]
        if all([await ours.resolve(f"{commit}^{{commit}}") for commit in (old, new)]):
            edits |= await _edits(ours, Span(before=old, after=new, folder=f"{span.folder}{path}/"))
    return edits


def _add_alternate(objects: Path, repository: Checkout) -> None:
    """Lets git read that repository's objects wherever it reads these."""
    (objects / "info").mkdir(exist_ok=True)
    with (objects / "info/alternates").open("ab") as alternates:
        alternates.write(bytes(repository.objects) + b"\n")
