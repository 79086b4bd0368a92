"""Files that wait on the workstation for the gateway to fetch them."""

import asyncio
import time
from collections.abc import AsyncIterator

from host_agent.api.values import File
from host_agent.store import turns
from host_agent.store.transaction import Store
from relay.files import Blobs

LARGEST_FILE = 50_000_000  # bytes
KEPT_SECONDS = 7 * 24 * 3600  # for a gateway that is away
PRUNE_SECONDS = 3600


class OutgoingFiles:
    def __init__(self, store: Store, blobs: Blobs) -> None:
        self._store = store
        self._blobs = blobs
        self._pruned_at = 0.0

    async def pack(self, name: str, media_type: str, data: bytes) -> File:
        async def whole() -> AsyncIterator[bytes]:
            yield data

        await self.prune()
        blob = await self._blobs.put(whole(), len(data))
        return File(name=name, media_type=media_type, size=blob.size, digest=blob.digest)

    async def prune(self) -> None:
        if time.time() - self._pruned_at > PRUNE_SECONDS:
            self._pruned_at = time.time()
            waiting = await self._store.run(turns.unfinished)
            needed = {file.digest for turn in waiting for file in turn.files}
            await asyncio.to_thread(self._blobs.prune, KEPT_SECONDS, needed)
