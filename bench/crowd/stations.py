"""Workstations that are only a journal and a real link, so that a thousand fit in one process."""

import asyncio
import random
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from gateway.people import roster
from gateway.store.transaction import Tx
from host_agent.api import events, invokes
from host_agent.api.values import Introduction
from host_agent.sessions.turn import TEXT_SECONDS
from relay.errors import LinkError
from relay.gateway_client import Applicant, Member
from relay.host_client import HostClient
from relay.identity import Identity, Peer
from relay.link import Link
from relay.pairing import Membership
from relay.private import hash_secret
from tests.support.scripted_host import OFFER

WORDS = "The `retry` loop in **orders.py** swallows the timeout, so I will raise it instead. "
TOOL_EVERY = 10  # batches of text


class Station:
    def __init__(self, folder: Path, owner: str, chat: str) -> None:
        self.owner, self.chat = owner, chat
        self.prompts: asyncio.Queue[tuple[invokes.Prompt, float]] = asyncio.Queue()
        self._identity = Identity.load_or_create(folder / f"{owner}.pem")
        self._journal: deque[events.Entry] = deque()
        self._newest = 0
        self._unread = False
        self._unfinished: set[str] = set()
        self._link: Link | None = None

    def pair(self, tx: Tx, url: str, gateway: Peer) -> None:
        self._membership = Membership(url=url, credential=f"for {self.owner}", gateway=gateway)
        invite = roster.invite(tx, url, gateway, self.owner, None)
        member = Member(self._identity.peer, hash_secret(self._membership.credential))
        introduction = Introduction(name=OFFER.name).model_dump_json().encode()
        roster.admit(tx, Applicant(invite.secret_hash, member, introduction))

    async def run(self) -> None:
        handlers = {
            invokes.Hello.name: self._greet,
            invokes.ReadJournal.name: self._read,
            invokes.Prompt.name: self._take,
        }
        await HostClient(
            self._identity, self._membership, handlers=handlers, on_link=self._linked
        ).run()

    async def write(self, prompt: invokes.Prompt, *happenings: events.Event) -> None:
        for event in happenings:
            self._newest += 1
            where = {"session": prompt.session, "turn": prompt.key}
            self._journal.append(events.Entry(number=self._newest, event=event, **where))
            if isinstance(event, events.TurnEnded):
                self._unfinished.remove(prompt.key)
        calm = all(isinstance(event, events.Progress) for event in happenings)
        if self._link and not (calm and self._unread):  # as `host_agent.announcing` does
            self._unread |= calm
            with suppress(LinkError):
                await self._link.push(invokes.JOURNAL_GREW, invokes.ONLY_PROGRESS if calm else b"")

    async def stream(self, prompt: invokes.Prompt) -> None:
        """As often as a real host journals text. Each batch ends with the time of its writing."""
        await asyncio.sleep(random.uniform(0, TEXT_SECONDS))
        while True:
            batch: list[events.Event] = [events.Text(text=f"{WORDS}at{time.monotonic():.2f} ")]
            if random.randrange(TOOL_EVERY) == 0:
                call = str(self._newest)
                batch.append(events.ToolCalled(call=call, tool="Read", summary="shop/orders.py"))
                batch.append(events.ToolFinished(call=call, ok=True))
            await self.write(prompt, *batch)
            await asyncio.sleep(TEXT_SECONDS)

    async def _linked(self, link: Link) -> None:
        self._link = link

    async def _greet(self, _link: Link, _body: bytes) -> bytes:
        greeting = invokes.Greeting(
            epoch="only", workstation=OFFER, unfinished=self._unfinished, newest=self._newest
        )
        return greeting.model_dump_json().encode()

    async def _read(self, _link: Link, body: bytes) -> bytes:
        after = invokes.ReadJournal.model_validate_json(body).after
        self._unread = False
        while self._journal and self._journal[0].number <= after:
            self._journal.popleft()
        return invokes.Entries(entries=tuple(self._journal), more=False).model_dump_json().encode()

    async def _take(self, _link: Link, body: bytes) -> bytes:
        arrived, prompt = time.monotonic(), invokes.Prompt.model_validate_json(body)
        self._unfinished.add(prompt.key)
        self.prompts.put_nowait((prompt, arrived))
        return invokes.Receipt().model_dump_json().encode()
