"""Completes each event with what it quotes, and commits it, in the order of arrival."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace

from channels.content import distinct
from channels.feishu.events import Arrival, read_event
from channels.feishu.history import Fetched, History
from channels.protocol import ChannelError, Inbound, Inlet, Message, Press, Quoted

log = logging.getLogger(__name__)

UNREADABLE = Fetched(Quoted("", "[A quoted message that could not be read]"), unread=("other",))


class Intake:
    def __init__(self, inlet: Inlet, history: History, bot: str, lookup_seconds: float) -> None:
        self._inlet = inlet
        self._history = history
        self._bot = bot
        self._lookup_seconds = lookup_seconds
        self._order = asyncio.Lock()

    async def take(self, payload: bytes) -> None:
        try:
            arrival = read_event(payload, self._bot)
        except ValueError as failure:  # it would be no better a second time
            log.warning("Skipping an event that cannot be read: %s", type(failure).__name__)
            return
        if not arrival:
            return
        if isinstance(arrival.event, Press):  # never sent again, so it waits for nothing
            await self._inlet.accept(arrival.event)
            return
        # Look-ups run side by side, so that a burst of them is still acknowledged in time.
        completing = asyncio.create_task(self._complete(arrival))
        try:
            async with self._order:
                await self._inlet.accept(await completing)
        finally:
            completing.cancel()

    async def _complete(self, arrival: Arrival) -> Inbound:
        if not (arrival.quotes and isinstance(arrival.event, Message)):
            return arrival.event
        try:
            async with asyncio.timeout(self._lookup_seconds):
                fetched = await self._history.message(arrival.quotes)
        except (ChannelError, TimeoutError) as failure:
            log.warning("Could not read a quoted message: %r", failure)
            fetched = []
        if not fetched and arrival.quotes == arrival.event.id:
            return replace(arrival.event, unread=("forward",))
        return _quoting(arrival.event, fetched or [UNREADABLE])


def _quoting(message: Message, fetched: Sequence[Fetched]) -> Message:
    """A file cannot carry a mention, so quoting it is how a group hands one to the bot."""
    files = [
        # Only the sender's own voice may become their prompt.
        replace(file, voice=file.voice and each.quoted.author_id == message.sender.id)
        for each in fetched
        for file in each.attachments
    ]
    return replace(
        message,
        quoted=(*message.quoted, *(each.quoted for each in fetched)),
        unread=distinct([*message.unread, *(kind for each in fetched for kind in each.unread)]),
        attachments=(*message.attachments, *files),
        addressed=message.addressed or bool(message.reply_to and fetched[0].quoted.from_bot),
    )
