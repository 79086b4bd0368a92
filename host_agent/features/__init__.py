"""Everything that a host does besides running sessions. A new feature is built and listed here."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from host_agent.api.files import FetchPath
from host_agent.api.mesh import Introduce
from host_agent.features.desktop.service import open_desktop
from host_agent.features.files.attachments import Attachments
from host_agent.features.files.send_file import send_file_tool
from host_agent.features.files.sharing import Sharing
from host_agent.features.guard.observer import Guard
from host_agent.features.mcp_servers.service import Servers
from host_agent.features.memory.service import open_memory
from host_agent.features.mesh.borrowing import Borrowing
from host_agent.features.mesh.endpoint import Endpoint
from host_agent.features.mesh.lending import lending
from host_agent.features.mesh.peers import Peers
from host_agent.features.plans.service import Plans
from host_agent.features.review.preparation import Preparation
from host_agent.features.review.service import Review, list_changes
from host_agent.features.review.upkeep import Upkeep
from host_agent.features.schedules.tool import propose_schedule_tool
from host_agent.features.teams.service import Teams
from host_agent.features.terminals.service import Terminals
from host_agent.features.terminals.tools import terminal_tools
from host_agent.features.usage.service import Spending
from host_agent.link.guests import Guests
from host_agent.link.invokes import InvokeTable
from host_agent.link.outgoing_files import OutgoingFiles
from host_agent.sessions.briefing import Briefing
from host_agent.sessions.keep_awake import Awake
from host_agent.sessions.observers import EmptyAnswer, Observe
from host_agent.sessions.plan_mode import Planning
from host_agent.sessions.restrictions import Restrictions
from host_agent.sessions.session import Sessions
from host_agent.store.transaction import Store
from host_agent.store.turns import Recovered
from host_agent.system.processes import Spawner
from host_agent.system.sandbox import Confinement
from host_agent.system.sandboxed_git import GitSpawner
from host_agent.tools.service import Orca
from host_agent.tools.tool import AnyTool
from host_agent.workstation.rights import Rights
from host_agent.workstation.settings import HostSettings
from relay.files import Blobs


@dataclass(frozen=True)
class Feature:
    """The ways of joining in. Fill in those that you need."""

    observe: Observe | None = None  # makes its part in a turn
    serve: Callable[[InvokeTable], None] | None = None  # adds its invokes
    tools: Sequence[AnyTool] = ()  # for agents
    # Ends what a session keeps between turns, once that session has no agent left.
    release: Callable[[str], Awaitable[None]] | None = None
    recovered: Recovered | None = None  # adds to the ending of a turn that died with the last host
    # Its own tasks, if they wake sessions: it starts after the sessions, and stops before them.
    attend: Callable[[], AbstractAsyncContextManager[None]] | None = None


@asynccontextmanager
async def open_features(
    store: Store,
    rights: Rights,
    awake: Sessions,
    spawner: Spawner,
    peers: Peers,
    blobs: Blobs,
    folder: Path,
) -> AsyncIterator[Sequence[Feature]]:
    """What is opened here outlasts the sessions, and so sees their last turns end."""
    offer, settings = rights.offer, rights.offer.settings
    async with AsyncExitStack() as stack:
        opened = stack.enter_async_context
        outgoing_files = OutgoingFiles(store, blobs)
        await outgoing_files.prune()
        orca, guests = Orca(), Guests(store, rights, awake)
        review = Review(store, offer, GitSpawner(spawner, offer, folder), outgoing_files, folder)
        await review.recover()
        upkeep = Upkeep(store, review.placement, review.worktrees, review.occupancy)
        spending = Spending(store, settings.budgets, outgoing_files)
        servers = Servers(offer, store, spawner, outgoing_files)
        confine = partial(Confinement, offer, spawner)
        desktop = await opened(open_desktop(settings, rights.owner, store, outgoing_files, spawner))
        mesh = await opened(_mesh(settings, peers))
        memory = await opened(open_memory(store, rights, folder))
        teams = Teams(store, rights, awake, review, spawner, confine, peers, outgoing_files, blobs)
        await opened(teams.running(folder))
        plans = Plans(store, rights, awake, review, spawner, memory)
        terminals = await opened(Terminals(store, rights, spawner).running())

        # A turn goes down this list as it starts, and back up it as it ends, as does a release.
        features = (
            # These may refuse the turn, so they come before anything is made for it.
            Feature(guests.observe, release=guests.release, attend=guests.watching),
            mesh,
            Feature(spending.observe, spending.serve),
            # Chooses the folder that all below work in, and its snapshots enclose what they do.
            Feature(review.observe, review.serve, release=review.release, recovered=list_changes),
            # These only watch, and could be anywhere.
            Feature(partial(Guard, store)),
            Feature(partial(Awake, spawner)),
            # These say what every agent is told and given. Those below add to that.
            Feature(Briefing),
            Feature(partial(Restrictions, store, offer)),
            Feature(partial(Planning, store, offer)),
            _files(store, rights, outgoing_files, blobs),
            Feature(orca.observe, release=orca.release),
            Feature(servers.observe),
            # Only what comes below this can start a program in the sandbox.
            Feature(confine),
            Feature(partial(Preparation, store, review.placement, spawner), attend=upkeep.running),
            _terminals(store, terminals),
            # Judges an ending once teams and plans have said whether it may be silent.
            Feature(EmptyAnswer),
            Feature(teams.observe, teams.serve, teams.tools, attend=teams.attending),
            Feature(plans.observe, plans.serve, plans.tools, attend=plans.running),
            # The last to see the prompt, since it recalls as much as that leaves room for.
            Feature(memory.observe, memory.serve, memory.tools),
            # These have no part in a turn.
            Feature(serve=desktop.serve, tools=desktop.tools),
            Feature(tools=[propose_schedule_tool(store)]),
        )
        tools = [tool for feature in features for tool in feature.tools]
        await opened(orca.serving(tools, servers.tools_of))
        yield features


def _files(store: Store, rights: Rights, outgoing_files: OutgoingFiles, blobs: Blobs) -> Feature:
    sharing = Sharing(store, rights, outgoing_files)
    return Feature(
        partial(Attachments, blobs),
        lambda table: table.lookup(FetchPath, sharing.fetch),
        [send_file_tool(store, sharing)],
    )


def _terminals(store: Store, terminals: Terminals) -> Feature:
    tools = terminal_tools(terminals, store.redactor)
    return Feature(terminals.observe, terminals.serve, tools, terminals.release)


@asynccontextmanager
async def _mesh(settings: HostSettings, peers: Peers) -> AsyncIterator[Feature]:
    endpoint = Endpoint(peers)

    async def release(session: str) -> None:
        endpoint.recall(session)

    async with lending(settings.name, settings.services, peers):
        try:
            yield Feature(
                partial(Borrowing, peers, endpoint),
                lambda table: table.live(Introduce, peers.introduce),
                release=release,
            )
        finally:
            await endpoint.close()
