"""Tells a running turn's changes from everybody else's, by what the agent was doing at the time.

Files are scanned as each operation begins and ends. A change since the last scan is the agent's if
an edit under way names the file, unsure if a command is under way, and otherwise not the turn's.
"""

import asyncio
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from host_agent.features.review.git import OUR_FOLDER, Checkout, is_within
from host_agent.features.review.history import snapshots, trees
from host_agent.features.review.history.changesets import Changeset, Progress
from host_agent.features.review.history.operations import Operation
from host_agent.features.review.history.trees import TOO_LARGE, Edit, Edits

MOST_NAMED = 200  # files of one operation that are watched by name; snapshots see the rest


class Tracker:
    """Collects one turn's edits in a scratch folder. It takes one caller at a time."""

    def __init__(self, checkout: Checkout, scratch: Path, changeset: Changeset) -> None:
        (scratch / "objects").mkdir(parents=True, exist_ok=True)
        self.ours = checkout.storing(scratch / "objects").using(scratch / "files")
        self.operations: list[Operation] = []
        self.background_writes = False  # something may be changing files that is no operation
        self.acted = False
        self.change_count = 0  # scans that found a change, whoever made it
        progress = changeset.progress or Progress()
        self.edits: Edits = dict(progress.edits)
        self._index = scratch / "index"
        self._changeset = changeset
        self._tree, self._head = changeset.before, changeset.head
        self._excluded = set(progress.excluded)
        self._watched = dict(progress.watched)
        self._large: set[str] = set()  # watched files that changed, and were too large to copy
        self._other_turns: set[str] = set()  # files that they have edited since the last snapshot

    @property
    def changeset(self) -> Changeset:
        """The changeset, with all that is known so far."""
        progress = Progress(
            excluded=tuple(sorted(self._excluded)),
            edits=self.edits,
            watched=self._watched,
            busy=self.background_writes or bool(self.operations),
        )
        return self._changeset.advanced(self._tree, self._head, progress)

    async def start(self, checkout: Checkout, cached: str) -> None:
        """Takes the first snapshot, or reuses the `cached` tree of an earlier turn."""
        first = cached and await snapshots.take_next(self.ours, self._index, (), cached)
        if not first or first.tree != cached:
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
        self._tree, self._excluded = first.tree, set(first.excluded)

    def go_on_from(self, earlier: Changeset, edits: Edits) -> None:
        """Starts with what an earlier run of the same turn changed."""
        self.edits, self.acted, self._head = edits, True, earlier.head
        self._large.update(earlier.unrecorded)

    async def reset_index(self) -> None:
        """Rebuilds the index, which may be locked or ahead after git was cut off."""
        for lock in self._index.parent.glob("*.lock"):
            lock.unlink()
        await self.ours.using(self._index).git("read-tree", self._tree)

    async def begin(self, operation: Operation) -> None:
        named = self._paths(operation.named)
        await self.note_action()
        await self.scan(named, everywhere=not operation.is_edit)
        if new := [path for path in named[:MOST_NAMED] if path not in self._watched]:
            last = await trees.in_tree(self.ours, self._tree, new)
            self._watched |= await trees.on_disk(self.ours, last)
        self.operations.append(operation)

    async def end(self, ended: Collection[Operation]) -> None:
        await self.scan((), everywhere=not all(each.is_edit for each in ended))
        self.operations = [each for each in self.operations if each not in ended]

    async def note_action(self) -> None:
        if not self.acted:
            self.acted, self._head = True, await self.ours.resolve("HEAD")

    def expect_other_turn(self, operation: Operation) -> None:
        """Notes the files that another turn in this checkout is about to edit."""
        if not operation.open_ended:
            self._other_turns.update(self._paths(operation.named))

    async def scan(self, also: Collection[str] = (), *, everywhere: bool = True) -> None:
        """Collects changes since the last scan. While only edits run, just in their files."""
        named = {each: set(self._paths(each.named)) for each in self.operations}
        seen: Edits = {}
        tree, edits = self._tree, dict(self.edits)  # kept at the end, since Stop may cancel this
        if everywhere := everywhere or self._may_write_anywhere:
            now = await snapshots.take_next(self.ours, self._index, self._excluded, self._tree)
            changed = await trees.between(self.ours, self._tree, now.tree)
            seen = {path: edit for path, edit in changed.items() if path not in self._watched}
            tree = now.tree
            self._excluded.update(now.excluded)
        wanted = set(also).union(*named.values())
        last = {path: v for path, v in self._watched.items() if everywhere or path in wanted}
        versions = await trees.on_disk(self.ours, last) if last else {}
        seen |= {path: Edit(last[path], v) for path, v in versions.items() if v != last[path]}
        await trees.extend(self.ours, edits, self._made_by_agent(seen, named))
        self._tree, self.edits = tree, edits
        self._watched |= versions
        self.change_count += bool(seen)
        if everywhere:
            self._other_turns.clear()

    def unrecorded(self) -> set[str]:
        """Files that were written to during the turn, and are ignored or too large. Blocks."""
        found = set(self._large)
        copied = {path for path, version in self._watched.items() if version != TOO_LARGE}
        for path in self._excluded - copied:
            with suppress(OSError):
                file = self.ours.root / path
                if file.is_file() and file.stat().st_ctime >= self._changeset.began:
                    found.add(path)
        return found

    @property
    def _may_write_anywhere(self) -> bool:
        return self.background_writes or not all(each.is_edit for each in self.operations)

    def _made_by_agent(self, seen: Edits, named: dict[Operation, set[str]]) -> Edits:
        """Picks the changes that are the agent's, or may be."""
        sure, possible = set[str](), set[str]()
        for operation, paths in named.items():
            (possible if operation.open_ended or operation.failed else sure).update(paths)
        anywhere = self._may_write_anywhere
        edits = {}
        for path, edit in seen.items():
            contested = is_within(path, self._other_turns)
            if TOO_LARGE in (edit.before, edit.after):
                self._large.add(path)
            elif is_within(path, sure):
                edits[path] = edit
            elif is_within(path, possible) or (anywhere and not contested):
                edits[path] = edit._replace(unsure=True)
        return edits

    def _paths(self, named: Iterable[Path]) -> list[str]:
        """The paths that lie in the project, as git names them."""
        root, folder = self.ours.root, self.ours.folder
        inside = (path.relative_to(root) for path in named if folder in path.parents)
        return sorted(p.as_posix() for p in inside if not {".git", OUR_FOLDER} & set(p.parts))
