"""Takes a turn's changes back, asking first where there is doubt, and puts them back again."""

from dataclasses import dataclass

from host_agent.api import review as api
from host_agent.api.values import Changes
from host_agent.errors import ProblemError
from host_agent.features.review.git import Checkout, patches
from host_agent.features.review.history import branches, changesets, trees
from host_agent.features.review.history.changesets import APPLIED, Changeset
from host_agent.features.review.history.recorder import Recorder, edits_of
from host_agent.features.review.history.trees import Edit, Edits
from host_agent.features.review.worktrees.placement import Placement
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store


@dataclass(frozen=True)
class UndoOrders:
    store: Store
    recorder: Recorder
    placement: Placement

    async def undo(self, order: api.Undo, session: SessionRecord) -> api.Undone:
        checkout = await self.placement.current(session)
        async with self.placement.locks.exclusive(checkout):
            changeset = await self._meant(order.session, order.confirms)
            if changeset.state not in APPLIED:
                raise ProblemError("already_undone")
            async with self.recorder.reading(checkout, changeset) as ours:
                return await self._undo(ours, changeset, order)

    async def redo(self, order: api.Redo, session: SessionRecord) -> api.Redone:
        checkout = await self.placement.current(session)
        async with self.placement.locks.exclusive(checkout):
            changeset = await self._meant(order.session, order.turn)
            if changeset.state in APPLIED:
                raise ProblemError("not_undone")
            async with self.recorder.reading(checkout, changeset) as ours:
                edits, skipped = await edits_of(ours, changeset), set(changeset.skipped)
                edits = {path: edit for path, edit in edits.items() if path not in skipped}
                changes = await _changes(ours, edits)
                await trees.apply(ours, edits)
            await self.store.run(changesets.save, changeset.redone())
        return api.Redone(changes=changes)

    async def _meant(self, session: str, turn: str) -> Changeset:
        """That turn, or else the last that is not undone."""
        if turn:
            found = await self.store.run(changesets.find, turn)
            if found is None or found.session != session:
                raise ProblemError("snapshot_expired")
            return found
        if standing := await self.store.run(changesets.of_session, session, *APPLIED):
            return standing[0]
        raise ProblemError("nothing_to_undo")

    async def _undo(self, ours: Checkout, changeset: Changeset, order: api.Undo) -> api.Undone:
        edits = await edits_of(ours, changeset)
        scope = order.scope if order.confirms else "ask"
        unsure = sorted(edits if changeset.all_unsure else trees.unsure(edits))
        skipped = tuple(unsure) if scope == "certain" else ()
        for path in skipped:
            del edits[path]
        followed = None if order.confirms else changeset.later_unrecorded
        kept_by = await branches.containing(ours, changeset, edits)
        asks = scope == "ask" and bool(unsure or kept_by or followed is not None)
        reply = api.Undone(
            turn="" if asks else changeset.turn,
            doubtful_turn=changeset.turn if asks else "",
            changes=await _changes(ours, edits),
            unsure=patches.named(unsure, ours.prefix) if scope != "all" else (),
            any_certain=bool(edits.keys() - unsure),
            kept_by=kept_by,
            followed=followed is not None,
            unrecorded=patches.named((*(followed or ()), *changeset.unrecorded), ours.prefix),
        )
        if not asks:
            await trees.apply(ours, {path: Edit(e.after, e.before) for path, e in edits.items()})
            await self.store.run(changesets.save, changeset.undone(skipped))
        return reply


async def _changes(ours: Checkout, edits: Edits) -> Changes:
    return await patches.changes(ours, *await trees.sides(ours, edits), trees.unsure(edits))
