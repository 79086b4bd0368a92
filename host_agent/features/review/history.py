"""Records what each turn changed, in the host's own folder, and reads it back.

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
from host_agent.features.review import patches, records, trees
from host_agent.features.review.activities import Activity
from host_agent.features.review.git import Checkout
from host_agent.features.review.records import Recording
from host_agent.features.review.tracking import Tracker
from host_agent.features.review.trees import Edits
from host_agent.store.transaction import Store

log = logging.getLogger(__name__)

CLOSED: dict[str, object] = {"unseen": (), "edits": {}, "watched": {}}


@dataclass(frozen=True)
class _Spare:
    """The last snapshot of a turn that changed nothing. It saves the next most of its git."""

    id: str
    tree: str
    stamp: object  # of the user's index and excludes, which it was made from


@dataclass
class _Open:
    tracker: Tracker
    stamp: object
    torn: bool = False  # a look was cancelled, perhaps with the index half written
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class History:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store = store
        self._scratch, self._kept = folder / "indexes", folder / "snapshots"
        self._open: dict[str, _Open] = {}  # by turn
        self._spares: dict[str, _Spare] = {}  # by session
        self._lasting: set[str] = set()  # sessions that may have left a command running
        for each in (self._scratch, self._kept):
            each.mkdir(mode=0o700, exist_ok=True)

    async def open(
        self, checkout: Checkout, recording: Recording, *, in_doubt: bool
    ) -> Tracker | None:
        """A snapshot that cannot be taken does not hold up the turn."""
        stamp, spare = checkout.stamp, self._spares.pop(recording.session, None)
        if spare:
            recording = recording.model_copy(update={"id": spare.id})
        fits = spare and stamp is not None and stamp == spare.stamp
        try:
            tracker = Tracker(checkout, self._scratch / recording.id, recording)
            tracker.in_doubt = in_doubt or recording.session in self._lasting
            self._open[recording.turn] = _Open(tracker, stamp)
            await tracker.start(checkout, spare.tree if spare and fits else "")
            await self._store.run(records.add, tracker.recording)
        except (ProblemError, OSError) as error:
            await self._store.run(records.add, recording)
            await self.miss(recording, error)
            return None
        return tracker

    @asynccontextmanager
    async def tracking(self, turn: str) -> AsyncIterator[Tracker | None]:
        """None if the turn is not being recorded. What the tracker learns is saved."""
        opened = self._open.get(turn)
        async with opened.lock if opened else asyncio.Lock():
            if opened is None or turn not in self._open:
                yield None
                return
            try:
                if opened.torn:
                    await opened.tracker.mend()
                    opened.torn = False
                known = opened.tracker.recording
                yield opened.tracker
                if (now := opened.tracker.recording) != known:
                    await self._store.run(records.save, now)
            except (ProblemError, OSError) as error:
                await self.miss(opened.tracker.recording, error)
            except asyncio.CancelledError:
                opened.torn = True
                raise

    def announce(self, tracker: Tracker, activity: Activity) -> None:
        """Tells the other turns in its checkout whose edit this is."""
        for other in (each.tracker for each in self._open.values()):
            if other is not tracker and other.ours.root == tracker.ours.root:
                other.leave_to_another(activity)

    def note_lasting(self, session: str) -> None:
        """Until its agent has gone, no change in the session's turns is surely somebody else's."""
        self._lasting.add(session)

    async def close(self, turn: str, *, keep_spare: bool) -> Changes | None:
        """A spare has to be released."""
        if (opened := self._open.get(turn)) is None:
            return None
        async with opened.lock:
            if self._open.pop(turn, None) is None:
                return None
            tracker = opened.tracker
            recording = tracker.recording
            if not recording.before:  # stopped before it could do anything
                await self._forget(recording)
                return None
            if any(each.action.kind == "command" for each in tracker.activities):
                self.note_lasting(recording.session)
            for unfinished in tracker.activities:
                unfinished.failed = True
            try:
                if opened.torn:
                    await tracker.mend()
                await tracker.look()
                changes = await self._finish(tracker)
            except (ProblemError, OSError) as error:
                await self.miss(recording, error)
                return None
        if keep_spare and not tracker.sightings:
            self._spares[recording.session] = _Spare(recording.id, recording.before, opened.stamp)
        else:
            await _remove(self._scratch / recording.id)
        await self._forget(*await self._store.run(records.expired, recording.project))
        return changes

    async def close_abandoned(self, checkout: Checkout, recording: Recording) -> None:
        """For a turn that died with the last host."""
        if not recording.before:
            await self._forget(recording)
            return
        try:
            if (scratch := self._scratch / recording.id).is_file():  # the first release's index
                scratch.unlink()
            tracker = Tracker(checkout, scratch, recording)
            tracker.acted = recording.busy or bool(recording.head)
            if recording.busy:
                tracker.in_doubt = True
                await tracker.mend()
                await tracker.look()
            await self._finish(tracker)
        except (ProblemError, OSError) as error:
            await self.miss(recording, error)

    async def clear_scratch(self) -> None:
        """Of all that the last host left there."""
        await _remove(self._scratch)
        self._scratch.mkdir(mode=0o700, exist_ok=True)

    async def release(self, session: str) -> None:
        self._lasting.discard(session)
        if spare := self._spares.pop(session, None):
            await _remove(self._scratch / spare.id)

    @asynccontextmanager
    async def reading(self, checkout: Checkout, *recordings: Recording) -> AsyncIterator[Checkout]:
        """The checkout, with these turns' objects, and an index and a store to throw away."""
        kept = filter(Path.exists, (self._kept / each.id for each in recordings))
        with tempfile.TemporaryDirectory(dir=self._scratch) as scratch:
            yield checkout.storing(Path(scratch), *kept).using(Path(scratch, "index"))

    async def keep(self, ours: Checkout, recording: Recording, edits: Edits) -> tuple[str, str]:
        """Returns the trees before and after."""
        before, after = await trees.sides(ours, edits)
        await ours.pack(self._kept / recording.id / "pack/turn", before, after)
        return before, after

    async def miss(self, recording: Recording, error: ProblemError | OSError) -> None:
        if isinstance(error, OSError):
            error = ProblemError("git_failed", str(error), command="status")
        log.warning("No snapshot of %s: %s", recording.folder, error.problem.code)
        self._open.pop(recording.turn, None)
        await _remove(self._scratch / recording.id)
        missed = {"state": "missed", "problem": error.problem}
        await self._store.run(records.save, recording, **missed, **CLOSED)

    async def _finish(self, tracker: Tracker) -> Changes | None:
        recording, edits = tracker.recording, tracker.edits
        unrecorded = await asyncio.to_thread(tracker.unrecorded) if tracker.acted else ()
        if not edits:
            await self._store.run(records.remove, recording)
            if tracker.acted:
                await self._store.run(records.follow, recording.session, unrecorded)
            return None
        before, after = await self.keep(tracker.ours, recording, edits)
        unsure = {path for path, edit in edits.items() if edit.unsure}
        changes = await patches.changes(tracker.ours, before, after, unsure)
        facts = {"before": before, "after": after, "changes": changes}
        facts |= {"unsure": tuple(unsure), "unrecorded": unrecorded}
        await self._store.run(records.save, recording, state="changed", **facts, **CLOSED)
        return changes

    async def _forget(self, *done: Recording) -> None:
        if done:
            await self._store.run(records.remove, *done)
        for each in done:
            await _remove(self._kept / each.id)
            await _remove(self._scratch / each.id)


async def edits_of(ours: Checkout, recording: Recording) -> Edits:
    """Raises the reason, if the turn was not recorded."""
    if problem := recording.problem:
        raise ProblemError(problem.code, problem.detail, **problem.values)
    edits, unsure = (
        await trees.between(ours, recording.before, recording.after),
        {*recording.unsure},
    )
    return {p: edit._replace(unsure=recording.late or p in unsure) for p, edit in edits.items()}


async def _remove(folder: Path) -> None:
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
