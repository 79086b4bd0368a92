"""The long poll: updates are stored first, and confirmed by the offset of the next request."""

import asyncio
import logging
import re
import time
from contextlib import suppress
from typing import Any

from telegram import BotCommand, Update, User

from channels.backoff import Backoff, Retries
from channels.protocol import ChannelError, Inbound, Inlet, Press, RejectedError
from channels.telegram.api import Api, SecondPollerError, WebhookError
from channels.telegram.updates import read_update, salvage

log = logging.getLogger(__name__)

# Named on every poll, since Telegram otherwise keeps whatever an earlier program asked for.
UPDATE_KINDS = ("message", "edited_message", "callback_query")
# Update ids restart after an idle week, when an old offset would confirm updates unseen. Nothing
# older than a day is left to confirm.
OFFSET_SECONDS = 24 * 3600


class Poller:
    def __init__(self, api: Api, inlet: Inlet, poll_seconds: int, backoff: Backoff) -> None:
        self._api = api
        self._inlet = inlet
        self._poll_seconds = poll_seconds
        self._backoff = backoff

    async def run(self) -> None:
        me = await self._identify()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._publish_menu())
            await self._receive(me, tasks)

    async def _identify(self) -> User:
        retries = Retries(self._backoff)
        while True:
            try:
                async with self._api.call() as bot:
                    return await bot.get_me()
            except ChannelError as failure:
                await self._recover(failure, retries)

    async def _receive(self, me: User, tasks: asyncio.TaskGroup) -> None:
        key = f"offset:{me.id}"
        cursor = await self._inlet.note(key)
        retries, wait = Retries(self._backoff), 0
        while True:
            try:
                updates = await self._poll(_offset(cursor), wait)
            except ChannelError as failure:
                # A poll that does not wait shows recovery at once, but would miss a rival.
                wait = self._poll_seconds if isinstance(failure, SecondPollerError) else 0
                await self._recover(failure, retries)
                continue
            self._inlet.report(None)
            retries.succeeded()
            wait, cursor = self._poll_seconds, None
            if updates:
                cursor = f"{updates[-1]['update_id'] + 1} {time.time():.0f}"
                events = [event for update in updates if (event := _read(update, me))]
                await self._inlet.accept(*events, notes={key: cursor})
                for press in (event for event in events if isinstance(event, Press)):
                    tasks.create_task(self._stop_spinner(press))

    async def _poll(self, offset: int | None, wait: int) -> list[dict[str, Any]]:
        asked = {"offset": offset, "timeout": wait, "allowed_updates": UPDATE_KINDS}
        async with self._api.call(wait) as bot:
            # `get_updates` fails a whole batch for one odd update.
            return list(await bot.do_api_request("getUpdates", asked))

    async def _recover(self, failure: ChannelError, retries: Retries) -> None:
        self._inlet.report(str(failure))
        if isinstance(failure, WebhookError):
            log.warning("Removing the bot's webhook, which keeps its messages from being polled")
            with suppress(ChannelError):  # the next poll meets the webhook again
                async with self._api.call() as bot:
                    await bot.delete_webhook(drop_pending_updates=False)
        await retries.wait_after(failure)

    async def _stop_spinner(self, press: Press) -> None:
        with suppress(ChannelError):  # a press that waited out an outage is too old to answer
            async with self._api.call() as bot:
                await bot.answer_callback_query(press.id)

    async def _publish_menu(self) -> None:
        entries = [e for e in self._inlet.menu if re.fullmatch(r"[a-z0-9_]{1,32}", e.command)][:100]
        retries = Retries(self._backoff)
        while True:
            try:
                for language, code in (("en", None), ("zh", "zh")):
                    menu = [BotCommand(e.command, e.summaries[language][:256]) for e in entries]
                    async with self._api.call() as bot:
                        await bot.set_my_commands(menu, language_code=code)
                return
            except RejectedError as failure:
                log.warning("The command menu is not set. %s", failure)
                return
            except ChannelError as failure:
                await retries.wait_after(failure)


def _offset(cursor: str | None) -> int | None:
    if not cursor:
        return None
    offset, stored_at = map(int, cursor.split())
    return offset if time.time() - stored_at < OFFSET_SECONDS else None


def _read(update: dict[str, Any], me: User) -> Inbound | None:
    try:
        return read_update(Update.de_json(update, None), me)
    except Exception as failure:  # whatever is wrong with it, the rest must get through
        log.warning("Cannot read all of update %s: %r", update["update_id"], failure)
        message = update.get("message")
        return salvage(message, me) if isinstance(message, dict) else None
