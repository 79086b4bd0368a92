"""Takes a turn's changes back, asking first where there is doubt, and puts them back again."""

from host_agent.api import review as api
from host_agent.api.values import Changes
from host_agent.errors import ProblemError
from host_agent.features.review import branches, patches, records, trees
from host_agent.features.review.git import Checkout
from host_agent.features.review.history import History, edits_of
from host_agent.features.review.records import STANDING, Recording
from host_agent.features.review.trees import Edit, Edits
from host_agent.features.review.worktrees.locks import CheckoutLocks
from host_agent.store.transaction import Store


class Undoing:
    def __init__(self, store: Store, history: History, locks: CheckoutLocks) -> None:
        self._store = store
        self._history = history
        self._locks = locks

    async def undo(self, checkout: Checkout, order: api.Undo) -> api.Undone:
        async with self._locks.exclusive(checkout):
            recording = await self._meant(order.session, order.confirms)
            if recording.state not in STANDING:
                raise ProblemError("already_undone")
            async with self._history.reading(checkout, recording) as ours:
                return await self._undo(ours, recording, order)

    async def redo(self, checkout: Checkout, order: api.Redo) -> api.Redone:
        async with self._locks.exclusive(checkout):
            recording = await self._meant(order.session, order.turn)
            if recording.state in STANDING:
                raise ProblemError("not_undone")
            async with self._history.reading(checkout, recording) as ours:
                edits, spared = await edits_of(ours, recording), set(recording.spared)
                edits = {path: edit for path, edit in edits.items() if path not in spared}
                changes = await _changes(ours, edits)
                await trees.apply(ours, edits)
            await self._store.run(records.save, recording, state="redone")
        return api.Redone(changes=changes)

    async def _meant(self, session: str, turn: str) -> Recording:
        """That turn, or else the last that is not undone."""
        if turn:
            found = await self._store.run(records.find, turn)
            if found is None or found.session != session:
                raise ProblemError("snapshot_expired")
            return found
        if standing := await self._store.run(records.of_session, session, *STANDING):
            return standing[0]
        raise ProblemError("nothing_to_undo")

    async def _undo(self, ours: Checkout, recording: Recording, order: api.Undo) -> api.Undone:
        edits = await edits_of(ours, recording)
        scope = order.scope if order.confirms else "ask"
        unsure = sorted(path for path, edit in edits.items() if edit.unsure)
        spared = unsure if scope == "certain" else []
        for path in spared:
            del edits[path]
        followed = None if order.confirms else recording.followed
        reply = api.Undone(
            changes=await _changes(ours, edits),
            unsure=patches.named(unsure, ours.prefix) if scope != "all" else (),
            any_certain=any(not edit.unsure for edit in edits.values()),
            kept_by=await branches.keeping(ours, recording, edits),
            followed=followed is not None,
            unrecorded=patches.named((*(followed or ()), *recording.unrecorded), ours.prefix),
        )
        if scope == "ask" and (reply.unsure or reply.kept_by or reply.followed):
            return reply.model_copy(update={"doubtful_turn": recording.turn})
        await trees.apply(ours, {path: Edit(e.after, e.before) for path, e in edits.items()})
        await self._store.run(records.save, recording, state="undone", spared=tuple(spared))
        return reply.model_copy(update={"turn": recording.turn})


async def _changes(ours: Checkout, edits: Edits) -> Changes:
    unsure = {path for path, edit in edits.items() if edit.unsure}
    return await patches.changes(ours, *await trees.sides(ours, edits), unsure)
