"""The gateway as a whole: its parts, started together."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from aiohttp import web
from pydantic import BaseModel

from channels.protocol import Channel
from gateway import commands
from gateway.calls import GatewayInfo, Handlers
from gateway.features import Runtime
from gateway.features.desktop.feature import FEATURE as DESKTOP
from gateway.features.desktop.ice import IceSettings
from gateway.features.interruptions.feature import FEATURE as INTERRUPTIONS
from gateway.features.limits.feature import FEATURE as LIMITS
from gateway.features.memory.feature import FEATURE as MEMORY
from gateway.features.plans.feature import FEATURE as PLANS
from gateway.features.review.feature import FEATURE as REVIEW
from gateway.features.schedules.feature import FEATURE as SCHEDULES
from gateway.features.skills.feature import FEATURE as SKILLS
from gateway.features.teams.feature import FEATURE as TEAMS
from gateway.features.trust.feature import FEATURE as TRUST
from gateway.features.usage.feature import FEATURE as USAGE
from gateway.intake.bot import Bot
from gateway.intake.drafts import Drafts, Transcribe
from gateway.keyed_tasks import KeyedTasks
from gateway.links.fleet import Fleet
from gateway.model import AuditEntry
from gateway.people import people, roster
from gateway.sessions import turns
from gateway.settings import PersonSettings
from gateway.store import copies, tables
from gateway.store.throttle import Throttle
from gateway.store.transaction import Store, Tx, open_store
from gateway.upkeep import confirmation, removal, restore, retention
from relay.files import Blobs
from relay.identity import Identity
from relay.invite import Invite
from storage.database import Opener, open_database

# They add to a result in this order.
FEATURES = (
    USAGE,
    LIMITS,
    INTERRUPTIONS,
    REVIEW,
    SCHEDULES,
    DESKTOP,
    SKILLS,
    TRUST,
    MEMORY,
    PLANS,
    TEAMS,
)
HOOKS = tuple(feature.hooks for feature in FEATURES)

TICK_SECONDS = 5
PRUNE_SECONDS = 3600


class FeatureSettings(
    IceSettings,
    BaseModel,
):
    """The keys that features add to `[gateway]`."""


@dataclass(frozen=True)
class RelayAccess:
    url: str  # at which the gateway reaches it
    public_url: str  # at which workstations do
    token: str


class Gateway:
    def __init__(
        self,
        store: Store,
        folder: Path,
        channels: Mapping[str, Channel],
        relay: RelayAccess,
        transcribe: Transcribe,
        secrets: Collection[str],
        viewer_url: str | None = None,
    ) -> None:
        """`viewer_url` is where browsers reach it, if not at the relay's address."""
        identity = Identity.load_or_create(folder / copies.IDENTITY)
        viewer = viewer_url or relay.public_url
        gateway = GatewayInfo(
            all_handlers(), self.troubles, relay.public_url, identity.peer, viewer, tuple(channels)
        )
        self._store = store
        self._relay = relay
        self._peer = identity.peer
        self._blobs = blobs = Blobs(folder / "files")
        self._bots = {
            name: Bot(store, blobs, gateway, name, each) for name, each in channels.items()
        }
        self._drafts = Drafts(store, blobs, gateway, channels, transcribe)
        self._throttle = Throttle(store)
        self._fleet = Fleet(
            store, blobs, gateway, secrets, identity=identity, url=relay.url, token=relay.token
        )
        self._runtime = Runtime(store, gateway, self._fleet.link_to)

    async def run(self, *, with_own_host: bool = False) -> None:
        """Run every part. With a host in this process, no message is taken before it has linked."""
        periodic = KeyedTasks[Callable[[], Awaitable[float]]](lambda step: step())
        periodic.wake(self._tick)
        periodic.wake(self._prune)
        async with asyncio.TaskGroup() as tasks:
            for part in (self._fleet.run(), self._drafts.run(), periodic.run()):
                tasks.create_task(part)
            for feature in FEATURES:
                if feature.background:
                    tasks.create_task(feature.background(self._runtime))
            if with_own_host:
                await self._fleet.linked.wait()
            for bot in self._bots.values():
                tasks.create_task(bot.run())

    def attach(self, app: web.Application, settings: BaseModel) -> None:
        """Add the features' routes to the listener."""
        for feature in FEATURES:
            if feature.routes:
                feature.routes(self._runtime, app, settings)

    def troubles(self) -> dict[str, str]:
        """What is not working, by channel or "relay"."""
        parts = {name: bot.trouble for name, bot in self._bots.items()}
        parts["relay"] = self._fleet.relay.trouble
        return {name: why for name, why in parts.items() if why}

    async def invite(self, owner: str) -> Invite:
        """An invite for a host in this same process."""
        return await self._store.run(roster.invite, self._relay.url, self._peer, owner, None)

    async def link_code(self, person: str) -> str:
        return await self._store.run(people.new_link_code, person)

    async def accounts_of(self, person: str) -> list[str]:
        return await self._store.run(people.accounts_of, person)

    async def audit(self, since: float) -> list[AuditEntry]:
        audit = tables.audit
        return await self._store.run(audit.find, audit.c.at >= since, by=(audit.c.position,))

    async def _tick(self) -> float:
        """Keeps the elapsed time on progress cards moving, a card at a time."""
        for turn in await self._store.run(turns.with_slow_clocks, TICK_SECONDS):
            await self._throttle.wait()
            await self._store.run(turns.refresh, tables.turns.c.id == turn)
        return TICK_SECONDS

    async def _prune(self) -> float:
        needed = await self._store.run(retention.prune)
        await asyncio.to_thread(self._blobs.prune, retention.FILE_SECONDS, needed)
        return PRUNE_SECONDS


def all_handlers() -> Handlers:
    """The handlers of every module in `gateway/commands/`, and of each feature."""
    names = (f"{commands.__name__}.{each.name}" for each in iter_modules(commands.__path__))
    of_features = (module for feature in FEATURES for module in feature.handlers)
    return Handlers.of([*map(import_module, names), *of_features])


async def make_restored_safe(
    folder: Path, opener: Opener = open_database, since: restore.Revocations | None = None
) -> str:
    """Prepare the restored files in `folder` for use. Returns the confirmation code."""
    async with open_store(folder / "gateway.db", time.time, opener, HOOKS) as store:
        return await store.run(restore.make_safe, since or restore.Revocations())


@asynccontextmanager
async def open_gateway_store(
    folder: Path,
    configured: Mapping[str, PersonSettings],
    clock: Callable[[], float] = time.time,
    opener: Opener = open_database,
) -> AsyncIterator[Store]:
    async with open_store(folder / "gateway.db", clock, opener, HOOKS) as store:
        await store.run(_start, configured)
        yield store


def _start(tx: Tx, configured: Mapping[str, PersonSettings]) -> None:
    for person in people.enrol(tx, configured):
        removal.remove_person(tx, replace(person, configured=""))
    tables.hosts.change(tx, online=False)
    confirmation.begin(tx, configured)
