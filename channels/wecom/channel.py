"""One WeCom bot as a `Channel`."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass

from cards.card import Card
from channels.protocol import (
    Address,
    Attachment,
    Capabilities,
    Channel,
    Inlet,
    Rate,
    RejectedError,
    UnavailableError,
    Upload,
)
from channels.wecom import media, render
from channels.wecom.chats import Chats
from channels.wecom.connection import Connection, Timing
from channels.wecom.intake import Intake
from channels.wecom.progress import Progress
from channels.wecom.sending import Sending
from channels.wecom.settings import WeComSettings


@dataclass(frozen=True)
class Running:
    chats: Chats
    sending: Sending
    progress: Progress


class WeComChannel(Channel):
    """WeCom has neither reactions nor typing, so the progress card is the first sign of work."""

    capabilities = Capabilities(
        edits=False,
        streams=True,
        deletes=False,
        max_upload=20_000_000,
        progress_seconds=6,
        slowest_progress_seconds=20,
        # WeCom allows 30 and 1,000, but a card with buttons may take two messages.
        chat_rates=(Rate(24, 60), Rate(900, 3600)),
    )
    fits = staticmethod(render.fits)

    def __init__(self, settings: WeComSettings, timing: Timing | None = None) -> None:
        self._timing = timing or Timing()
        self._connection = Connection(settings, self._timing)
        self._running: Running | None = None

    async def run(self, inlet: Inlet) -> None:
        chats = Chats(self._connection, inlet)
        intake = Intake(chats, self._timing)
        self._running = Running(chats, Sending(chats), Progress(chats, self._timing.stream))
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(intake.run())  # it outlives an eviction, so no restart fights back
            await self._connection.run(intake.receive, inlet.report)

    async def send(self, to: Address, card: Card, key: str) -> str:
        if card.kind == "progress":
            await self.edit(to, key, card)
        else:
            await self._parts().sending.send(to.chat, card, key)
        return key  # WeCom gives a sent message no id

    async def edit(self, to: Address, message: str, card: Card) -> None:
        if card.kind != "progress":
            raise RejectedError("WeCom can change only a progress card.")
        self._parts().chats.remember_progress(message, card)
        if card.tone in ("working", "attention"):
            await self._parts().progress.show(to.chat, message, render.text(card))
        else:
            await self._parts().progress.finish(message, render.text(card))

    async def send_file(self, to: Address, upload: Upload, key: str) -> str:
        if not 0 < len(upload.data) <= self.capabilities.max_upload:
            raise RejectedError("WeCom takes neither an empty file nor one over 20 MB.")
        await self._parts().chats.push(
            to.chat, await media.upload_message(self._connection, upload)
        )
        return key

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        return media.download(attachment, self._timing.transfer)

    def _parts(self) -> Running:
        if not self._running:
            raise UnavailableError("WeCom is not connected.")
        return self._running
