"""Puts review together, and carries out its orders."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from host_agent.api import review as api
from host_agent.api.invokes import Receipt
from host_agent.errors import ProblemError
from host_agent.files.parcels import Parcels
from host_agent.invokes import InvokeTable, OrderT
from host_agent.observers import Observed, Observer
from host_agent.processes import Spawner
from host_agent.review import patches
from host_agent.review.history import History
from host_agent.review.observer import Reviewer
from host_agent.review.occupancy import Occupancy
from host_agent.review.placement import Placement
from host_agent.review.worktree_orders import WorktreeOrders
from host_agent.review.worktrees import Worktrees
from host_agent.store import sessions
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store
from host_agent.workstation import Offer

Obey = Callable[[OrderT, SessionRecord], Awaitable[Receipt]]


class Review:
    def __init__(
        self, store: Store, offer: Offer, spawner: Spawner, parcels: Parcels, folder: Path
    ) -> None:
        self._store = store
        self._parcels = parcels
        self.occupancy = Occupancy()
        self.worktrees = Worktrees(folder / "worktrees")
        self._history = History(store, self.occupancy, folder.resolve() / "indexes")
        self.placement = Placement(store, offer, spawner, self.worktrees, self.occupancy)

    def observe(self, observed: Observed) -> Observer:
        return Reviewer(self._store, self.placement, self._history, observed)

    async def release(self, session: str) -> None:
        """Let go of what is kept for the session's next turn."""
        self.placement.release(session)
        await self._history.release(session, self.placement.checkout)

    def serve(self, table: InvokeTable) -> None:
        table.lookup(api.ShowDiff, partial(self._obey, self._diff))
        table.errand(api.Undo, partial(self._obey, self._undo))
        WorktreeOrders(self.placement, self.worktrees, self.occupancy).serve(table, self._obey)

    async def _obey(self, obey: Obey[Any], order: OrderT) -> Receipt:
        if (session := await self._store.run(sessions.find, order.session)) is None:
            raise ProblemError("no_changes")
        receipt = await obey(order, session)
        return receipt.model_validate(self._store.redactor.value(receipt.model_dump()))

    async def _diff(self, order: api.ShowDiff, session: SessionRecord) -> api.Diff:
        checkout = await self.placement.project(session)
        if self.worktrees.exists(checkout, session.branch):  # snapshots outlive their worktree
            checkout = await self.placement.current(session)
        found = await self._history.find(checkout, session.id, order.turn)
        patch, whole = await patches.patch(checkout, found.before, found.after)
        # Latin-1 gives back every byte, whatever the files' own encodings are.
        patch = self._store.redactor.text(patch.decode("latin-1")).encode("latin-1")
        return api.Diff(
            changes=found.changes,
            hunks=await asyncio.to_thread(patches.preview, patch),
            patch=await self._parcels.pack("changes.patch", "text/x-diff", patch)
            if whole
            else None,
        )

    async def _undo(self, order: api.Undo, session: SessionRecord) -> api.Undone:
        checkout = await self.placement.current(session)
        return await self._history.undo(checkout, session.id, order.confirms)
