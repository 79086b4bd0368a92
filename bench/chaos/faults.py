"""What goes wrong: kills, cut links, and a platform that repeats, throttles and fails."""

import asyncio
import random
import time
from collections import Counter
from contextlib import suppress

from bench.chaos.chat import Chat
from bench.chaos.cluster import OWNERS, Cluster
from bench.chaos.evidence import Kill
from bench.chaos.people import dealt
from bench.chaos.proxy import Proxy

VICTIMS = ("gateway", "gateway", "relay", *OWNERS)
TROUBLES = (
    *["links cut"] * 3,
    *["updates repeated"] * 4,
    "throttlings",
    "replies lost",
    "outages",
)


async def upon(event: asyncio.Event) -> None:
    """Wait for it to be set anew, but not for long."""
    event.clear()
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), 1.5)


class Killer:
    def __init__(self, cluster: Cluster, chat: Chat, chance: random.Random, reboots: float) -> None:
        self.kills: list[Kill] = []
        self._reboots = reboots  # the share of a host's kills that take its agents too
        self._cluster, self._chat, self._chance = cluster, chat, chance
        self._victims = dealt(VICTIMS, chance)
        self._restarts: dict[str, asyncio.Task[None]] = {}

    async def strike(self, tasks: asyncio.TaskGroup, gap: float) -> None:
        """Kill one part, which a task of `tasks` restarts. Others may be dead meanwhile."""
        part = next(self._victims)
        if part in self._restarts:
            await self._restarts[part]
        await asyncio.sleep(self._chance.uniform(0, 2 * gap))
        if self._chance.random() < 0.5:
            await self._aim()
        if self._cluster.processes[part].is_alive():  # or its own exit would be covered up
            await self._cluster.kill(part)
            self.kills.append(Kill(part, time.time()))
            self._restarts[part] = tasks.create_task(self._restart(part))

    async def _aim(self) -> None:
        """The narrow windows, between a step and its record, follow the chat's traffic."""
        await upon(self._chat.traffic)
        await asyncio.sleep(self._chance.choice((0, 0.02, 0.1)) * self._chance.random())

    async def _restart(self, part: str) -> None:
        await asyncio.sleep(self._chance.uniform(0.1, 0.4))
        if part in OWNERS and self._reboots and self._chance.random() < self._reboots:
            await self._cluster.reboot(part)
        if part == "gateway":
            self._chat.gateway_died()
        self._cluster.start(part)


class Weather:
    def __init__(self, proxy: Proxy, chat: Chat, chance: random.Random) -> None:
        self.counts = Counter(dict.fromkeys(TROUBLES, 0))
        self._proxy, self._chat, self._chance = proxy, chat, chance
        self._troubles = dealt(TROUBLES, chance)

    async def trouble(self, within: float) -> None:
        await asyncio.sleep(self._chance.uniform(0, within))
        trouble = next(self._troubles)
        happened = await self._cause(trouble)
        self.counts[trouble] += happened

    async def _cause(self, trouble: str) -> bool:
        match trouble:
            case "links cut":
                await upon(self._chat.spoken)  # so that there is an order to carry
                return await self._proxy.cut(self._chance)
            case "updates repeated":
                return self._chat.repeat(self._chance)
            case "throttlings":
                self._chat.throttle(self._chance.randint(1, 2))
            case "replies lost":
                self._chat.replies_to_lose += 1
            case "outages":
                self._chat.down = True
                await asyncio.sleep(self._chance.uniform(0.1, 1))
                self._chat.down = False
        return True
