"""Tells a running turn's changes from everybody else's, by what the agent was doing at the time.

Files are looked at as each activity begins and ends. A change since the last look is the agent's
if an edit under way names the file, unsure if a command is under way, and otherwise not the turn's.
"""

import asyncio
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from host_agent.features.review import snapshots, trees
from host_agent.features.review.activities import Activity
from host_agent.features.review.git import OUR_FOLDER, Checkout
from host_agent.features.review.records import Recording
from host_agent.features.review.trees import TOO_LARGE, Edit, Edits

MOST_NAMED = 200  # files of one activity that are watched by name; snapshots see the rest


class Tracker:
    """One caller at a time. All that it makes is in `scratch`."""

    def __init__(self, checkout: Checkout, scratch: Path, recording: Recording) -> None:
        (scratch / "objects").mkdir(parents=True, exist_ok=True)
        self.ours = checkout.storing(scratch / "objects").using(scratch / "files")
        self.activities: list[Activity] = []
        self.in_doubt = False  # something may be changing files that is no activity
        self.acted = False
        self.sightings = 0  # looks that found a change, whoever made it
        self.edits: Edits = dict(recording.edits)
        self._index = scratch / "index"
        self._recording = recording
        self._tree, self._head = recording.before, recording.head
        self._unseen = set(recording.unseen)
        self._watched = dict(recording.watched)
        self._large: set[str] = set()  # watched files that changed, and were too large to copy
        self._others: set[str] = set()  # files that another turn has edited since the last snapshot

    @property
    def recording(self) -> Recording:
        """With all that is known so far."""
        progress = {
            "before": self._tree,
            "head": self._head,
            "unseen": tuple(sorted(self._unseen)),
            "edits": dict(self.edits),
            "watched": dict(self._watched),
            "busy": self.in_doubt or bool(self.activities),
        }
        return self._recording.model_copy(update=progress)

    async def start(self, checkout: Checkout, spare: str) -> None:
        """`spare` is the tree that an earlier turn left in the scratch folder, if there is one."""
        first = spare and await snapshots.take_next(self.ours, self._index, (), spare)
        if not first or first.tree != spare:
            self._index.unlink(missing_ok=True)
            objects = self._index.with_name("objects")
            await asyncio.to_thread(shutil.rmtree, objects)
            objects.mkdir()
            first = await snapshots.take_first(checkout.storing(objects), self._index)
            # What no commit holds, such as a staged file, `git gc` may take from the repository.
            committed = await checkout.resolve("HEAD^{tree}")
            if first.tree != committed:
                known = [f"^{committed}"] if committed else []
                await self.ours.pack(objects / "pack/first", first.tree, *known)
        self._tree, self._unseen = first.tree, set(first.unseen)

    async def mend(self) -> None:
        """After git was cut off, the index may be locked, or ahead of what is known here."""
        for lock in self._index.parent.glob("*.lock"):
            lock.unlink()
        await self.ours.using(self._index).git("read-tree", self._tree)

    async def begin(self, activity: Activity) -> None:
        named = self._paths(activity.named)
        await self.note_action()
        await self.look(named, everywhere=not activity.is_edit)
        if new := [path for path in named[:MOST_NAMED] if path not in self._watched]:
            last = await trees.in_tree(self.ours, self._tree, new)
            self._watched |= await trees.on_disk(self.ours, last)
        self.activities.append(activity)

    async def end(self, ended: Collection[Activity]) -> None:
        await self.look((), everywhere=not all(each.is_edit for each in ended))
        self.activities = [each for each in self.activities if each not in ended]

    async def note_action(self) -> None:
        if not self.acted:
            self.acted, self._head = True, await self.ours.resolve("HEAD")

    def leave_to_another(self, activity: Activity) -> None:
        """Another turn in this checkout is about to edit these."""
        if not activity.open_ended:
            self._others.update(self._paths(activity.named))

    async def look(self, also: Collection[str] = (), *, everywhere: bool = True) -> None:
        """An edit needs no snapshot of the whole project, while nothing else is going on."""
        named = {each: set(self._paths(each.named)) for each in self.activities}
        seen: Edits = {}
        tree, edits = (
            self._tree,
            dict(self.edits),
        )  # kept at the end, since Stop may cancel this
        if everywhere := everywhere or self.in_doubt or not all(each.is_edit for each in named):
            now = await snapshots.take_next(self.ours, self._index, self._unseen, self._tree)
            changed = await trees.between(self.ours, self._tree, now.tree)
            seen = {path: edit for path, edit in changed.items() if path not in self._watched}
            tree = now.tree
            self._unseen.update(now.unseen)
        wanted = set(also).union(*named.values())
        last = {path: v for path, v in self._watched.items() if everywhere or path in wanted}
        versions = await trees.on_disk(self.ours, last) if last else {}
        seen |= {path: Edit(last[path], v) for path, v in versions.items() if v != last[path]}
        await trees.extend(self.ours, edits, self._agents(seen, named))
        self._tree, self.edits = tree, edits
        self._watched |= versions
        self.sightings += bool(seen)
        if everywhere:
            self._others.clear()

    def unrecorded(self) -> tuple[str, ...]:
        """Files that were written to during the turn, and are ignored or too large. Blocks."""
        found = set(self._large)
        copied = {path for path, version in self._watched.items() if version != TOO_LARGE}
        for path in self._unseen - copied:
            with suppress(OSError):
                file = self.ours.root / path
                if file.is_file() and file.stat().st_ctime >= self._recording.began:
                    found.add(path)
        return tuple(sorted(found)) if self.acted else ()

    def _agents(self, seen: Edits, named: dict[Activity, set[str]]) -> Edits:
        """Those that are the agent's, or may be."""
        sure, possible = set[str](), set[str]()
        for activity, paths in named.items():
            (possible if activity.open_ended or activity.failed else sure).update(paths)
        anywhere = self.in_doubt or not all(each.is_edit for each in named)
        edits = {}
        for path, edit in seen.items():
            contested = snapshots.is_within(path, self._others)
            if TOO_LARGE in (edit.before, edit.after):
                self._large.add(path)
            elif snapshots.is_within(path, sure):
                edits[path] = edit
            elif snapshots.is_within(path, possible) or (anywhere and not contested):
                edits[path] = edit._replace(unsure=True)
        return edits

    def _paths(self, named: Iterable[Path]) -> list[str]:
        """As git names those that are in the project."""
        root, folder = self.ours.root, self.ours.folder
        inside = (path.relative_to(root) for path in named if folder in path.parents)
        return sorted(p.as_posix() for p in inside if not {".git", OUR_FOLDER} & set(p.parts))
