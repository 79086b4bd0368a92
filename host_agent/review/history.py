"""Records what each turn changed, and takes it back."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from host_agent.api.review import Undone
from host_agent.api.values import Changes
from host_agent.errors import ProblemError
from host_agent.review import patches, records, snapshots
from host_agent.review.git import Checkout
from host_agent.review.occupancy import Occupancy
from host_agent.review.records import Recording
from host_agent.store.transaction import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Start:
    """A turn's first snapshot. If the turn changes nothing, it is a spare for the next."""

    recording: Recording
    stamp: object  # of the user's index and excludes, which it was made from


class History:
    def __init__(self, store: Store, occupancy: Occupancy, folder: Path) -> None:
        self._store = store
        self._occupancy = occupancy
        self._folder = folder
        self._starts: dict[str, _Start] = {}  # by session
        folder.mkdir(mode=0o700, exist_ok=True)

    async def open(self, checkout: Checkout, recording: Recording) -> None:
        """A snapshot that cannot be taken does not hold up the turn."""
        session, stamp = recording.session, checkout.stamp
        if spare := self._starts.get(session):
            try:
                fits = stamp is not None and stamp == spare.stamp
                reopened = fits and await self._reopen(spare.recording, checkout, recording)
            finally:  # not before, or it would pass for abandoned while its index is in use
                del self._starts[session]
            if reopened:
                self._starts[session] = _Start(reopened, stamp)
                return
            await self._forget(checkout, [spare.recording])
        await self._close_abandoned(checkout)
        await self._store.run(records.add, recording)
        try:
            first = await snapshots.take_first(checkout, self._index(recording))
            await snapshots.pin(checkout, {f"{recording.id}/before": first.tree})
        except ProblemError as error:
            await self._miss(recording, error)
        else:
            recording = recording.model_copy(update={"before": first.tree, "unseen": first.unseen})
            await self._store.run(records.save, recording)
            self._starts[session] = _Start(recording, stamp)

    async def close(
        self, checkout: Checkout, session: str, turn: str, *, keep_spare: bool
    ) -> Changes | None:
        """A spare saves the next turn most of its git, and has to be released."""
        start = self._starts.get(session)
        if start and start.recording.turn == turn:
            del self._starts[session]
            return await self._close(checkout, start.recording, start if keep_spare else None)
        still_open = await self._store.run(records.still_open)  # if stopped while it opened
        recording = next((each for each in still_open if each.turn == turn), None)
        return await self._close(checkout, recording) if recording else None

    async def release(self, session: str, project: Callable[[str], Awaitable[Checkout]]) -> None:
        """Let go of its spare, in the project's own checkout: its worktree may be gone."""
        if spare := self._starts.pop(session, None):
            with suppress(ProblemError):  # then it expires
                await self._forget(await project(spare.recording.project), [spare.recording])

    async def find(self, checkout: Checkout, session: str, turn: str) -> Recording:
        """That turn, or else the last that changed a file."""
        await self._close_abandoned(checkout)
        over = await self._store.run(
            records.of_session, session, "changed", "missed", "undone", "told"
        )
        if found := next((each for each in over if turn in ("", each.turn)), None):
            return _complete(found)
        raise ProblemError("snapshot_expired") if turn else ProblemError("no_changes")

    async def undo(self, checkout: Checkout, session: str, confirms: str) -> Undone:
        await self._close_abandoned(checkout)
        async with self._occupancy.vacant(checkout):
            standing = await self._store.run(records.of_session, session, "changed", "missed")
            if not standing:
                raise ProblemError("nothing_to_undo")
            last = _complete(standing[0])
            if confirms not in ("", last.turn):
                raise ProblemError("not_last_turn")
            if last.late and not confirms:
                return Undone(changes=last.changes, doubtful_turn=last.turn)
            try:
                await snapshots.restore(checkout, self._index(last), last.before, last.after)
            finally:
                self._index(last).unlink(missing_ok=True)
            await self._store.run(records.save, last, state="undone")
        return Undone(changes=last.changes)

    async def _reopen(self, old: Recording, checkout: Checkout, new: Recording) -> Recording | None:
        """If the files are still as `old` has them, its ref and index pass to `new`."""
        try:
            now = await snapshots.take_next(checkout, self._index(old), (), old.before)
        except ProblemError:
            return None
        if now.tree != old.before:
            return None
        new = new.model_copy(update={"id": old.id, "before": now.tree, "unseen": now.unseen})
        await self._store.run(records.succeed, old, new)
        return new

    async def _close_abandoned(self, checkout: Checkout) -> None:
        """Those that were running here when a host died."""
        async with self._occupancy.lock(checkout):
            ours = self._occupancy.turns(checkout)
            ours |= {start.recording.turn for start in self._starts.values()}
            for recording in await self._store.run(records.still_open):
                if recording.folder == checkout.folder and recording.turn not in ours:
                    await self._close(checkout, recording.model_copy(update={"late": True}))

    async def _close(
        self, checkout: Checkout, recording: Recording, spare: _Start | None = None
    ) -> Changes | None:
        index, before = self._index(recording), recording.before
        after, changes = before, None
        try:
            if before:  # or the turn was stopped before it could do anything
                await self._mend(checkout, recording)
                after = (await snapshots.take_next(checkout, index, recording.unseen, before)).tree
            if after != before:
                await snapshots.pin(checkout, {f"{recording.id}/after": after})
                changes = await patches.changes(checkout, before, after)
        except ProblemError as error:
            await self._miss(recording, error)
            return None
        done = await self._store.run(records.expired, recording.project)
        if changes:
            facts = {"after": after, "changes": changes, "unseen": ()}
            await self._store.run(records.save, recording, state="changed", **facts)
            index.unlink(missing_ok=True)
        elif spare and after == before:  # without `before`, it is only forgotten after a crash
            await self._store.run(records.save, recording, before="", unseen=())
            self._starts[recording.session] = spare
        else:
            done.append(recording)
        await self._forget(checkout, done)
        return changes

    async def _mend(self, checkout: Checkout, recording: Recording) -> None:
        """After a crash the index may be locked, and after a restore it may be gone."""
        if recording.late:
            index = self._index(recording)
            index.with_suffix(".lock").unlink(missing_ok=True)
            await checkout.using(index).git("read-tree", recording.before)

    async def _forget(self, checkout: Checkout, done: list[Recording]) -> None:
        if done:
            await self._store.run(records.remove, *done)
            for each in done:
                self._index(each).unlink(missing_ok=True)
            names = [f"{each.id}/{side}" for each in done for side in ("before", "after")]
            with suppress(ProblemError):  # a ref that stays costs only disk
                await snapshots.pin(checkout, dict.fromkeys(names, ""))

    async def _miss(self, recording: Recording, error: ProblemError) -> None:
        log.warning("No snapshot of %s: %s", recording.folder, error.problem.code)
        self._index(recording).unlink(missing_ok=True)
        missed = {"state": "missed", "problem": error.problem, "unseen": ()}
        await self._store.run(records.save, recording, **missed)

    def _index(self, recording: Recording) -> Path:
        return self._folder / recording.id


def _complete(recording: Recording) -> Recording:
    if (problem := recording.problem) is None:
        return recording
    raise ProblemError(problem.code, problem.detail, **problem.values)
