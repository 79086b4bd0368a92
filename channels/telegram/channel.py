"""One Telegram bot as a `Channel`."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import telegram
from telegram import Bot, InputFile, LinkPreviewOptions
from telegram.constants import ChatAction, FileSizeLimit, ParseMode, ReactionEmoji

from cards.card import Card
from cards.text import printable
from channels.backoff import Backoff
from channels.protocol import (
    Address,
    Attachment,
    Capabilities,
    Channel,
    GoneError,
    Inlet,
    Rate,
    RejectedError,
    Upload,
)
from channels.telegram.api import TOO_BIG, Api, MigratedError, UnchangedError
from channels.telegram.polling import Poller
from channels.telegram.render import fits, keyboard, render
from channels.telegram.settings import TelegramSettings

PICTURES = ("image/jpeg", "image/png", "image/webp")
MAX_DOWNLOAD = 20 * 1024 * 1024


@dataclass(frozen=True)
class Timing:
    poll: int = 25
    call: float = 15  # also how late a poll may be before it counts as dead
    transfer: float = 300  # on top of `call`, for a file
    backoff: Backoff = field(default_factory=Backoff)


class TelegramChannel(Channel):
    """The Bot API has no idempotent send, so `key` goes unused."""

    capabilities = Capabilities(
        max_upload=int(FileSizeLimit.FILESIZE_UPLOAD),
        progress_seconds=2,
        slowest_progress_seconds=10,
        chat_rates=(Rate(3, 3),),
        group_rates=(Rate(20, 60),),
        bot_rates=(Rate(30, 1),),
    )
    fits = staticmethod(fits)

    def __init__(self, settings: TelegramSettings, timing: Timing | None = None) -> None:
        self._timing = timing or Timing()
        self._api = Api(settings, self._timing.call)

    async def run(self, inlet: Inlet) -> None:
        try:
            await Poller(self._api, inlet, self._timing.poll, self._timing.backoff).run()
        finally:
            await self._api.close()

    async def send(self, to: Address, card: Card, key: str) -> str:
        return await self._post(
            to,
            lambda bot, chat: bot.send_message(
                chat,
                render(card),
                message_thread_id=_topic(to),
                parse_mode=ParseMode.HTML,
                reply_markup=keyboard(card),
                link_preview_options=LinkPreviewOptions(is_disabled=True),
                disable_notification=card.kind == "progress",
            ),
        )

    async def edit(self, to: Address, message: str, card: Card) -> None:
        with suppress(UnchangedError):
            async with self._api.call() as bot:
                await bot.edit_message_text(
                    render(card),
                    to.chat,
                    int(message),
                    parse_mode=ParseMode.HTML,
                    reply_markup=keyboard(card),
                    link_preview_options=LinkPreviewOptions(is_disabled=True),
                )

    async def delete(self, to: Address, message: str) -> None:
        async with self._api.call() as bot:
            await bot.delete_message(to.chat, int(message))

    async def send_file(self, to: Address, upload: Upload, key: str) -> str:
        if len(upload.data) > self.capabilities.max_upload:
            raise RejectedError("Telegram lets a bot send at most 50 MB.")
        file, topic = InputFile(upload.data, printable(upload.name)), _topic(to)
        if upload.media_type in PICTURES and len(upload.data) <= FileSizeLimit.PHOTOSIZE_UPLOAD:
            with suppress(RejectedError):  # a very tall screenshot, say, still goes as a document
                return await self._post(
                    to,
                    lambda bot, chat: bot.send_photo(chat, file, message_thread_id=topic),
                    self._timing.transfer,
                )
        return await self._post(
            to,
            lambda bot, chat: bot.send_document(chat, file, message_thread_id=topic),
            self._timing.transfer,
        )

    async def acknowledge(self, to: Address, message: str) -> None:
        try:
            async with self._api.call() as bot:
                await bot.set_message_reaction(to.chat, int(message), ReactionEmoji.EYES)
        except (RejectedError, GoneError):  # a group may forbid reactions
            async with self._api.call() as bot:
                await bot.send_chat_action(to.chat, ChatAction.TYPING, message_thread_id=_topic(to))

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        if (attachment.size or 0) > MAX_DOWNLOAD:
            raise RejectedError(TOO_BIG)
        async with self._api.call(self._timing.transfer) as bot:
            data = await (await bot.get_file(attachment.ref)).download_as_bytearray()
        yield bytes(data)

    async def _post(
        self,
        to: Address,
        send: Callable[[Bot, str], Awaitable[telegram.Message]],
        extra_seconds: float = 0,
    ) -> str:
        try:
            async with self._api.call(extra_seconds) as bot:
                return str((await send(bot, to.chat)).message_id)
        except MigratedError as moved:  # the gateway is yet to hear of it
            return await self._post(replace(to, chat=moved.chat), send, extra_seconds)


def _topic(address: Address) -> int | None:
    return int(address.thread) if address.thread else None
