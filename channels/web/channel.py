"""The web chat as the gateway sees it."""

import asyncio
import hashlib
import json
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import asdict

from aiohttp import web
from pydantic import TypeAdapter

from cards.card import Amendment, Card
from cards.text import printable
from channels.protocol import (
    Address,
    Attachment,
    Capabilities,
    Channel,
    GoneError,
    Inlet,
    RejectedError,
    Surroundings,
    UnavailableError,
    Upload,
)
from channels.web.api import Api
from channels.web.files import Files
from channels.web.guards import guard
from channels.web.history import History
from channels.web.listener import listening
from channels.web.logins import Logins
from channels.web.settings import WebSettings
from channels.web.site import site_routes
from channels.web.tables import MIGRATIONS
from channels.web.wire import Entry, File
from storage.migrate import StoreError

_CARD = TypeAdapter(Card)
_MAX_CARD_CHARACTERS = 500_000
_PRUNE_SECONDS = 3600


class WebChannel(Channel):
    capabilities = Capabilities(dialogs=True, keeps_history=True, progress_seconds=0.5)

    def __init__(self, settings: WebSettings, surroundings: Surroundings) -> None:
        self._settings = settings
        self._surroundings = surroundings
        self._open: tuple[History, Files] | None = None

    async def run(self, inlet: Inlet) -> None:
        here = self._surroundings
        async with here.open_store(here.folder / "chat.sqlite", MIGRATIONS) as database:
            history, files = await History.open(database), Files(database)
            logins = Logins(database, here.users)
            api = Api(logins, history, files, inlet, self._settings)
            app = web.Application()
            guard(app, self._settings.addresses)
            app.add_routes([*site_routes(), *api.routes()])
            self._open = history, files
            try:
                async with listening(app, self._settings.bound, here.name, inlet.report):
                    await self._welcome(logins, inlet)
                    while True:
                        await history.prune(time.time())
                        await files.prune(time.time())
                        await asyncio.sleep(_PRUNE_SECONDS)
            finally:
                self._open = None

    def fits(self, card: Card) -> bool:
        return len(_json(card)) <= _MAX_CARD_CHARACTERS

    async def send(self, to: Address, card: Card, key: str) -> str:
        card = self._storable(card)
        entry = Entry(id=_id(key), thread=to.thread, at=time.time(), from_bot=True, card=card)
        with self._store() as (history, _):
            match card.confirms:
                case Amendment(message, None):  # the line that takes its place says it all
                    await history.remove(to.chat, message)
                    return entry.id
                case Amendment(message, str(text)):
                    await history.edit_text(to.chat, message, text)
            await history.add(to.chat, entry)
        return entry.id

    async def edit(self, to: Address, message: str, card: Card) -> None:
        card = self._storable(card)
        with self._store() as (history, _):
            if not await history.edit_card(to.chat, message, card):
                raise GoneError("the message is no longer kept")

    async def delete(self, to: Address, message: str) -> None:
        with self._store() as (history, _):
            await history.remove(to.chat, message)

    async def send_file(self, to: Address, upload: Upload, key: str) -> str:
        size = len(upload.data)
        if size > self.capabilities.max_upload:
            raise RejectedError("the file is too large")
        file = File(
            id=_id(key), name=printable(upload.name), media_type=upload.media_type, size=size
        )
        entry = Entry(id=file.id, thread=to.thread, at=time.time(), from_bot=True, files=(file,))
        with self._store() as (history, files):
            await files.put(to.chat, file.id, upload.data)
            await history.add(to.chat, entry)
        return entry.id

    async def acknowledge(self, to: Address, message: str) -> None:
        with self._store() as (history, _):
            await history.mark_received(to.chat, message)

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        user, _, file = attachment.ref.rpartition("/")
        with self._store() as (_history, files):
            data = await files.read(user, file)
        if data is None:
            raise GoneError("the file is no longer kept")
        yield data

    async def _welcome(self, logins: Logins, inlet: Inlet) -> None:
        here = self._surroundings
        for user in here.users:
            link = self._settings.link(await logins.invite(user))
            here.announce(f"Web chat for {user} (the link works once, within an hour): {link}")
        nobody = f'Nobody can sign in. Add "{here.name}:NAME" to the accounts of one of [people].'
        inlet.report(None if here.users else nobody)

    def _storable(self, card: Card) -> Card:
        if not self.fits(card):
            raise RejectedError("the card is too large")
        return _CARD.validate_json(_json(card))

    @contextmanager
    def _store(self) -> Iterator[tuple[History, Files]]:
        if self._open is None:
            raise UnavailableError("the web chat is not running")
        try:
            yield self._open
        except StoreError as error:
            raise UnavailableError(f"the web chat's store failed: {error}") from error


def _json(card: Card) -> str:
    return printable(json.dumps(asdict(card), ensure_ascii=False))


def _id(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]
