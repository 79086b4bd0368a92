"""The load: people who prompt, decide and resume in several chats, and note what they did."""

import asyncio
import hashlib
import itertools
import random
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench.chaos import cards
from bench.chaos.agent import TICK, TICK_SECONDS, command_for
from bench.chaos.chat import Chat
from bench.chaos.cluster import ACCOUNTS
from bench.chaos.evidence import Job, Message, Tap
from tests.support.model import Model, Say, Shell
from tests.support.platforms.base import File, Shown
from tests.support.waiting import until

MIXED = ("plain", "plain", "long", "allow", "allow", "deny", "upload", "download")


def dealt(deck: Sequence[str], chance: random.Random) -> Iterator[str]:
    """Shuffled again and again, so that even a short run has some of each."""
    while True:
        yield from chance.sample(deck, len(deck))


@dataclass
class Seat:
    """One chat, and the prompts that it waits for."""

    host: str
    user: str
    kinds: Iterator[str]
    most: int  # unfinished at once
    group: str | None = None
    waiting: set[str] = field(default_factory=set)

    @property
    def chat(self) -> str:
        return self.group or self.user


class People:
    def __init__(
        self, chat: Chat, model: Model, ledger: Path, chance: random.Random, claude: float
    ) -> None:
        self.jobs: dict[str, Job] = {}
        self.taps: list[Tap] = []
        self.answered = 0
        self._chat, self._model, self._ledger = chat, model, ledger
        self._chance, self._claude_share = chance, claude
        laptop, tower, mixed = ACCOUNTS["laptop"], ACCOUNTS["tower"], dealt(MIXED, chance)
        self._team = Seat("tower", tower[2], itertools.repeat("team"), 1)
        self._claude = Seat("laptop", laptop[3], itertools.repeat("claude"), 1)
        seats = [Seat("laptop", user, mixed, 3) for user in laptop[:3]]
        seats += [Seat("tower", user, mixed, 3) for user in tower[:2]]
        seats += [Seat("tower", tower[0], mixed, 1, chat.group), self._team, self._claude]
        seats += [Seat("tower", tower[3], itertools.repeat("later"), 1)]
        self._ticking, self._schedule = laptop[4], ""  # the repeating job's chat and code
        self._seats = {seat.chat: seat for seat in seats}

    async def sit_down(self) -> None:
        every = f"/cron every {TICK_SECONDS}s --continue job {TICK} {TICK}"
        await self._chat.say(every, user=self._ticking)
        card = await self._chat.sees(button="Pause", chat=self._ticking)
        self._schedule = re.search(r"Job (\w+)", card.text)[1]
        if self._claude_share:
            await self._chat.say("/agent claude", user=self._claude.user)
            await self._chat.sees("claude", chat=self._claude.chat)

    async def write(self) -> None:
        """Keep every chat busy in a fresh session, until cancelled."""
        await self._chat.say(f"/cron resume {self._schedule}", user=self._ticking)
        for seat in self._seats.values():
            await self._chat.say("/new", user=seat.user, group=seat.group)
        while True:
            seat = self._chance.choice([*self._seats.values()])
            if len(seat.waiting) < seat.most and not self._has_had_its_share(seat):
                await self._prompt(seat, next(seat.kinds))
            await asyncio.sleep(self._chance.expovariate(12))

    async def wind_down(self) -> None:
        await self._chat.say(f"/cron pause {self._schedule}", user=self._ticking)
        # A `/team` may still need a tap before it is a prompt, and must not be overtaken.
        with suppress(AssertionError):  # the checker reports one that never ends
            await until("the team's answer", lambda: not self._team.waiting, 30)
        # Reports whose wake-up was interrupted wait for a word from a person.
        await self._prompt(self._team, "plain")

    async def read(self) -> None:
        """React to each new message, until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            while True:
                shown, message = await self._chat.arrivals.get()
                if (job := cards.command_of(message)) in self.jobs:
                    tasks.create_task(self._decide(self.jobs[job], shown, message))
                elif (ending := cards.ending_of(message)) and ending.job in self.jobs:
                    await self._ended(ending, shown)
                elif button := message.buttons.get("Tell the lead"):  # the team has a goal already
                    await self._chat.press(shown, button, user=self._team.user)

    def _has_had_its_share(self, seat: Seat) -> bool:
        share = {self._claude.chat: self._claude_share, self._team.chat: 0.1}.get(seat.chat)
        had = sum(job.chat == seat.chat for job in self.jobs.values())
        return share is not None and had >= share * len(self.jobs)

    async def _prompt(self, seat: Seat, kind: str) -> None:
        name = f"j{len(self.jobs)}"
        text, files, digest = f"job {name} {kind}", [], ""
        if kind == "upload":
            data = self._chance.randbytes(self._chance.randint(1, 600_000))
            files, digest = [File(f"{name}.dat", data)], hashlib.sha256(data).hexdigest()
        elif kind == "claude":
            steps = Shell(command_for(name, self._ledger)), Say(f"answer {name}")
            text += f" {self._model.script(*steps)}"
        elif kind == "team":
            text = f"/team {text}"
        elif kind == "later":
            text = f"/cron in 1s --continue {text}"
        self.jobs[name] = Job(name, kind, seat.chat, seat.host, time.time(), digest)
        seat.waiting.add(name)
        await self._chat.say(text, user=seat.user, group=seat.group, files=files)

    async def _decide(self, job: Job, shown: Shown, card: Message) -> None:
        await asyncio.sleep(self._chance.uniform(0, 0.5))
        label = "Deny" if job.kind == "deny" else "Allow"
        self.taps.append(Tap(job.id, label, time.time()))
        await self._chat.press(shown, card.buttons[label], user=self._seats[job.chat].user)

    async def _ended(self, ending: cards.Ending, shown: Shown) -> None:
        job = self.jobs[ending.job]
        seat, button = self._seats[job.chat], ending.message.buttons.get("Resume")
        self.answered += ending.outcome == "Done"
        if job.id not in seat.waiting:
            return
        seat.waiting.remove(job.id)
        if button and job.kind in MIXED and self._chance.random() < 0.3:
            again = replace(job, id=f"{job.id}r", at=time.time(), detail=button)
            self.jobs[again.id] = again
            await self._chat.press(shown, button, user=seat.user)
