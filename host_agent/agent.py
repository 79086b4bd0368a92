"""Puts the host agent together, and lists its features. Their settings are in `settings.py`."""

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
from host_agent.api.permissions import ListRules, RemoveRules
from host_agent.api.sharing import SetShare
from host_agent.errors import HostError
from host_agent.features import Feature
from host_agent.features.desktop.service import open_desktop
from host_agent.features.files.service import files_feature
from host_agent.features.guard.observer import Guard
from host_agent.features.limits.service import limits_feature
from host_agent.features.mcp_servers.service import servers_feature
from host_agent.features.memory.service import open_memory
from host_agent.features.mesh.peers import Peers
from host_agent.features.mesh.service import open_mesh
from host_agent.features.plans.service import plans_feature
from host_agent.features.review.service import Review
from host_agent.features.sandbox.access import Access
from host_agent.features.sandbox.service import open_sandbox
from host_agent.features.schedules.tool import propose_schedule_tool
from host_agent.features.skills.service import skills_feature
from host_agent.features.teams.service import open_teams
from host_agent.features.terminals.service import open_terminals
from host_agent.features.trust.service import trust_feature
from host_agent.features.usage.service import usage_feature
from host_agent.link import attach, deciding, orders, permissions, queries
from host_agent.link.announcing import Announcer
from host_agent.link.guests import Guests
from host_agent.link.invokes import InvokeTable
from host_agent.link.outgoing_files import LARGEST_FILE, OutgoingFiles
from host_agent.policy.redaction import Redactor, credentials_in
from host_agent.sessions.briefing import Briefing
from host_agent.sessions.confinement import Confinement
from host_agent.sessions.keep_awake import KeepAwake
from host_agent.sessions.observers import EmptyAnswer, Observe
from host_agent.sessions.plan_mode import PlanMode
from host_agent.sessions.restrictions import Restrictions
from host_agent.sessions.session import Crash, Sessions
from host_agent.settings import HostSettings
from host_agent.store.transaction import Store, open_store
from host_agent.system.processes import Spawner, open_spawner
from host_agent.tools.callers import Caller
from host_agent.tools.service import Orca
from host_agent.tools.tool import LentTool
from host_agent.workstation.offer import Offer, choose_default, load_harnesses
from host_agent.workstation.rights import Rights
from relay.files import Blobs
from relay.link import Handler, OnLink
from relay.mesh import Mesh
from relay.transfer import file_handlers
from storage.migrate import StoreError


