"""Runs one channel: its intake, its signs of receipt and its delivery."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from functools import partial

from cards.card import Card
from cards.wording import LANGUAGES, Words
from channels.protocol import Channel, ChannelError, Inbound, MenuEntry, Message, Press
from gateway.calls import GatewayInfo
from gateway.delivery import moves
from gateway.delivery.desired import Chat
from gateway.delivery.loop import Delivery
from gateway.delivery.typing_indicator import keep_typing
from gateway.intake.inbox import Inbox
from gateway.model import Place
from gateway.people import people, quota_notice
from gateway.sessions import overview
from gateway.store.tables import notes
from gateway.store.transaction import Store, Tx
from gateway.views.phrases import notice
from relay.files import Blobs
from storage.migrate import StoreError

log = logging.getLogger(__name__)

RESTART_SECONDS = 5
RECEIPT_SENDERS = 4
MOST_RECEIPTS = 50  # waiting at once; more are left out, since the answers say as much


class Bot:
    """The `Inlet` of its channel."""

    def __init__(
        self, store: Store, blobs: Blobs, gateway: GatewayInfo, name: str, channel: Channel
    ) -> None:
        self._store = store
        self._name = name
        self._channel = channel
        self._inbox = Inbox(name, channel.capabilities, gateway)
        on_quota = partial(quota_notice.announce, channel=name, channels=gateway.channels)
        self._delivery = Delivery(store, blobs, name, channel, on_quota)
        self._receipts: asyncio.Queue[Message] = asyncio.Queue(MOST_RECEIPTS)
        self._trouble: str | None = "connecting"
        self.menu: Sequence[MenuEntry] = [
            MenuEntry(each.name, {code: Words(code)(f"help.{each.name}") for code in LANGUAGES})
            for each in gateway.handlers.listed
        ]

    @property
    def trouble(self) -> str | None:
        return self._trouble or self._delivery.trouble

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._receive())
            tasks.create_task(self._delivery.run())
            tasks.create_task(keep_typing(self._store, self._name, self._channel))
            for _ in range(RECEIPT_SENDERS):
                tasks.create_task(self._acknowledge())

    async def accept(self, *events: Inbound, notes: Mapping[str, str] | None = None) -> None:
        for message in await self._store.run(self._take, events, notes or {}):
            if not self._receipts.full():
                self._receipts.put_nowait(message)

    async def note(self, key: str) -> str | None:
        return await self._store.run(notes.read, self._note_id(key))

    async def overview(self, user: str) -> Card:
        return await self._store.run(self._overview, user)

    def report(self, trouble: str | None) -> None:
        if trouble != self._trouble:
            level = logging.WARNING if trouble else logging.INFO
            log.log(level, "Channel %s: %s", self._name, trouble or "receiving")
        self._trouble = trouble

    async def _receive(self) -> None:
        while True:
            # A task of its own: a channel that fails while it is cancelled must not be restarted.
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._receive_until_failure())
            await asyncio.sleep(RESTART_SECONDS)

    async def _receive_until_failure(self) -> None:
        try:
            await self._channel.run(self)
        except (ChannelError, StoreError) as error:
            self.report(str(error))
        except Exception:
            log.exception("Channel %s failed", self._name)
            self.report("failed and is being restarted; the gateway's log says why")

    async def _acknowledge(self) -> None:
        while True:
            message = await self._receipts.get()
            try:
                self._store.database.vouch()
                await self._channel.acknowledge(message.address, message.id)
            except Exception as error:
                log.debug("No sign of receipt on %s: %s", self._name, error)

    def _take(self, tx: Tx, events: Sequence[Inbound], kept: Mapping[str, str]) -> list[Message]:
        for key, value in kept.items():
            notes.write(tx, self._note_id(key), value)
        new = [e for e in events if self._inbox.take(tx, e) and isinstance(e, Message)]
        pressed_in = {e.address.chat for e in events if isinstance(e, Press)}
        for where in pressed_in | {message.address.chat for message in new}:
            chat = moves.first_id(tx, Chat(self._name, where))
            self._delivery.heard(tx, Chat(self._name, chat))
        return new

    def _overview(self, tx: Tx, user: str) -> Card:
        if not (person := people.identify(tx, self._name, user)):
            return notice(Words()("chat.stranger", account=f"{self._name}:{user}"))
        place = Place(self._name, user, prefix=self._channel.capabilities.command_prefix)
        return Card("Orcalink", overview.everything(tx, person, place))

    def _note_id(self, key: str) -> str:
        return f"channel {self._name} {key}"
