"""Renews the lease of each viewing with its workstation, for as long as the viewing is allowed.

Video and its input bypass the gateway. The workstation stops both when it is no longer told, so
they cannot outlast an End, a removal or a revocation that a broken link keeps from it.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from gateway.features.desktop import viewings
from gateway.features.desktop.tables import Viewing
from gateway.links.host_link import HostLink
from gateway.store.transaction import Store
from host_agent.api.desktop import RenewLease
from relay.errors import LinkError
from storage.migrate import StoreError

LEASE_SECONDS = 5
RENEW_SECONDS = 1


class Leases:
    def __init__(self, store: Store, link_to: Callable[[str], HostLink | None]) -> None:
        self._store = store
        self._link_to = link_to
        self._renewing: dict[str, asyncio.Task[None]] = {}  # by viewing

    def keep(self, viewing: Viewing) -> None:
        """Renews it until it ends. After a restart, the viewer's next call starts that again."""
        if viewing.id not in self._renewing:
            task = self._renewing[viewing.id] = asyncio.create_task(self._renew(viewing))
            task.add_done_callback(lambda _: self._renewing.pop(viewing.id))

    async def close(self) -> None:
        for task in self._renewing.values():
            task.cancel()
        await asyncio.gather(*self._renewing.values(), return_exceptions=True)

    async def _renew(self, viewing: Viewing) -> None:
        while True:
            await asyncio.sleep(RENEW_SECONDS)
            with suppress(LinkError, StoreError):
                if not await self._store.run(viewings.is_allowed, viewing.id):
                    return
                if link := self._link_to(viewing.host):
                    renewal = RenewLease(viewing=viewing.remote_id)
                    if (await link.ask(renewal, timeout=LEASE_SECONDS)).ended:
                        return
