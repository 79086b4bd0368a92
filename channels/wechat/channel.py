"""One WeChat bot as a `Channel`."""

import asyncio
from collections.abc import AsyncIterator

from cards.card import Card
from channels.protocol import (
    Address,
    Attachment,
    Capabilities,
    Channel,
    Inlet,
    Rate,
    Surroundings,
    UnavailableError,
    Upload,
)
from channels.wechat.api import Api, Timing
from channels.wechat.login import Login
from channels.wechat.media import download
from channels.wechat.polling import Poller
from channels.wechat.render import fits
from channels.wechat.sending import Recipient
from channels.wechat.settings import WeChatSettings


class WeChatChannel(Channel):
    capabilities = Capabilities(
        buttons=False, edits=False, deletes=False, chat_rates=(Rate(2, 1),), typing_seconds=5
    )
    fits = staticmethod(fits)

    def __init__(
        self, settings: WeChatSettings, surroundings: Surroundings, timing: Timing | None = None
    ) -> None:
        self._timing = timing or Timing()
        self._cdn = settings.cdn_base
        token = settings.token.get_secret_value() if settings.token else ""
        self._login = Login(Api(str(settings.api_base), self._timing, token), surroundings)
        self._online: tuple[Api, Inlet] | None = None
        self._tickets: dict[str, str] = {}  # for typing, by person

    async def run(self, inlet: Inlet) -> None:
        while True:
            # Tried after every pause too, since a token can recover from being called stale.
            if (api := self._login.current()).token:
                self._online = api, inlet
                try:
                    await Poller(api, inlet).run()
                finally:
                    self._online = None
            inlet.report("WeChat needs a login. Scan the QR code in the gateway's terminal.")
            if not await self._login.renew():
                inlet.report("WeChat needs a login. Restart the gateway for a new QR code.")
                await asyncio.sleep(self._timing.login_pause)

    async def send(self, to: Address, card: Card, key: str) -> str:
        return await (await self._recipient(to)).send(card, key)

    async def send_file(self, to: Address, upload: Upload, key: str) -> str:
        return await (await self._recipient(to)).send_file(self._cdn, upload, key)

    async def acknowledge(self, to: Address, message: str) -> None:
        ticket = self._tickets.pop(to.chat, None)  # one that fails is not used again
        self._tickets[to.chat] = await (await self._recipient(to)).show_typing(ticket)

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        return download(self._cdn, attachment, self._timing.transfer)

    async def _recipient(self, to: Address) -> Recipient:
        if not self._online:
            raise UnavailableError("WeChat is not logged in yet.")
        return await Recipient.of(*self._online, to.chat)
