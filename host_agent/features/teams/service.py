"""Puts teams together: their tools, their part in each turn, and their orders."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from host_agent.api.team import StopGuestWorker
from host_agent.features import Feature
from host_agent.features.mesh.peers import Peers
from host_agent.features.review.service import Review
from host_agent.features.teams import records, retries, status, tables
from host_agent.features.teams.attributes import cap_on_changes, runs_on_a_peer
from host_agent.features.teams.branches import Branches
from host_agent.features.teams.diffs import Diffs
from host_agent.features.teams.guests.observer import GuestObserver
from host_agent.features.teams.guests.turns import GuestTurns
from host_agent.features.teams.guests.worktrees import GuestWorktrees
from host_agent.features.teams.lifecycle import Lifecycle
from host_agent.features.teams.members import Members, role_of
from host_agent.features.teams.merging import Merger
from host_agent.features.teams.messaging import Messaging
from host_agent.features.teams.mirror import mirroring
from host_agent.features.teams.observers import LeadObserver, WorkerObserver
from host_agent.features.teams.orders import Orders
from host_agent.features.teams.progress import follow
from host_agent.features.teams.remote.files import FileTransfer
from host_agent.features.teams.remote.hosts import Hosts
from host_agent.features.teams.remote.sync_loop import SyncLoops
from host_agent.features.teams.remote.turns import RemoteTurns
from host_agent.features.teams.tools import catalogue
from host_agent.features.teams.tools.lead import LifecycleTools, ReviewTools
from host_agent.link.invokes import InvokeTable
from host_agent.link.outgoing_files import OutgoingFiles
from host_agent.sessions.observers import Observed, Observer
from host_agent.sessions.session import Sessions
from host_agent.store.transaction import Store, Transaction
from host_agent.system.processes import Spawner
from host_agent.system.tasks import started
from host_agent.workstation.rights import Rights
from relay.files import Blobs

log = logging.getLogger(__name__)

RETRY_SECONDS = 5


class Teams:
    def __init__(
        self,
        store: Store,
        rights: Rights,
        active: Sessions,
        review: Review,
        spawner: Spawner,
        confine: Callable[[Observed], Observer],
        peers: Peers,
        outgoing: OutgoingFiles,
        blobs: Blobs,
    ) -> None:
        self._store = store
        self._spawner = spawner
        self._rights = rights
        members, messaging = Members(store, rights), Messaging(active)
        self._diffs = diffs = Diffs(store, review)
        settings, branches = rights.offer.settings, Branches(store, review)
        guest_worktrees = GuestWorktrees(store, rights, review, outgoing, blobs)
        self._guests = guests = GuestTurns(store, rights, active, peers, guest_worktrees)
        transfer = FileTransfer(store, review, diffs, peers, outgoing, blobs)
        syncing = SyncLoops(store, peers, RemoteTurns(settings, members, messaging), transfer)
        hosts = Hosts(peers, settings.name, rights.owner)
        lifecycle = Lifecycle(store, rights.offer, messaging, branches, diffs, hosts)
        merger = Merger(store, messaging, branches, review.locks)
        self._tools = (
            *LifecycleTools(members, lifecycle, hosts).tools(),
            *ReviewTools(members, diffs, merger, spawner, confine).tools(),
            *catalogue.tools(members, messaging),
            *guests.calls.tools(catalogue.of_workers(messaging)),
        )
        retrying = partial(retries.run, store, messaging)
        self._loops = guests.run, syncing.run, retrying, branches.watch_for_merges
        self._orders = Orders(store, members, lifecycle, messaging, branches, diffs)
        store.follow(partial(follow, messaging))

    @property
    def feature(self) -> Feature:
        return Feature(
            self._observe,
            serve=self._serve,
            tools=self._tools,
            background=self._running_loops,
            takes_over=runs_on_a_peer,
            cap_on_changes=cap_on_changes,
        )

    def _serve(self, table: InvokeTable) -> None:
        self._orders.serve(table)
        table.order(StopGuestWorker, self._guests.evict)

    @asynccontextmanager
    async def running(self, folder: Path) -> AsyncIterator[None]:
        """Recovers, and keeps the mirror until after the sessions' last turns."""
        async with mirroring(self._store, self._spawner, folder / "teams"):
            await self._store.run(self._recover)
            known = {team.id for team in await self._store.run(tables.teams.find)}
            await asyncio.to_thread(self._diffs.forget_all_but, known)
            yield

    @asynccontextmanager
    async def _running_loops(self) -> AsyncIterator[None]:
        """Runs the loops that wake sessions."""
        async with AsyncExitStack() as stack:
            for loop in self._loops:
                await stack.enter_async_context(started(_restarting(loop)))
            yield

    def _observe(self, observed: Observed) -> Observer:
        role, rights = role_of(observed.session), self._rights
        if role is None or observed.harness.capabilities.takes_commands:
            return Observer(observed)
        if role == "guest":
            return GuestObserver(self._store, rights, self._spawner, observed)
        if role == "worker":
            return WorkerObserver(self._store, rights.offer.settings, self._spawner, observed)
        return LeadObserver(self._store, observed)

    def _recover(self, tx: Transaction) -> None:
        records.forget(tx, time.time())
        for team in tables.teams.find(tx, tables.teams.c.state == "closing"):
            status.conclude(tx, team.id)


async def _restarting(loop: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await loop()
        except Exception:  # such as a peer's nonsense; all that a loop knows is in the store
            log.exception("One of the teams' loops failed, and starts again")
        await asyncio.sleep(RETRY_SECONDS)
