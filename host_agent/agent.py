"""Puts the host agent together. A new invoke or observer is one more line here."""

import asyncio
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Collection,
    Coroutine,
    Mapping,
    Sequence,
)
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from host_agent import attach, deciding, orders, queries
from host_agent.announcing import Announcer
from host_agent.api import invokes as api
from host_agent.api.attach import Attach, ListPast
from host_agent.api.files import FetchPath
from host_agent.api.mesh import Introduce
from host_agent.api.sharing import SetShare
from host_agent.awake import Awake
from host_agent.briefing import Briefing
from host_agent.desktop.service import open_desktop
from host_agent.errors import HostError
from host_agent.files.attachments import Attachments
from host_agent.files.parcels import Parcels
from host_agent.files.send_file import send_file_tool
from host_agent.files.sharing import LARGEST_FILE, Sharing
from host_agent.guard.observer import Guard
from host_agent.invokes import InvokeTable
from host_agent.memory.service import open_memory
from host_agent.mesh.borrowing import Borrowing
from host_agent.mesh.endpoint import Endpoint
from host_agent.mesh.lending import lending
from host_agent.mesh.peers import Peers
from host_agent.observers import EmptyAnswer, Observed, Observer
from host_agent.orca.callers import Callers, Connected
from host_agent.orca.listener import open_listener
from host_agent.planning import Planning
from host_agent.plans.service import Plans
from host_agent.processes import open_spawner
from host_agent.redaction import Redactor, credentials_in
from host_agent.review.service import Review
from host_agent.rights import Rights, StillEntitled
from host_agent.sandbox import Confinement
from host_agent.schedules import propose_schedule_tool
from host_agent.servers.service import Servers
from host_agent.session import Sessions
from host_agent.settings import HostSettings
from host_agent.spending.service import Spending
from host_agent.store.transaction import Store, open_store
from host_agent.teams.service import Teams
from host_agent.terminals.service import Terminals
from host_agent.terminals.tools import terminal_tools
from host_agent.workstation import Offer, choose_default, load_harnesses
from relay.files import Blobs
from relay.link import Handler, OnLink
from relay.mesh import Mesh
from relay.transfer import file_handlers
from storage.migrate import StoreError

__all__ = ["Host", "HostError", "open_host"]


@dataclass(frozen=True)
class Host:
    handlers: Mapping[str, Handler]
    on_link: OnLink
    mesh: Mesh
    banner: str
    # Takes over the projects of these settings. Running turns go on as they began.
    reload: Callable[[HostSettings], Awaitable[None]]
    watch: Callable[[], Coroutine[None, None, None]]  # raises once its store is found damaged


