"""Puts teams together: their tools, their part in each turn, and their orders."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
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
from host_agent.features.teams.remote.sync_loop import SyncLoop, SyncLoops
from host_agent.features.teams.remote.turns import RemoteTurns
from host_agent.features.teams.scripts import Scripts
from host_agent.features.teams.tools import catalogue
from host_agent.features.teams.tools.lead import LifecycleTools, ReviewTools
from host_agent.link.invokes import InvokeTable
from host_agent.link.outgoing_files import OutgoingFiles
from host_agent.sessions.observers import Observe, Observed, Observer
from host_agent.sessions.session import Sessions
from host_agent.store.transaction import Store, Transaction
from host_agent.system.processes import Spawner
from host_agent.system.tasks import started
from host_agent.workstation.rights import Rights
from relay.files import Blobs

log = logging.getLogger(__name__)

RETRY_SECONDS = 5


@asynccontextmanager
async def open_teams(
    store: Store,
    rights: Rights,
    active: Sessions,
    review: Review,
    spawner: Spawner,
    confine: Sequence[Observe],
    peers: Peers,
    outgoing: OutgoingFiles,
    blobs: Blobs,
    folder: Path,
) -> AsyncIterator[Feature]:
    settings, members, messaging = rights.offer.settings, Members(store, rights), Messaging(active)
    branches, diffs = Branches(store, review), Diffs(store, review)
    hosts = Hosts(peers, settings.name, rights.owner)
    lifecycle = Lifecycle(store, rights.offer, messaging, branches, diffs, hosts)
    merger = Merger(store, messaging, branches, review.locks)
    scripts = Scripts(spawner, review.placement, store.redactor)

    guest_worktrees = GuestWorktrees(store, rights, review, outgoing, blobs)
    guests = GuestTurns(active, peers, guest_worktrees)
    transfer = FileTransfer(store, review, diffs, peers, outgoing, blobs)
    remote_turns = RemoteTurns(settings, members, messaging)
    syncing = SyncLoops(store, peers, partial(SyncLoop, store, peers, remote_turns, transfer))
    store.follow(partial(follow, messaging))

    def serve(table: InvokeTable) -> None:
        Orders(store, members, lifecycle, messaging, branches, diffs).serve(table)
        table.order(StopGuestWorker, guests.evict)

    tools = (
        *LifecycleTools(members, lifecycle, hosts).tools(),
        *ReviewTools(members, diffs, merger, scripts, confine).tools(),
        *(each.offered_to("lead", members) for each in catalogue.of_lead(messaging)),
        *(each.offered_to("worker", members) for each in catalogue.of_workers(messaging)),
        *map(guests.calls.forwarding, catalogue.of_workers(messaging)),
    )
    retrying = partial(retries.run, store, messaging)
    async with mirroring(store, spawner, folder / "teams"):
        await asyncio.to_thread(diffs.forget_all_but, await store.run(_recover))
        yield Feature(
            observe=partial(_observe, store, rights, scripts),
            serve=serve,
            tools=tools,
            background=partial(_run, guests.run, syncing.run, retrying, branches.watch_for_merges),
            takes_over=runs_on_a_peer,
            cap_on_changes=cap_on_changes,
        )


def _observe(store: Store, rights: Rights, scripts: Scripts, observed: Observed) -> Observer:
    role = role_of(observed.session)
    if role is None or observed.harness.capabilities.takes_commands:
        return Observer(observed)
    if role == "lead":
        return LeadObserver(store, observed)
    return (GuestObserver if role == "guest" else WorkerObserver)(store, rights, scripts, observed)


def _recover(tx: Transaction) -> set[str]:
    """Forgets old teams, and ends those that were closing. Returns the ids of all that are left."""
    records.forget(tx, time.time())
    for team in tables.teams.find(tx, tables.teams.c.state == "closing"):
        status.conclude(tx, team.id)
    return {team.id for team in tables.teams.find(tx)}


@asynccontextmanager
async def _run(*loops: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        for loop in loops:
            await stack.enter_async_context(started(_restarting(loop)))
        yield


async def _restarting(loop: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await loop()
        except Exception:  # such as a peer's nonsense; all that a loop knows is in the store
            log.exception("One of the teams' loops failed, and starts again")
        await asyncio.sleep(RETRY_SECONDS)
