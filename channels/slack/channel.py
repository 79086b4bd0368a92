"""One Slack app as a `Channel`."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial

from cards.card import Card
from cards.text import printable
from channels.backoff import Retries
from channels.protocol import (
    Address,
    Attachment,
    Capabilities,
    Channel,
    ChannelError,
    Inlet,
    Message,
    Quoted,
    Rate,
    RejectedError,
    Upload,
)
from channels.slack import events, render
from channels.slack.api import ELSEWHERE, Api
from channels.slack.directory import Directory
from channels.slack.home import Home
from channels.slack.listeners import Listeners
from channels.slack.payloads import FileInfo, History, Identity, Post
from channels.slack.settings import SlackSettings, Timing
from channels.slack.socket_mode import SocketMode

TIMESTAMP = re.compile(r"\d+\.\d+")  # a message's id; a file's or a slash command's is not one
HISTORY_PAGE, HISTORY_PAGES = 200, 10


class SlackChannel(Channel):
    """The channel of one Slack app. Slack has no idempotent send, so `key` goes unused."""

    capabilities = Capabilities(
        dialogs=True,
        follows_threads=True,
        command_prefix="!",  # Slack refuses slash commands in threads
        max_upload=1_000_000_000,
        progress_seconds=3,
        slowest_progress_seconds=15,
        chat_rates=(Rate(3, 3),),
        bot_rates=(Rate(50, 60),),  # of `chat.update`, the tightest
    )
    fits = staticmethod(render.fits)

    def __init__(self, settings: SlackSettings, timing: Timing | None = None) -> None:
        self._timing = timing or Timing()
        self._api = Api(settings, self._timing)
        self._directory = Directory(self._api)

    async def run(self, inlet: Inlet) -> None:
        troubles: dict[str, str | None] = {}

        def report(part: str, trouble: str | None) -> None:
            troubles[part] = trouble
            if trouble or "socket" in troubles:  # a good token alone is not health
                inlet.report(next(filter(None, troubles.values()), None))

        me = await self._identify(partial(report, "token"))
        home = Home(self._api, inlet, self._timing.home)
        app = Listeners(self._api, self._directory, inlet, home, me, self._timing.hurry).app()
        socket = SocketMode(self._api, app, self._timing, partial(report, "socket"))
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(home.run())
            tasks.create_task(socket.run())
            while True:  # the socket stays up whatever becomes of the bot token
                await asyncio.sleep(self._timing.recheck)
                await self._identify(partial(report, "token"))

    async def send(self, to: Address, card: Card, key: str) -> str:
        chat, content = await self._directory.conversation(to.chat), render.message(card)
        async with self._api.call() as slack:
            posted = await slack.chat_postMessage(
                channel=chat,
                thread_ts=to.thread or None,
                mrkdwn=False,
                unfurl_links=False,
                unfurl_media=False,
                **content,
            )
        return str(posted["ts"])

    async def edit(self, to: Address, message: str, card: Card) -> None:
        chat, content = await self._directory.conversation(to.chat), render.message(card)
        async with self._api.call() as slack:
            await slack.chat_update(channel=chat, ts=message, **content)

    async def delete(self, to: Address, message: str) -> None:
        chat = await self._directory.conversation(to.chat)
        async with self._api.call() as slack:
            if TIMESTAMP.fullmatch(message):
                await slack.chat_delete(channel=chat, ts=message)
            else:
                await slack.files_delete(file=message)

    async def send_file(self, to: Address, upload: Upload, key: str) -> str:
        if not 0 < len(upload.data) <= self.capabilities.max_upload:
            raise RejectedError("Slack takes no file that is empty or over 1 GB.")
        chat = await self._directory.conversation(to.chat)
        async with self._api.call(self._timing.transfer) as slack:
            shared = await slack.files_upload_v2(
                file=upload.data,
                filename=printable(upload.name),
                channel=chat,
                thread_ts=to.thread or None,
            )
            return str(shared["file"]["id"])

    async def acknowledge(self, to: Address, message: str) -> None:
        if TIMESTAMP.fullmatch(message):
            async with self._api.call() as slack:
                await slack.reactions_add(channel=to.chat, timestamp=message, name="eyes")

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        # In a channel shared between workspaces, an event has only the file's id.
        file = (await self._api.read("files.info", FileInfo, file=attachment.ref)).file
        if file.is_external:
            raise RejectedError(ELSEWHERE)
        async for chunk in self._api.fetch(file.url_private):
            yield chunk

    async def earlier(self, message: Message) -> Sequence[Quoted]:
        if message.address.thread in ("", message.id):
            return ()
        me, _ = await self._api.identify()
        posts = await self._thread(message.address, before=message.id)
        involved = (user for post in reversed(posts) for user in events.involved(post))
        people = await self._directory.people(involved, self._timing.call)
        return tuple(events.read_history(posts, me, people))

    async def _thread(self, address: Address, before: str) -> list[Post]:
        posts: dict[str, Post] = {}  # each page repeats the thread's first message
        asked = {"channel": address.chat, "ts": address.thread, "limit": HISTORY_PAGE}
        for _ in range(HISTORY_PAGES):
            page = await self._api.read("conversations.replies", History, None, **asked)
            posts |= {post.ts: post for post in page.messages if post.ts < before}
            if not page.cursor:
                break
            asked["cursor"] = page.cursor
        return list(posts.values())

    async def _identify(self, report: Callable[[str | None], None]) -> Identity:
        retries = Retries(self._timing.backoff)
        while True:
            try:
                me, trouble = await self._api.identify()
            except ChannelError as failure:
                report(str(failure))
                await retries.wait_after(failure)
            else:
                report(trouble)
                return me