@asynccontextmanager
async def open_host(
    settings: HostSettings,
    *,
    owner: str,
    folder: Path,
    environment: Mapping[str, str],
    secrets: Collection[str],
    private: Sequence[Path] = (),
    onlookers: Sequence[Callable[[Observed], Observer]] = (),
) -> AsyncIterator[Host]:
    """The caller holds the lock on `folder`. Harnesses get `environment`, and nothing of ours.

    `private` names Orcalink's own files and folders besides `folder`. `onlookers` observe
    each turn from outside the host's own observers.
    """
    private = (folder, *private)
    if not settings.projects:
        raise HostError('There is no project. Add one to [host.projects]: shop = "~/code/shop".')
    environments = [environment, *(table.env for table in settings.harnesses.values())]
    redactor = Redactor(settings.secrets.union(secrets, *map(credentials_in, environments)))
    async with AsyncExitStack() as stack:
        try:
            store = await stack.enter_async_context(open_store(folder, redactor))
        except StoreError as error:
            raise HostError(str(error)) from error
        spawner = await stack.enter_async_context(open_spawner(folder, environment))
        harnesses = await asyncio.to_thread(load_harnesses, settings, spawner)
        default, banner = await choose_default(settings, harnesses)
        offer = Offer(settings, harnesses, default, private)
        rights = Rights(owner, offer)
        blobs = Blobs(folder / "files")
        parcels = Parcels(store, blobs)
        await parcels.prune()
        review = Review(store, offer, spawner, parcels, folder)
        spending = Spending(store, settings.budgets, parcels)
        sharing, callers = Sharing(store, rights, parcels), Callers()
        desktop = await stack.enter_async_context(
            open_desktop(settings, owner, store, parcels, spawner)
        )
        peers = Peers(settings.peers, owner)
        await stack.enter_async_context(lending(settings.name, settings.services, peers))
        endpoint = Endpoint(peers)
        stack.push_async_callback(endpoint.close)
        memory = await stack.enter_async_context(open_memory(store, rights, folder))
        awake = Sessions(store, offer)
        confine = partial(Confinement, settings, spawner, private)
        teams = Teams(store, rights, awake, review, spawner, confine, peers, parcels, blobs)
        await stack.enter_async_context(teams.running(folder))
        plans = Plans(store, rights, awake, review, spawner, memory)
        tools = (
            send_file_tool(store, sharing),
            propose_schedule_tool(store),
            *teams.tools,
            *plans.tools,
            *desktop.tools,
            *memory.tools,
        )
        terminals = await stack.enter_async_context(Terminals(store, rights, spawner).running())
        tools += terminal_tools(terminals, redactor)
        servers = Servers(offer, store, spawner, parcels)
        orca_url = await stack.enter_async_context(open_listener(callers, tools, servers.tools_of))
        observers = (
            *onlookers,
            partial(StillEntitled, store, rights),
            partial(Borrowing, peers, endpoint),
            spending.observe,
            review.observe,
            partial(Guard, store),
            partial(Awake, spawner),
            Briefing,
            partial(Planning, store, settings),
            partial(Attachments, blobs),
            partial(Connected, callers, orca_url),
            servers.observe,
            confine,
            terminals.observe,
            EmptyAnswer,
            teams.observe,
            plans.observe,
            memory.observe,
        )
        release = partial(_release, terminals, callers, endpoint, review)
        await stack.enter_async_context(awake.running(observers, release))
        await stack.enter_async_context(plans.running())
        await stack.enter_async_context(teams.attending())
        table = InvokeTable(store, rights.authorise)
        announcer = Announcer(store)
        table.query(api.ReadJournal, announcer.read)
        _serve_sessions(table, store, rights, awake, peers)
        table.lookup(FetchPath, sharing.fetch)
        review.serve(table)
        spending.serve(table)
        teams.serve(table)
        plans.serve(table)
        terminals.serve(table)
        desktop.serve(table)
        memory.serve(table)
        table.live(Introduce, peers.introduce)
        files = file_handlers(blobs, LARGEST_FILE)
        peers.serve_files(files)
        announce, reload = announcer.announce, partial(_reload, store, rights)
        with store.patiently():  # neither a start nor a stop waits for the disk
            yield Host(table.handlers | files, announce, peers.mesh, banner, reload, store.watch)


def _serve_sessions(
    table: InvokeTable, store: Store, rights: Rights, awake: Sessions, peers: Peers
) -> None:
    offer = rights.offer
    table.query(api.Hello, partial(queries.hello, rights))
    table.order(api.Prompt, partial(orders.prompt, rights, awake))
    table.order(api.Reword, orders.reword)
    table.order(api.Stop, partial(orders.stop, rights, awake))
    table.order(api.Configure, partial(orders.configure, rights))
    table.order(api.Decide, partial(deciding.decide, rights))
    table.order(SetShare, partial(orders.set_share, rights, awake))
    table.lookup(api.ListModels, partial(queries.list_models, store, offer, peers, asyncio.Lock()))
    table.lookup(ListPast, partial(attach.list_past, store, offer))
    table.lookup(Attach, partial(attach.attach, store, offer))


async def _release(
    terminals: Terminals, callers: Callers, endpoint: Endpoint, review: Review, session: str
) -> None:
    """End what a session keeps for its agent."""
    callers.forget(session)
    endpoint.recall(session)
    await terminals.release(session)
    await review.release(session)


async def _reload(store: Store, rights: Rights, settings: HostSettings) -> None:
    store.redactor.learn(settings.secrets)
    # In place, since every part holds the same settings.
    rights.offer.settings.projects.clear()
    rights.offer.settings.projects.update(settings.projects)
    await store.run(rights.announce)
