"""`orcalink up` with 100,000 turns in both of its stores, beside one with 10,000.

Ten real turns in two sessions, with approvals, are copied until there are that many, with their
cards, buttons, audit and ledger. They are spread over the time for which each is kept, and all
belong to the chat and the person that are then timed, which is the worst case.

Both run at once, and take turns at each thing that a person does, with an instant agent, no git
and no rate limits. "Flat" is a median at most 1.25 times as long, and at most 1.1 times the memory.
The hourly prune has ten times as much to delete, so it is held to a wait that nobody would notice.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

from bench.crowd.past import lengthen
from bench.crowd.people import Person, install_agents
from bench.figure import Figure
from bench.stage.chat import TimedChat
from bench.stage.running import running
from gateway.store.transaction import open_store
from gateway.upkeep import retention
from tests.support.deployment import Deployment
from tests.support.model import Model

TURNS, TIMES, ROUNDS = 10_000, 10, 40
SESSION = ("plain", "allow", "plain", "deny", "long")  # its jobs
SLOWER, LARGER, PRUNE_MS = 1.25, 1.1, 250
DEEDS: dict[str, Callable[[Person], Awaitable[float]]] = {
    "a turn": lambda person: person.echo(),
    "a new session's first turn": lambda person: person.echo("/new "),
    "/sessions": lambda person: person.command("/sessions"),
    "/status": lambda person: person.command("/status"),
    "/audit": lambda person: person.command("/audit"),
}


@dataclass(frozen=True)
class Veteran:
    person: Person
    process: psutil.Process
    prune_ms: float


@asynccontextmanager
async def veteran(folder: Path, turns: int) -> AsyncIterator[Veteran]:
    folder.mkdir()
    async with TimedChat() as chat:
        orcalink, person = Deployment(folder, Model(), chat), Person(chat, chat.user)
        install_agents(orcalink)
        async with running(orcalink, paced=False):
            for _ in range(2):
                await person.command("/new")
                for kind in SESSION:
                    await person.job(kind)
            await orcalink.delivered("up")
        await asyncio.to_thread(lengthen, folder / "data/up", turns // (2 * len(SESSION)))
        prune_ms = await prune(folder / "data/up/gateway/gateway.db")
        async with running(orcalink, paced=False) as process:
            await person.command("/agent echo")
            await person.echo()
            yield Veteran(person, process, prune_ms)


async def prune(path: Path) -> float:
    async with open_store(path, time.time) as store:
        began = time.monotonic()
        await store.run(retention.prune)
        return (time.monotonic() - began) * 1000


def compared(name: str, long: float, short: float, unit: str, at_most: float) -> Figure:
    beside = f"{long:.1f} {unit} against {short:.1f} {unit}"
    return Figure(f"{TIMES} times the history: {name}", long / short, "times", at_most, beside)


async def measure(folder: Path) -> list[Figure]:
    figures = []
    async with AsyncExitStack() as stack:
        short = await stack.enter_async_context(veteran(folder / "short", TURNS))
        long = await stack.enter_async_context(veteran(folder / "long", TURNS * TIMES))
        for name, deed in DEEDS.items():
            rounds = [(await deed(long.person), await deed(short.person)) for _ in range(ROUNDS)]
            figures.append(compared(name, *map(median, zip(*rounds, strict=True)), "ms", SLOWER))
        memory = (each.process.memory_info().rss / 1e6 for each in (long, short))
        figures.append(compared("memory", *memory, "MB", LARGER))
    name, beside = f"{TIMES} times the history: the hourly prune", f"against {short.prune_ms:.0f}"
    return [*figures, Figure(name, long.prune_ms, "ms", PRUNE_MS, beside)]
