"""A host whose journal the test writes, linked to a gateway through the real relay."""

import asyncio
import contextlib
from functools import partial

from gateway.sessions.outbox import order_types
from host_agent.api import events, invokes
from host_agent.api.values import Introduction, Workstation
from relay.files import Blobs
from relay.host_client import HostClient
from relay.identity import Identity
from relay.pairing import pair
from relay.transfer import file_handlers
from tests.support.waiting import until

OFFER = Workstation(
    name="laptop",
    projects=("shop", "Blog"),
    harnesses=("claude", "shell"),
    mode="ask",
    capacity=4,
    modes=("plan", "ask", "auto"),
)


class ScriptedHost:
    def __init__(self, folder, name="laptop"):
        self.identity = Identity.load_or_create(folder / "identity.pem")
        self.blobs = Blobs(folder / "files")
        self.offer = OFFER.model_copy(update={"name": name})
        self.journal = []
        self.orders = []
        self.replies = {}  # by type of order: a receipt, or an error to raise
        self.greeting = {"epoch": "first"}
        self._link = self.running = None
        self._taken = set()

    async def pair(self, invite):
        introduction = Introduction(name=self.offer.name).model_dump_json().encode()
        self.membership, _ = await pair(invite, self.identity, introduction)

    def connect(self):
        handlers = {name: partial(self._obey, kind) for name, kind in order_types().items()}
        handlers |= {invokes.Hello.name: self._greet, invokes.ReadJournal.name: self._read}
        handlers |= file_handlers(self.blobs, 10**8)
        client = HostClient(self.identity, self.membership, handlers=handlers, on_link=self._linked)
        self.running = asyncio.create_task(client.run())

    async def disconnect(self):
        if self.running:
            self.running.cancel()
            await asyncio.wait([self.running])
        self.running = None

    def got(self, kind):
        return [order for order in self.orders if isinstance(order, kind)]

    async def gets(self, kind):
        """The oldest order of this kind that no earlier call returned."""

        def look():
            return [order for order in self.got(kind) if order.key not in self._taken]

        order = (await until(f"a {kind.__name__} order", look))[0]
        self._taken.add(order.key)
        return order

    async def write(self, prompt, *happenings):
        for event in happenings:
            number = len(self.journal) + 1
            entry = events.Entry(
                number=number, session=prompt.session, turn=prompt.key, event=event
            )
            self.journal.append(entry)
        if self._link:
            with contextlib.suppress(Exception):
                await self._link.push(invokes.JOURNAL_GREW)

    async def answer(self, prompt, text, **more):
        ended = events.TurnEnded(outcome="done", answer=text, **more)
        await self.write(prompt, events.TurnStarted(), ended)

    async def _linked(self, link):
        self._link = link

    async def _greet(self, _link, _body):
        ended = {entry.turn for entry in self.journal if entry.event.kind == "turn_ended"}
        unfinished = [prompt.key for prompt in self.got(invokes.Prompt) if prompt.key not in ended]
        fields = {"workstation": self.offer, "unfinished": unfinished, "newest": len(self.journal)}
        return invokes.Greeting(**fields | self.greeting).model_dump_json().encode()

    async def _read(self, _link, body):
        entries = self.journal[invokes.ReadJournal.model_validate_json(body).after :]
        return invokes.Entries(entries=entries, more=False).model_dump_json().encode()

    async def _obey(self, kind, _link, body):
        self.orders.append(kind.model_validate_json(body))
        reply = self.replies.get(kind) or kind.reply()
        if isinstance(reply, Exception):
            raise reply
        return reply.model_dump_json().encode()
