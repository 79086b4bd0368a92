"""Stores what arrives. WeCom sends nothing twice, so a failure to store is retried here."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from channels.backoff import Retries
from channels.protocol import Address, ChannelError, Press, Sender
from channels.tencent.recent import recall
from channels.wecom import media, render
from channels.wecom.chats import Chats, Latest, latest_note
from channels.wecom.connection import Timing
from channels.wecom.messages import bots_name, read_message, words
from channels.wecom.wire import Callback, Event

log = logging.getLogger(__name__)

BACKLOG = 1000  # events; past it, the socket is not read
TRIES = 20  # minutes of them, but one that can never be stored must not block the rest
NAME_NOTE = "name"
Queue = asyncio.Queue[tuple[str, Callback]]


class Intake:
    def __init__(self, chats: Chats, timing: Timing) -> None:
        self._chats = chats
        self._connection = chats.connection
        self._inlet = chats.inlet
        self._timing = timing
        self._messages: Queue = asyncio.Queue(BACKLOG)
        self._clicks: Queue = asyncio.Queue(BACKLOG)  # apart, since each has five seconds

    async def receive(self, request: str, callback: Callback) -> None:
        if not callback.sender:
            log.warning("Skipping a WeCom event that names no sender")
        elif not callback.event:
            await self._messages.put((request, callback))
        elif callback.event.eventtype == "template_card_event":
            await self._clicks.put((request, callback))

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._work(self._messages, self._message))
            tasks.create_task(self._work(self._clicks, self._click))

    async def _work(self, queue: Queue, take: Callable[[str, Callback], Awaitable[None]]) -> None:
        while True:
            request, callback = await queue.get()
            retries = Retries(self._timing.backoff)
            for _ in range(TRIES):
                try:
                    await take(request, callback)
                    break
                except Exception as failure:
                    log.exception("Could not store WeCom's event %s", callback.msgid)
                    await retries.wait_after(failure)

    async def _message(self, request: str, callback: Callback) -> None:
        own = await self._chats.card_saying(words(callback.quote)) if callback.quote else None
        name = bots_name(callback) or await self._inlet.note(NAME_NOTE) or ""
        message = read_message(callback, own, name)
        files = (media.named(each, self._timing.naming) for each in message.attachments)
        message = replace(message, attachments=tuple(await asyncio.gather(*files)))
        latest = Latest(request=request, direct=callback.direct).model_dump_json()
        notes = {latest_note(callback.chat): latest} | ({NAME_NOTE: name} if name else {})
        await self._inlet.accept(message, notes=notes)

    async def _click(self, request: str, callback: Callback) -> None:
        event, user = callback.event or Event(), callback.sender
        click, where = event.template_card_event or event, Address(callback.chat)
        await self._inlet.accept(Press(callback.msgid, where, Sender(user), click.event_key))
        if shown := await recall(self._inlet, click.task_id):
            update = {
                "response_type": "update_template_card",
                "userids": [user],
                "template_card": render.pressed(json.loads(shown), click.event_key),
            }
            with suppress(ChannelError):  # too late; the outcome follows as a message anyway
                await self._connection.call("aibot_respond_update_msg", update, request)
