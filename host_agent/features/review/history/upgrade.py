"""Moves what the first release kept under `refs/orcalink/` to where no push reaches."""

import asyncio
from pathlib import Path

from host_agent.features.review.git import Checkout, kept_packs
from host_agent.features.review.history import changesets, trees
from host_agent.features.review.history.recorder import Recorder
from host_agent.store.transaction import Store

REFS = "refs/orcalink/"


class Upgrade:
    def __init__(self, store: Store, recorder: Recorder) -> None:
        self._store = store
        self._recorder = recorder
        self._done: set[Path] = set()  # repositories
        self._lock = asyncio.Lock()

    async def move_refs(self, checkout: Checkout) -> None:
        """Does so once for each repository. An open turn's objects stay until it is closed."""
        async with self._lock:
            if checkout.objects not in self._done:
                form = "--format=%(refname) %(objectname)"
                if rows := (await checkout.git("for-each-ref", form, REFS)).text.splitlines():
                    await self._move(checkout, dict(row.split(" ") for row in rows))
                self._done.add(checkout.objects)

    async def _move(self, checkout: Checkout, refs: dict[str, str]) -> None:
        for changeset in await self._store.run(changesets.table.find):
            if f"{REFS}{changeset.id}/after" in refs and changeset.after:
                async with self._recorder.reading(checkout, changeset) as ours:
                    edits = await trees.between(ours, changeset.before, changeset.after)
                    before, after = await self._recorder.keep(ours, changeset, edits)
                await self._store.run(changesets.set_trees, changeset.turn, before, after)
        for name, target in refs.items():
            if name.startswith(f"{REFS}carried/"):
                await kept_packs.keep(checkout, name.removeprefix(REFS), target)
        deletions = [word for name in refs for word in (f"delete {name}", "")]
        await checkout.git("update-ref", "-z", "--stdin", feed=deletions)
