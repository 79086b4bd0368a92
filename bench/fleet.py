"""One gateway, with its embedded relay and SQLite, 1,000 linked workstations and 200 streaming.

The gateway is a real process that talks to Telegram's stand-in, under Telegram's rate limits. Each
workstation has an owner, a chat, a socket and a TLS link of its own, but its journal is scripted.
A streaming session journals text every 0.4 s, as often as a real host ever does, and a tool call
with one batch in ten: 500 batches a second in all.

Five times a second, at random, a workstation is picked that is idle, or one in five that streams.
Its owner writes, and the prompt's way to the host is timed. Then the host ends a turn, and the
answer's way to the platform is timed. The baseline is the same with nothing streaming.

Progress is not in those figures, since Telegram's 30 calls a second cannot keep 200 cards fresh.
How old its newest text is when it is shown has a figure of its own. Last, the gateway is killed
with the sessions streaming on, and timed from its start until it has every workstation online.
"""

import asyncio
import random
import re
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median, quantiles

import psutil

from bench.crowd.stations import Station
from bench.figure import Figure
from bench.stage.chat import TimedChat
from gateway.service import open_gateway_store
from gateway.settings import PersonSettings
from host_agent.api.events import TurnEnded, TurnStarted
from host_agent.api.invokes import Prompt
from orcalink.process import allow_many_sockets
from relay.identity import Identity
from tests.support.deployment import Deployment
from tests.support.model import Model
from tests.support.platforms.telegram import Telegram
from tests.support.waiting import until

LINKED, STREAMING = 1000, 200
PROBES_A_SECOND, QUIET_PROBES, BUSY_PROBES = 5, 100, 250
TARGET_MS, TARGET_MB, TARGET_SECONDS = 250, 400, 10
SETTLE_SECONDS, PATIENCE = 5, 180


class PacedChat(TimedChat):
    _spend = Telegram._spend

    def __init__(self) -> None:
        super().__init__()
        self.ages: list[float] = []  # of the newest streamed text in each edit

    async def _on_editmessagetext(self, asked: dict) -> dict:
        if stamps := re.findall(r"at(\d+\.\d+)", asked["text"]):
            self.ages.append(time.monotonic() - float(stamps[-1]))
        return await super()._on_editmessagetext(asked)


@dataclass
class Waits:
    """In milliseconds."""

    to_host: list[float] = field(default_factory=list)
    to_chat: list[float] = field(default_factory=list)


class Crowd:
    def __init__(self, chat: PacedChat, stations: list[Station], tasks: asyncio.TaskGroup) -> None:
        self._chat = chat
        self._stations = stations
        self._tasks = tasks
        self._streams: dict[Station, tuple[Prompt, asyncio.Task[None]]] = {}

    async def start_streams(self) -> None:
        for station in random.sample(self._stations, STREAMING):
            prompt, _ = await self._prompt(station)
            await self._stream(station, prompt)

    async def probe(self, count: int) -> Waits:
        """On a schedule that does not wait for the gateway, so that a stall delays many."""
        waits = Waits()
        async with asyncio.TaskGroup() as probes:
            for station in random.sample(self._stations, count):
                probes.create_task(self._probe(station, waits))
                await asyncio.sleep(random.expovariate(PROBES_A_SECOND))
        return waits

    def stop(self) -> None:
        for _, streaming in self._streams.values():
            streaming.cancel()

    async def _probe(self, station: Station, waits: Waits) -> None:
        prompt, seconds = await self._prompt(station)
        waits.to_host.append(seconds * 1000)
        ending, streaming = self._streams.get(station, (prompt, None))
        if streaming:
            streaming.cancel()
        else:
            await station.write(prompt, TurnStarted())
        await asyncio.sleep(random.uniform(0.1, 0.5))
        began, answer = time.monotonic(), f"Finished {ending.key}."
        await station.write(ending, TurnEnded(outcome="done", answer=answer))
        if streaming:
            await self._stream(station, prompt)
        waits.to_chat.append((await self._chat.answer(answer, station.chat) - began) * 1000)

    async def _prompt(self, station: Station) -> tuple[Prompt, float]:
        began = time.monotonic()
        await self._chat.say("Why do orders time out?", user=station.chat)
        prompt, arrived = await asyncio.wait_for(station.prompts.get(), PATIENCE)
        return prompt, arrived - began

    async def _stream(self, station: Station, prompt: Prompt) -> None:
        await station.write(prompt, TurnStarted())
        self._streams[station] = prompt, self._tasks.create_task(station.stream(prompt))


