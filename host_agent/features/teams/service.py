"""Puts teams together: their tools, their part in each turn, and their orders."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from host_agent.api.team import EvictVisitor
from host_agent.features.mesh.peers import Peers
from host_agent.features.review.service import Review
from host_agent.features.teams import alarms, catalogue, records, roster
from host_agent.features.teams.attributes import LED_FROM, TEAM
from host_agent.features.teams.briefing import Leading, Working
from host_agent.features.teams.follower import follow
from host_agent.features.teams.lead_tools import Reviewing, Staffing
from host_agent.features.teams.members import Members
from host_agent.features.teams.merging import Merger
from host_agent.features.teams.mirror import mirroring
from host_agent.features.teams.orders import Orders
from host_agent.features.teams.post import Post
from host_agent.features.teams.remote import visitors
from host_agent.features.teams.remote.service import Remote
from host_agent.features.teams.remote.vetting import Visiting
from host_agent.features.teams.staff import Staff
from host_agent.features.teams.work import Work
from host_agent.features.teams.workshop import Workshop
from host_agent.link.invokes import InvokeTable
from host_agent.link.outgoing_files import OutgoingFiles
from host_agent.sessions.observers import Observed, Observer
from host_agent.sessions.session import Sessions
from host_agent.store.transaction import Store, Transaction
from host_agent.system.processes import Spawner
from host_agent.workstation.rights import Rights
from relay.files import Blobs

log = logging.getLogger(__name__)

RETRY_SECONDS = 5


class Teams:
    def __init__(
        self,
        store: Store,
        rights: Rights,
        awake: Sessions,
        review: Review,
        spawner: Spawner,
        confine: Callable[[Observed], Observer],
        peers: Peers,
        outgoing_files: OutgoingFiles,
        blobs: Blobs,
    ) -> None:
        self._store = store
        self._rights = rights
        self._spawner = spawner
        members, post = Members(store, rights), Post(awake)
        workshop = Workshop(store, review.placement, review.worktrees, review.locks)
        remote = Remote(members, post, awake, review, peers, outgoing_files, blobs)
        self._work = work = Work(store, review)
        staff = Staff(store, rights.offer, post, workshop, work, remote.hosts)
        merger = Merger(store, post, workshop, review.locks)
        self.tools = (
            *Staffing(members, staff, remote.hosts).tools(),
            *Reviewing(members, workshop, merger, spawner, confine).tools(),
            *catalogue.tools(members, post),
            *remote.tools,
        )
        self._duties = *remote.duties, partial(alarms.attend, store, post)
        self._orders, self._evict = Orders(members, staff, post, workshop, work), remote.evict
        store.follow(partial(follow, post))

    def serve(self, table: InvokeTable) -> None:
        self._orders.serve(table)
        table.order(EvictVisitor, self._evict)

    @asynccontextmanager
    async def running(self, folder: Path) -> AsyncIterator[None]:
        """Outlasts the sessions, so that the mirror has their last turns."""
        async with mirroring(self._store, self._spawner, folder / "teams"):
            await self._store.run(_recover)
            known = {team.id for team in await self._store.run(records.teams)}
            await asyncio.to_thread(self._work.forget_all_but, known)
            yield

    @asynccontextmanager
    async def attending(self) -> AsyncIterator[None]:
        """What wakes sessions by itself, and so needs them running."""
        tasks = [asyncio.create_task(_keep_at(duty)) for duty in self._duties]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def observe(self, observed: Observed) -> Observer:
        if not TEAM.of(observed.session) or observed.harness.capabilities.takes_commands:
            return Observer(observed)
        if LED_FROM.of(observed.session):
            return Visiting(self._store, self._rights, self._spawner, observed)
        if observed.session.parent:
            return Working(self._store, self._rights.offer.settings, self._spawner, observed)
        return Leading(self._store, observed)


async def _keep_at(duty: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await duty()
        except Exception:  # such as a peer's nonsense; all that a duty knows is in the store
            log.exception("One of the teams' loops failed, and starts again")
        await asyncio.sleep(RETRY_SECONDS)


def _recover(tx: Transaction) -> None:
    records.forget(tx, time.time())
    visitors.forget(tx, time.time())
    for team in records.teams(tx):
        if team.state == "closing":
            roster.conclude(tx, team.id)
