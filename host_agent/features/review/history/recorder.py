"""Opens and closes each turn's changeset, and keeps its files in the host's own folder.

A finished turn has a pack of its own, with both versions of each file that it changed. So it
needs nothing from the repository, which may be cleaned, moved or pushed.
"""

import asyncio
import logging
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from host_agent.api.values import Changes
from host_agent.errors import ProblemError
from host_agent.features.review.git import Checkout, patches
from host_agent.features.review.history import changesets, trees
from host_agent.features.review.history.changesets import Changeset
from host_agent.features.review.history.operations import Operation
from host_agent.features.review.history.tracker import Tracker
from host_agent.features.review.history.trees import Edits
from host_agent.store.transaction import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Cached:
    """The last snapshot of a turn that changed nothing. The next turn may start from it."""

    id: str
    tree: str
    stamp: object  # of the user's index and excludes, which it was made from


@dataclass
class _Open:
    tracker: Tracker
    stamp: object
    interrupted: bool = False  # a scan was cancelled, perhaps with the index half written
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Recorder:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store = store
        self._scratch, self._kept = folder / "indexes", folder / "snapshots"
        self._open: dict[str, _Open] = {}  # by turn
        self._cached: dict[str, _Cached] = {}  # by session
        self._background: set[str] = set()  # sessions that may have left a command running
        for each in (self._scratch, self._kept):
            each.mkdir(mode=0o700, exist_ok=True)

    async def open(
        self, checkout: Checkout, changeset: Changeset, *, background_writes: bool
    ) -> Tracker | None:
        """Takes the first snapshot. If that fails, the turn runs without a tracker."""
        earlier = await self._store.run(changesets.set_aside, changeset.turn)
        stamp, cached = checkout.stamp, self._cached.pop(changeset.session, None)
        if cached:
            changeset = changeset.model_copy(update={"id": cached.id})
        fits = cached and stamp is not None and stamp == cached.stamp
        try:
            tracker = Tracker(checkout, self._scratch / changeset.id, changeset)
            tracker.background_writes = background_writes
            self._open[changeset.turn] = _Open(tracker, stamp)
            await tracker.start(checkout, cached.tree if cached and fits else "")
            if earlier and earlier.state == "applied" and earlier.folder == changeset.folder:
                await self._take_over(tracker, earlier)
            elif background_writes:  # else there is nothing to lose before its first operation
                await self._store.run(changesets.save, tracker.changeset)
        except (ProblemError, OSError) as error:
            await self.fail(changeset, error)
            return None
        return tracker

    async def _take_over(self, tracker: Tracker, earlier: Changeset) -> None:
        """A turn that was postponed has one changeset for all of its runs."""
        kept, objects = self._kept / earlier.id, self._scratch / tracker.changeset.id / "objects"
        await asyncio.to_thread(shutil.copytree, kept, objects, dirs_exist_ok=True)
        tracker.go_on_from(earlier, await edits_of(tracker.ours, earlier))
        await self._store.run(changesets.succeed, earlier, tracker.changeset)
        await _remove(kept)

    @asynccontextmanager
    async def tracking(self, turn: str) -> AsyncIterator[Tracker | None]:
        """Lends the turn's tracker, if it has one, and saves what that learns."""
        opened = self._open.get(turn)
        async with opened.lock if opened else asyncio.Lock():
            if opened is None or turn not in self._open:
                yield None
                return
            try:
                if opened.interrupted:
                    await opened.tracker.reset_index()
                    opened.interrupted = False
                known = opened.tracker.changeset
                yield opened.tracker
                if (now := opened.tracker.changeset) != known:
                    await self._store.run(changesets.save, now)
            except (ProblemError, OSError) as error:
                await self.fail(opened.tracker.changeset, error)
            except asyncio.CancelledError:
                opened.interrupted = True
                raise

    def announce(self, tracker: Tracker, operation: Operation) -> None:
        """Tells the other turns in its checkout whose edit this is."""
        for other in (each.tracker for each in self._open.values()):
            if other is not tracker and other.ours.root == tracker.ours.root:
                other.expect_other_turn(operation)

    def note_background(self, session: str) -> None:
        """Notes that the session may write files at any time, until its agent is released."""
        self._background.add(session)

    def has_background(self, session: str) -> bool:
        return session in self._background

    async def close(self, turn: str, *, keep_cache: bool) -> Changes | None:
        """Returns what the turn changed. A cached snapshot stays until `release`."""
        if (opened := self._open.get(turn)) is None:
            return None
        async with opened.lock:
            if self._open.pop(turn, None) is None:
                return None
            tracker = opened.tracker
            changeset = tracker.changeset
            if not changeset.before:  # stopped before it could do anything
                await self._forget(changeset)
                return None
            if any(each.action.kind == "command" for each in tracker.operations):
                self.note_background(changeset.session)
            for unfinished in tracker.operations:
                unfinished.failed = True
            try:
                if opened.interrupted:
                    await tracker.reset_index()
                if tracker.acted or tracker.operations or tracker.background_writes:
                    await tracker.scan()  # otherwise, no change could be the turn's
                changes = await self._finish(tracker)
            except (ProblemError, OSError) as error:
                await self.fail(changeset, error)
                return None
        if keep_cache and not (tracker.change_count or tracker.edits):
            self._cached[changeset.session] = _Cached(changeset.id, changeset.before, opened.stamp)
        else:
            await _remove(self._scratch / changeset.id)
        return changes

    async def forget_expired(self, project: str) -> None:
        await self._forget(*await self._store.run(changesets.expired, project))

    async def close_abandoned(self, checkout: Checkout, changeset: Changeset) -> None:
        """Closes a turn that died with the last host."""
        if not changeset.before:
            await self._forget(changeset)
            return
        try:
            if (scratch := self._scratch / changeset.id).is_file():  # the first release's index
                scratch.unlink()
            tracker = Tracker(checkout, scratch, changeset)
            busy = not changeset.progress or changeset.progress.busy
            tracker.acted = busy or bool(changeset.head)
            if busy:
                tracker.background_writes = True
                await tracker.reset_index()
                await tracker.scan()
            await self._finish(tracker)
        except (ProblemError, OSError) as error:
            await self.fail(changeset, error)

    async def reopen(self, checkout: Checkout, changeset: Changeset) -> None:
        """Takes over a turn whose agent has outlasted the last host."""
        try:
            tracker = Tracker(checkout, self._scratch / changeset.id, changeset)
            busy = not changeset.progress or changeset.progress.busy
            tracker.acted, tracker.background_writes = busy or bool(changeset.head), busy
            await tracker.reset_index()
            await tracker.scan()
            await self._store.run(changesets.save, tracker.changeset)
            self._open[changeset.turn] = _Open(tracker, stamp=None)
        except (ProblemError, OSError) as error:
            await self.fail(changeset, error)

    async def clear_scratch(self) -> None:
        """Deletes what the last host left in the scratch folder, but for the turns that go on."""
        kept = {each.tracker.changeset.id for each in self._open.values()}
        for path in self._scratch.iterdir():
            if path.is_file():
                path.unlink()
            elif path.name not in kept:
                await _remove(path)

    async def release(self, session: str) -> None:
        self._background.discard(session)
        if cached := self._cached.pop(session, None):
            await _remove(self._scratch / cached.id)

    @asynccontextmanager
    async def reading(self, checkout: Checkout, *found: Changeset) -> AsyncIterator[Checkout]:
        """The checkout, with these turns' objects, and an index and a store to throw away."""
        kept = filter(Path.exists, (self._kept / each.id for each in found))
        with tempfile.TemporaryDirectory(dir=self._scratch) as scratch:
            yield checkout.storing(Path(scratch), *kept).using(Path(scratch, "index"))

    async def keep(self, ours: Checkout, changeset: Changeset, edits: Edits) -> tuple[str, str]:
        """Packs both versions of the files, and returns the trees before and after."""
        before, after = await trees.sides(ours, edits)
        await ours.pack(self._kept / changeset.id / "pack/turn", before, after)
        return before, after

    async def fail(self, changeset: Changeset, error: ProblemError | OSError) -> None:
        if isinstance(error, OSError):
            error = ProblemError("git_failed", str(error), command="status")
        log.warning("No snapshot of %s: %s", changeset.folder, error.problem.code)
        self._open.pop(changeset.turn, None)
        await _remove(self._scratch / changeset.id)
        await self._store.run(changesets.save, changeset.failed(error.problem))

    async def _finish(self, tracker: Tracker) -> Changes | None:
        changeset, edits = tracker.changeset, tracker.edits
        unrecorded = await asyncio.to_thread(tracker.unrecorded) if tracker.acted else set()
        if not edits:
            await self._store.run(changesets.remove, changeset)
            if tracker.acted:
                await self._store.run(changesets.note_later_turn, changeset.session, unrecorded)
            return None
        sides = await self.keep(tracker.ours, changeset, edits)
        unsure = trees.unsure(edits)
        changes = await patches.changes(tracker.ours, *sides, unsure)
        await self._store.run(changesets.save, changeset.closed(sides, changes, unsure, unrecorded))
        return changes

    async def _forget(self, *done: Changeset) -> None:
        if done:
            await self._store.run(changesets.remove, *done)
        for each in done:
            await _remove(self._kept / each.id)
            await _remove(self._scratch / each.id)


async def edits_of(ours: Checkout, changeset: Changeset) -> Edits:
    """The changeset's edits. If it failed, this raises the reason."""
    if problem := changeset.problem:
        raise ProblemError(problem.code, problem.detail, **problem.values)
    edits = await trees.between(ours, changeset.before, changeset.after)
    unsure = set(changeset.unsure)
    return {path: edit._replace(unsure=path in unsure) for path, edit in edits.items()}


async def _remove(folder: Path) -> None:
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
