"""Stores what arrives. WeCom sends nothing twice, so a failure to store is retried here."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from channels.backoff import Retries
from channels.protocol import Address, ChannelError, Inlet, Press, Sender
from channels.tencent.recent import recall
from channels.wecom import media, render
from channels.wecom.chats import Latest, latest_note
from channels.wecom.connection import Connection, Timing
from channels.wecom.messages import fingerprint, read_message, words
from channels.wecom.wire import Callback, Event

log = logging.getLogger(__name__)

BACKLOG = 1000  # events; past it, the socket is not read
TRIES = 20  # minutes of them, but one that can never be stored must not block the rest
Queue = asyncio.Queue[tuple[str, Callback]]


class Intake:
    def __init__(self, connection: Connection, inlet: Inlet, timing: Timing) -> None:
        self._connection = connection
        self._inlet = inlet
        self._timing = timing
        self._messages: Queue = asyncio.Queue(BACKLOG)
        self._clicks: Queue = asyncio.Queue(BACKLOG)  # apart, since each has five seconds

    async def receive(self, request: str, callback: Callback) -> None:
        if not callback.event:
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
        own = callback.quote and await recall(self._inlet, fingerprint(words(callback.quote)))
        message = read_message(callback, quotes_bot=bool(own))
        files = (media.named(each, self._timing.naming) for each in message.attachments)
        message = replace(message, attachments=tuple(await asyncio.gather(*files)))
        latest = Latest(request=request, direct=callback.direct).model_dump_json()
        await self._inlet.accept(message, notes={latest_note(callback.chat): latest})

    async def _click(self, request: str, callback: Callback) -> None:
        event, user = callback.event or Event(), callback.sender.userid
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
