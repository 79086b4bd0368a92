"""Puts the host agent together: its store, its sessions, and what `features.py` lists."""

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

from host_agent.api import invokes as api
from host_agent.api.attach import Attach, ListPast
from host_agent.api.sharing import SetShare
from host_agent.errors import HostError
from host_agent.features import Feature, open_features
from host_agent.features.files.sharing import LARGEST_FILE
from host_agent.features.mesh.peers import Peers
from host_agent.link import attach, deciding, orders, queries
from host_agent.link.announcing import Announcer
from host_agent.link.invokes import InvokeTable
from host_agent.policy.redaction import Redactor, credentials_in
from host_agent.sessions.observers import Observe
from host_agent.sessions.session import Sessions
from host_agent.store.transaction import Store, open_store
from host_agent.system.processes import open_spawner
from host_agent.workstation.offer import Offer, choose_default, load_harnesses
from host_agent.workstation.rights import Rights
from host_agent.workstation.settings import HostSettings
from relay.files import Blobs
from relay.link import Handler, OnLink
from relay.mesh import Mesh
from relay.transfer import file_handlers
from storage.migrate import StoreError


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
    onlookers: Sequence[Observe] = (),
) -> AsyncIterator[Host]:
    """The caller holds the lock on `folder`. Harnesses get `environment`, and nothing of ours.

    `private` names Orcalink's own files and folders besides `folder`. `onlookers` observe
    each turn from outside the host's own observers.
    """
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
        offer = Offer(settings, harnesses, default, (folder, *private))
        rights, awake = Rights(owner, offer), Sessions(store, offer)
        peers, blobs = Peers(settings.peers, owner), Blobs(folder / "files")
        features = await stack.enter_async_context(
            open_features(store, rights, awake, spawner, peers, blobs, folder)
        )
        table, announcer = InvokeTable(store, rights.authorise), Announcer(store)
        table.query(api.ReadJournal, announcer.read)
        _serve_sessions(table, store, rights, awake, peers)
        await stack.enter_async_context(_joined(features, onlookers, awake, table))
        files = file_handlers(blobs, LARGEST_FILE)
        peers.serve_files(files)
        announce, reload = announcer.announce, partial(_reload, store, rights)
        with store.patiently():  # neither a start nor a stop waits for the disk
            yield Host(table.handlers | files, announce, peers.mesh, banner, reload, store.watch)


@asynccontextmanager
async def _joined(
    features: Sequence[Feature], onlookers: Sequence[Observe], awake: Sessions, table: InvokeTable
) -> AsyncIterator[None]:
    """Runs the sessions, with each feature in its places."""

    async def release(session: str) -> None:
        for feature in reversed(features):
            if feature.release:
                await feature.release(session)

    observers = [*onlookers, *(feature.observe for feature in features if feature.observe)]
    recovered = [feature.recovered for feature in features if feature.recovered]
    async with awake.running(observers, release, recovered), AsyncExitStack() as stack:
        for feature in features:
            if feature.serve:
                feature.serve(table)
            if feature.attend:
                await stack.enter_async_context(feature.attend())
        yield


def _serve_sessions(
    table: InvokeTable, store: Store, rights: Rights, awake: Sessions, peers: Peers
) -> None:
    offer = rights.offer
    table.query(api.Hello, partial(queries.hello, rights))
    table.order(api.Prompt, partial(orders.prompt, rights, awake))
    table.order(api.Reword, orders.reword)
    table.order(api.Stop, partial(orders.stop, rights, awake), urgent=True)
    table.order(api.Configure, partial(orders.configure, rights))
    table.order(api.Decide, partial(deciding.decide, rights))
    table.order(SetShare, partial(orders.set_share, rights), urgent=True)
    table.lookup(api.ListModels, partial(queries.list_models, store, offer, peers, asyncio.Lock()))
    table.lookup(ListPast, partial(attach.list_past, store, offer))
    table.lookup(Attach, partial(attach.attach, store, offer))


async def _reload(store: Store, rights: Rights, settings: HostSettings) -> None:
    store.redactor.learn(settings.secrets)
    rights.offer.take_projects(settings)
    await store.run(rights.announce)