async def paired(orcalink: Deployment) -> list[Station]:
    folder, url = orcalink.folder / "data/gateway/gateway", f"http://127.0.0.1:{orcalink.port}"
    stations = [Station(orcalink.folder, f"owner{n}", str(10_000 + n)) for n in range(LINKED)]
    people = {s.owner: {"role": "member", "accounts": [f"telegram:{s.chat}"]} for s in stations}
    orcalink.configure("gateway", orcalink.gateway | {"people": people})
    settings = {name: PersonSettings.model_validate(table) for name, table in people.items()}
    async with open_gateway_store(folder, settings) as store:
        gateway = Identity.load_or_create(folder / "identity.pem").peer
        await store.run(lambda tx: [station.pair(tx, url, gateway) for station in stations])
    return stations


async def start(orcalink: Deployment) -> tuple[psutil.Process, float]:
    (orcalink.folder / "gateway.log").write_text("")
    began, gateway = time.monotonic(), psutil.Process(orcalink.start("gateway").pid)
    await until("the gateway", lambda: ": receiving" in orcalink.log("gateway"), PATIENCE)
    return gateway, began


async def all_online(orcalink: Deployment, since: float) -> float:
    async with asyncio.timeout(PATIENCE):
        while orcalink.log("gateway").count(" is online") < LINKED:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    return time.monotonic() - since


async def watched(crowd: Crowd, gateway: psutil.Process, count: int) -> tuple[Waits, float, float]:
    """With the gateway's share of a core, in percent, and its resident MB afterwards."""
    gateway.cpu_percent()
    waits = await crowd.probe(count)
    return waits, gateway.cpu_percent(), gateway.memory_info().rss / 1e6


def latency(name: str, busy: list[float], quiet: list[float]) -> Figure:
    high, usual = (quantiles(each, n=100, method="inclusive")[-1] for each in (busy, quiet))
    beside = f"p50 {median(busy):.0f}; none streaming: p99 {usual:.0f}, p50 {median(quiet):.0f}"
    return Figure(f"Fleet: {name}, p99", high, "ms", TARGET_MS, beside)


async def measure(folder: Path) -> list[Figure]:
    allow_many_sockets()
    async with PacedChat() as chat, asyncio.TaskGroup() as tasks:
        orcalink = Deployment(folder, Model(), chat)
        stations = await paired(orcalink)
        crowd = Crowd(chat, stations, tasks)
        try:
            gateway, began = await start(orcalink)
            empty = gateway.memory_info().rss / 1e6
            links = [tasks.create_task(station.run()) for station in stations]
            first = await all_online(orcalink, began)
            quiet, quiet_cpu, linked = await watched(crowd, gateway, QUIET_PROBES)
            await crowd.start_streams()
            await asyncio.sleep(SETTLE_SECONDS)
            busy, cpu, memory = await watched(crowd, gateway, BUSY_PROBES)
            ages, refused = chat.ages[:], len(chat.refusals)
            assert " is offline" not in orcalink.log("gateway"), "a link was lost under load"
            await orcalink.kill("gateway")
            again = await all_online(orcalink, (await start(orcalink))[1])
        finally:
            await orcalink.kill("gateway")
        crowd.stop()
        for link in links:
            link.cancel()
    edits = f"{len(ages)} edits; {refused} calls refused"
    sizes = f"none streaming {linked:.0f}; none linked {empty:.0f}"
    at_first = f"first start {first:.1f}"
    return [
        latency("a message to its host", busy.to_host, quiet.to_host),
        latency("an answer to its chat", busy.to_chat, quiet.to_chat),
        Figure("Fleet: gateway memory", memory, "MB", TARGET_MB, sizes),
        Figure("Fleet: gateway CPU", cpu, "%", None, f"none streaming {quiet_cpu:.0f}"),
        Figure("Fleet: age of progress when shown, p50", median(ages), "s", None, edits),
        Figure("Fleet: all linked after a restart", again, "s", TARGET_SECONDS, at_first),
    ]
