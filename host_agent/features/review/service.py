"""Puts review together, and carries out its orders."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from host_agent.api import review as api
from host_agent.api import worktree
from host_agent.api.events import TurnEnded
from host_agent.api.invokes import Receipt
from host_agent.api.values import Action
from host_agent.errors import ProblemError
from host_agent.features import Feature
from host_agent.features.review.attributes import BRANCH
from host_agent.features.review.git import Checkout, locate, patches
from host_agent.features.review.git.sandboxed import GitSpawner
from host_agent.features.review.history import changesets, diffs
from host_agent.features.review.history.changesets import Changeset
from host_agent.features.review.history.recorder import Recorder
from host_agent.features.review.history.upgrade import Upgrade
from host_agent.features.review.observer import ReviewObserver
from host_agent.features.review.undo_orders import UndoOrders
from host_agent.features.review.worktree_orders import WorktreeOrders
from host_agent.features.review.worktrees.lifecycle import Worktrees
from host_agent.features.review.worktrees.locks import CheckoutLocks
from host_agent.features.review.worktrees.maintenance import Maintenance
from host_agent.features.review.worktrees.placement import Placement
from host_agent.features.review.worktrees.setup import ProjectSetup
from host_agent.link.invokes import InvokeTable, OrderT
from host_agent.link.outgoing_files import OutgoingFiles
from host_agent.sessions.gate import situation_of
from host_agent.store import sessions
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.system.processes import Spawner
from host_agent.workstation.offer import Offer

Handler = Callable[[Any, SessionRecord], Awaitable[Receipt]]


class Review:
    """Joins in twice: `feature` chooses the folder, and `setup` has to follow the sandbox."""

    def __init__(
        self,
        store: Store,
        offer: Offer,
        spawner: Spawner,
        outgoing_files: OutgoingFiles,
        folder: Path,
    ) -> None:
        self._store = store
        self._offer = offer
        self._outgoing_files = outgoing_files
        self.folder = folder.resolve()
        self.locks = CheckoutLocks()
        self.worktrees = Worktrees(folder / "worktrees", offer.private)
        git = GitSpawner(spawner, offer, folder)
        self.placement = Placement(store, offer, git, self.worktrees, self.locks)
        self._recorder = Recorder(store, self.folder)
        self._upgrade = Upgrade(store, self._recorder)
        self.feature = Feature(
            partial(ReviewObserver, store, self.placement, self._recorder, self._upgrade),
            serve=self._serve,
            release=self.release,
            recovered=_list_changes,
            background=Maintenance(store, self.placement, self.worktrees, self.locks).running,
        )
        self.setup = Feature(partial(ProjectSetup, store, self.placement, spawner))

    async def recover(self, reattached: Collection[str] = ()) -> None:
        """Puts in order what the last host left, before any session runs. These turns go on."""
        for project in self._offer.settings.projects:
            with suppress(ProblemError):  # it has no git, or is tried again at its next turn
                await self._upgrade.move_refs(await self.placement.checkout(project))
        for changeset in await self._store.run(changesets.still_open):
            await self._take_over(changeset, goes_on=changeset.turn in reattached)
        await self._recorder.clear_scratch()

    def secret_filter(self, session: SessionRecord, checkout: Checkout) -> diffs.IsSecret:
        """Which of the checkout's files a diff has to leave out. Blocks."""
        situation = situation_of(
            Action(kind="read", tool="diff"),
            session.at(checkout.folder),
            "full",
            self._offer.settings.projects[session.project].rules,
            self._offer.private,
            harness=self._offer.harnesses.get(session.harness),
        )
        return lambda path: situation.is_secret(str(checkout.root / path))

    async def present(self, ours: Checkout, shown: diffs.Shown) -> api.Diff:
        """Makes a preview and a patch, with no secret in either."""
        patch, whole = await patches.patch(ours, shown.before, shown.after)
        # Latin-1 gives back every byte, whatever the files' own encodings are.
        patch = self._store.redactor.text(patch.decode("latin-1")).encode("latin-1")
        sent = (
            whole
            and patch
            and await self._outgoing_files.pack("changes.patch", "text/x-diff", patch)
        )
        return api.Diff(
            changes=shown.changes,
            hunks=await asyncio.to_thread(patches.preview, patch),
            patch=sent or None,
            withheld=shown.withheld,
        )

    async def release(self, session: str) -> None:
        """Let go of what is kept for the session's next turn."""
        self.placement.release(session)
        await self._recorder.release(session)

    def _serve(self, table: InvokeTable) -> None:
        undo = UndoOrders(self._store, self._recorder, self.placement)
        work = WorktreeOrders(self._store, self.placement)
        table.lookup(api.ShowDiff, partial(self._in_session, self._diff))
        table.at_most_once(api.Undo, partial(self._in_session, undo.undo))
        table.at_most_once(api.Redo, partial(self._in_session, undo.redo))
        table.at_most_once(worktree.Merge, partial(self._in_session, work.merge))
        table.at_most_once(worktree.OpenPullRequest, partial(self._in_session, work.pull_request))
        table.at_most_once(worktree.SetMessage, partial(self._in_session, work.set_message))
        table.at_most_once(worktree.Discard, partial(self._in_session, work.discard))

    async def _in_session(self, handler: Handler, order: OrderT) -> Receipt:
        """Gives the handler the order's session, and takes secrets out of its reply."""
        if (session := await self._store.run(sessions.find, order.session)) is None:
            raise ProblemError("no_changes")
        receipt = await handler(order, session)
        return receipt.model_validate(self._store.redactor.value(receipt.model_dump()))

    async def _diff(self, order: api.ShowDiff, session: SessionRecord) -> api.Diff:
        checkout = await self.placement.project(session)
        if self.worktrees.exists(checkout, BRANCH.of(session)):  # snapshots outlive their worktree
            checkout = await self.placement.current(session)
        closed = await self._store.run(changesets.of_session, session.id, *changesets.CLOSED)
        if not (closed := [each for each in closed if order.turn in ("", each.turn)]):
            raise ProblemError("snapshot_expired") if order.turn else ProblemError("no_changes")
        async with self._recorder.reading(checkout, *closed) as ours:
            edits = await diffs.chosen(ours, closed, order)
            wanted, unmatched = diffs.matching(ours, edits, order.paths or (".",))
            if not wanted:
                raise ProblemError("no_such_change", paths=", ".join(order.paths))
            is_secret = await asyncio.to_thread(self.secret_filter, session, checkout)
            shown = await diffs.shown(ours, edits, wanted, is_secret)
            diff = await self.present(ours, shown)
        return diff.model_copy(
            update={
                "unmatched": tuple(unmatched),
                "narrowed": bool(order.paths or order.whole_session),
                "incomplete": order.whole_session and any(each.problem for each in closed),
            }
        )

    async def _take_over(self, changeset: Changeset, *, goes_on: bool) -> None:
        checkout = await locate(self.placement.spawner, changeset.folder)
        try:
            if checkout is None and self.worktrees.holds(changeset.folder):
                raise ProblemError("missing_folder", folder=str(changeset.folder))
            checkout = checkout or await self.placement.checkout(changeset.project)  # it has moved
        except ProblemError as error:
            await self._recorder.fail(changeset, error)
        else:
            take = self._recorder.reopen if goes_on else self._recorder.close_abandoned
            await take(checkout, changeset)


def _list_changes(tx: Transaction, turn: str, ended: TurnEnded) -> TurnEnded:
    """Adds its changed files to the ending of a turn that died with the last host."""
    changeset = changesets.find(tx, turn)
    if changeset is None or changeset.state != "applied":
        return ended
    return ended.model_copy(update={"changes": changeset.changes})
