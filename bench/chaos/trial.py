"""One run: rounds of load and faults, each followed by a calm in which all must come right.

Without the calms, the next restart would mend whatever had got stuck.
"""

import asyncio
import random
import time

from bench.chaos.chat import Chat
from bench.chaos.checker import Checker
from bench.chaos.cluster import Cluster
from bench.chaos.evidence import Evidence
from bench.chaos.faults import Killer, Weather
from bench.chaos.people import People
from bench.chaos.proxy import Proxy
from bench.chaos.tally import shortfalls, tally
from tests.support.waiting import until

ROUND = 50  # kills
SPARE_ROUNDS = 4  # of five kills each, for a run in which too little has happened
TROUBLES = 2  # for each kill
ANSWERS = 1.5  # for each kill, or the next one waits
LEAD = 3  # kills that may run ahead of that


class Trial:
    def __init__(
        self,
        cluster: Cluster,
        proxy: Proxy,
        chat: Chat,
        seed: int,
        claude: float,
        patience: float,
        reboots: float,
    ) -> None:
        load, kills, weather = (random.Random(f"{seed} {n}") for n in range(3))
        self._cluster, self._chat, self._patience = cluster, chat, patience
        self._people = People(chat, cluster.model, cluster.ledger, load, claude)
        self._killer = Killer(cluster, chat, kills, reboots)
        self._weather = Weather(proxy, chat, weather)

    def evidence(self) -> Evidence:
        jobs, taps = [*self._people.jobs.values()], self._people.taps
        messages, effects = self._chat.transcript(), self._cluster.effects()
        return Evidence(jobs, taps, messages, effects, self._killer.kills)

    def counts(self) -> dict[str, int]:
        return tally(Checker(self.evidence())) | self._weather.counts

    async def run(self, kills: int, gap: float) -> list[str]:
        """Returns the violations of the first round that has any."""
        await self._people.sit_down()
        async with asyncio.TaskGroup() as tasks:
            reading = tasks.create_task(self._people.read())
            violations = await self._rounds(kills, gap)
            reading.cancel()
        return violations

    async def _rounds(self, kills: int, gap: float) -> list[str]:
        began = time.monotonic()
        rounds = [min(ROUND, kills - done) for done in range(0, kills, ROUND)]
        for size in rounds + [5] * SPARE_ROUNDS:
            stalls = await self._storm(size, gap)
            if violations := stalls + await self._calm() + self._cluster.mishaps():
                return violations
            counts, seconds = self.counts(), time.monotonic() - began
            print(f"{seconds:.0f} s: {counts['kills']} kills, {counts['prompts']} prompts")
            if counts["kills"] >= kills and not shortfalls(counts):
                break
        return shortfalls(counts)

    async def _storm(self, kills: int, gap: float) -> list[str]:
        people, stalls = self._people, []
        async with asyncio.TaskGroup() as tasks:
            writing, before = tasks.create_task(people.write()), people.answered
            try:
                for struck in range(kills):
                    least = before + max(1, ANSWERS * (struck - LEAD))
                    await until("answers", lambda n=least: people.answered >= n, self._patience)
                    for _ in range(TROUBLES):
                        tasks.create_task(self._weather.trouble(within=2 * gap))
                    await self._killer.strike(tasks, gap)
            except AssertionError as overdue:
                stalls.append(f"stalled: {overdue}")
            writing.cancel()
        await people.wind_down()
        return stalls

    async def _calm(self) -> list[str]:
        deadline, settled = time.monotonic() + self._patience, False
        while True:
            await asyncio.sleep(1)
            seen = Checker(self.evidence())
            if broken := seen.broken():
                return broken
            owed = seen.owed()
            if (settled and not owed) or time.monotonic() > deadline:
                return owed
            settled = not owed  # look once more, for a late repeat
