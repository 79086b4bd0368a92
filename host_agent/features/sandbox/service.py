"""Joins sandboxes to the host."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from host_agent.features.sandbox.observer import Confining
from host_agent.features.sandbox.sandboxes import Sandboxes
from host_agent.store.transaction import Store
from host_agent.system.processes import Spawner
from host_agent.workstation.offer import Offer


@asynccontextmanager
async def open_sandbox(
    store: Store, offer: Offer, spawner: Spawner, folder: Path
) -> AsyncIterator[Confining]:
    sandboxes = Sandboxes(folder, spawner)
    async with sandboxes.running(prove_now=offer.described().mode == "confined"):
        yield Confining(store, offer, spawner, sandboxes)