@dataclass(frozen=True)
class Host:
    handlers: Mapping[str, Handler]
    on_link: OnLink
    mesh: Mesh | None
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
    observers: Sequence[Observe] = (),
    crash: Crash | None = None,
) -> AsyncIterator[Host]:
    """The caller holds the lock on `folder`. Harnesses get `environment`, and nothing of ours.

    `private` names Orcalink's own files and folders besides `folder`. `observers` see
    each turn before the host's own do.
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
        rights, active = Rights(owner, offer), Sessions(store, offer, crash)
        blobs = Blobs(folder / "files")
        features = [
            *map(Feature, observers),
            *await _open_features(stack, settings, store, rights, active, spawner, blobs, folder),
        ]
        table, announcer = InvokeTable(store, rights.authorise), Announcer(store)
        table.query(api.ReadJournal, announcer.read)
        _serve_sessions(table, store, rights, active, features)
        offer.describers = [each.describe for each in features if each.describe]
        await stack.enter_async_context(active.running(features))
        for feature in features:
            if feature.serve:
                feature.serve(table)
            if feature.background:
                await stack.enter_async_context(feature.background())
        handlers = table.handlers | file_handlers(blobs, LARGEST_FILE)
        mesh = next((each.mesh for each in features if each.mesh), None)
        reload = partial(_reload, store, rights)
        with store.retrying():  # neither a start nor a stop waits for the disk
            yield Host(handlers, announcer.announce, mesh, banner, reload, store.watch)


async def _open_features(
    stack: AsyncExitStack,
    settings: HostSettings,
    store: Store,
    rights: Rights,
    active: Sessions,
    spawner: Spawner,
    blobs: Blobs,
    folder: Path,
) -> Sequence[Feature]:
    """What is opened here outlasts the sessions, and so sees their last turns end."""
    offer, opened = rights.offer, stack.enter_async_context
    outgoing = OutgoingFiles(store, blobs)
    await outgoing.prune()
    inherited = await active.take_over(spawner)
    orca, guests = Orca(store, spawner), Guests(store, rights, active)
    sandbox = await opened(open_sandbox(store, offer, spawner, folder))
    confine = partial(Confinement, offer, spawner), sandbox.observe

    review = Review(store, offer, spawner, outgoing, folder)
    await review.recover(inherited.reattached)
    desktop = await opened(open_desktop(settings, rights.owner, store, outgoing, spawner))
    peers = Peers(settings.peers, rights.owner)
    peers.serve_files(file_handlers(blobs, LARGEST_FILE))
    mesh = await opened(open_mesh(settings, peers))
    memory = await opened(open_memory(store, rights, folder))
    teams = await opened(
        open_teams(store, rights, active, review, spawner, confine, peers, outgoing, blobs, folder)
    )
    terminals = await opened(open_terminals(store, rights, spawner, inherited))

    # A turn goes down this list as it starts, and back up it as it ends, as does a release.
    features = (
        # These may refuse the turn, so they come before anything is made for it.
        Feature(guests.observe, release=guests.release, background=guests.watching),
        mesh,
        usage_feature(store, settings.budgets, outgoing),
        # Chooses the folder that all below work in, and its snapshots enclose what they do.
        review.feature,
        # These only watch, and could be anywhere.
        Feature(partial(Guard, store)),
        Feature(partial(KeepAwake, spawner)),
        # These say what every agent is told and given. Those below add to that.
        Feature(Briefing),
        limits_feature(store, offer, active),
        trust_feature(store, rights),
        Feature(partial(PlanMode, store, offer)),
        files_feature(store, rights, outgoing, blobs),
        Feature(orca.observe, release=orca.release, background=orca.answering),
        servers_feature(offer, store, spawner, outgoing),
        # Only what comes below this can start a program in the sandbox.
        Feature(partial(Confinement, offer, spawner)),
        sandbox.feature,
        Access(store, rights).feature,
        Feature(partial(Restrictions, store, offer)),
        review.setup,
        terminals,
        # Judges an ending once those below have said whether it may be silent.
        Feature(EmptyAnswer),
        teams,
        plans_feature(store, rights, active, review, spawner, memory),
        # The last to see the prompt, since it recalls as much as that leaves room for.
        memory.feature,
        # These have no part in a turn.
        desktop,
        skills_feature(store, offer),
        Feature(tools=[propose_schedule_tool(store)]),
    )

    def lent(caller: Caller) -> dict[str, LentTool]:
        return {k: v for each in features if each.lends for k, v in each.lends(caller).items()}

    await opened(orca.serving([tool for each in features for tool in each.tools], lent))
    return features


def _serve_sessions(
    table: InvokeTable, store: Store, rights: Rights, active: Sessions, features: Sequence[Feature]
) -> None:
    offer, models = rights.offer, [each.models for each in features if each.models]
    table.query(api.Hello, partial(queries.hello, rights))
    table.order(api.Prompt, partial(orders.prompt, rights, active))
    table.order(api.Reword, orders.reword)
    table.order(api.Stop, partial(orders.stop, rights, active), urgent=True)
    table.order(api.Configure, partial(orders.configure, rights))
    table.order(api.Decide, partial(deciding.decide, rights))
    table.order(SetShare, partial(orders.set_share, rights), urgent=True)
    table.lookup(api.ListModels, partial(queries.list_models, store, offer, models, asyncio.Lock()))
    table.order(RemoveRules, partial(permissions.remove, store, rights))
    table.lookup(ListRules, partial(permissions.list_rules, store, offer))
    table.lookup(ListPast, partial(attach.list_past, store, offer))
    table.lookup(Attach, partial(attach.attach, store, offer))


async def _reload(store: Store, rights: Rights, settings: HostSettings) -> None:
    store.redactor.learn(settings.secrets)
    rights.offer.take_projects(settings)
    await store.run(rights.announce)
