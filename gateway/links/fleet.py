"""The gateway's end of DeviceLink: pairs workstations, and serves each while it is linked."""

import asyncio
import logging
from collections.abc import Collection

from gateway.calls import GatewayInfo
from gateway.keyed_tasks import KeyedTasks
from gateway.links import sync
from gateway.links.files import fetch_files
from gateway.links.host_link import HostLink
from gateway.links.introductions import keep_introducing
from gateway.links.journal_growth import JournalGrowth
from gateway.links.orders import OrderSender
from gateway.links.projection import project
from gateway.people import roster
from gateway.people.roster import RosterChanged
from gateway.store.throttle import Throttle
from gateway.store.transaction import Store
from host_agent.api.invokes import (
    JOURNAL_GREW,
    ONLY_PROGRESS,
    Greeting,
    Hello,
    ReadJournal,
    Versioned,
)
from relay.files import Blobs
from relay.gateway_client import Applicant, GatewayClient
from relay.identity import Identity
from relay.link import Link

log = logging.getLogger(__name__)


class Fleet:
    def __init__(
        self,
        store: Store,
        blobs: Blobs,
        gateway: GatewayInfo,
        secrets: Collection[str],
        *,
        identity: Identity,
        url: str,
        token: str,
    ) -> None:
        self._store = store
        self._blobs = blobs
        self._gateway = gateway
        self._secrets = secrets
        self._growth: dict[str, JournalGrowth] = {}
        self._throttle = Throttle(store)
        self._links: dict[str, HostLink] = {}
        self.linked = asyncio.Event()  # once any workstation has been online
        self._announcing = asyncio.Lock()
        handlers = {JOURNAL_GREW: self._journal_grew}
        self.relay = GatewayClient(
            identity, url, token, handlers=handlers, on_link=self._serve, on_pair=self._pair
        )

    async def run(self) -> None:
        announcements = KeyedTasks[RosterChanged](lambda _: self._announce())
        with self._store.listening(RosterChanged, announcements.wake):
            await self._announce()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(announcements.run())
                tasks.create_task(self.relay.run())

    def link_to(self, host: str) -> HostLink | None:
        """The link to an online workstation, for live traffic that does not wait in the outbox."""
        return self._links.get(host)

    async def _announce(self) -> None:
        async with self._announcing:  # or an older roster could be the last to arrive
            await self.relay.admit(await self._store.run(roster.current))

    async def _pair(self, applicant: Applicant) -> bytes:
        welcome = await self._store.run(roster.admit, applicant)
        await self._announce()
        return welcome.model_dump_json().encode()

    async def _journal_grew(self, link: Link, body: bytes) -> bytes:
        if growth := self._growth.get(link.peer.id):
            growth.hear(urgent=body != ONLY_PROGRESS)
        return b""

    async def _serve(self, raw: Link) -> None:
        link, store = HostLink(raw, self._secrets), self._store
        reply = await link.ask_raw(Hello(epoch=await self._epoch_once_confirmed(link.host)))
        if side := sync.outdated(Versioned.model_validate_json(reply)):
            log.error("A workstation cannot be served until the %s is upgraded", side)
            await store.run(sync.set_outdated, link.host, side)
            return
        greeting = Greeting.model_validate_json(reply)
        growth = self._growth[link.host] = JournalGrowth(self._throttle)
        self._links[link.host] = link
        try:
            # Nothing is sent before the journal has said what became of what was sent earlier.
            resumed = await store.run(sync.greet, link.host, greeting)
            cursor = await self._catch_up(link, resumed.cursor)
            if resumed.expected_to_end:
                await store.run(sync.end_forgotten, resumed.expected_to_end)
            await store.run(sync.set_online, link.host, online=True)
            log.info("%s is online", greeting.workstation.name)
            self.linked.set()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(OrderSender(store, link, self._blobs, self._gateway).run())
                tasks.create_task(fetch_files(store, link, self._blobs))
                if greeting.workstation.peers:
                    tasks.create_task(keep_introducing(store, link))
                while True:
                    await growth.wait()
                    cursor = await self._catch_up(link, cursor)
        finally:
            log.info("%s is offline", greeting.workstation.name)
            del self._growth[link.host], self._links[link.host]
            await asyncio.shield(store.run(sync.set_online, link.host, online=False))

    async def _epoch_once_confirmed(self, host: str) -> str:
        """Wait for an admin, after a restore. To turn the link away would make it pair again."""
        changed = asyncio.Event()
        with self._store.listening(RosterChanged, lambda _: changed.set()):
            while not (epoch := await self._store.run(sync.epoch_for, host)):
                await changed.wait()
                changed.clear()
        return epoch

    async def _catch_up(self, link: HostLink, cursor: int) -> int:
        handlers = self._gateway.handlers
        while True:
            batch = await link.ask(ReadJournal(after=cursor))
            if batch.entries:
                cursor = await self._store.run(project, handlers, link.host, batch.entries)
            if not batch.more:
                return cursor
