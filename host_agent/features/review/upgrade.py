"""Moves what the first release kept under `refs/orcalink/` to where no push reaches."""

import asyncio
from pathlib import Path

from host_agent.features.review import pins, records, trees
from host_agent.features.review.git import Checkout
from host_agent.features.review.history import History
from host_agent.store.transaction import Store

REFS = "refs/orcalink/"


class Upgrade:
    def __init__(self, store: Store, history: History) -> None:
        self._store = store
        self._history = history
        self._done: set[Path] = set()  # repositories
        self._lock = asyncio.Lock()

    async def move_refs(self, checkout: Checkout) -> None:
        """The objects of a turn that is still open stay in the repository until it is closed."""
        async with self._lock:
            if checkout.objects not in self._done:
                form = "--format=%(refname) %(objectname)"
                if rows := (await checkout.git("for-each-ref", form, REFS)).text.splitlines():
                    await self._move(checkout, dict(row.split(" ") for row in rows))
                self._done.add(checkout.objects)

    async def _move(self, checkout: Checkout, refs: dict[str, str]) -> None:
        for recording in await self._store.run(records.every):
            if f"{REFS}{recording.id}/after" in refs and recording.after:
                async with self._history.reading(checkout, recording) as ours:
                    edits = await trees.between(ours, recording.before, recording.after)
                    before, after = await self._history.keep(ours, recording, edits)
                await self._store.run(records.save, recording, before=before, after=after)
        for name, target in refs.items():
            if name.startswith(f"{REFS}carried/"):
                await pins.pin(checkout, name.removeprefix(REFS), target)
        deletions = [word for name in refs for word in (f"delete {name}", "")]
        await checkout.git("update-ref", "-z", "--stdin", feed=deletions)
