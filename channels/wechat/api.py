"""Calls to iLink, with its failures as the gateway knows them."""

import base64
import hashlib
import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from channels.backoff import Backoff
from channels.protocol import HeldError, RejectedError, UnavailableError
from channels.tencent.http import request
from channels.wechat.wire import Reply

# The release of Tencent's own client whose protocol this one speaks.
BASE_INFO = {"channel_version": "2.4.9", "bot_agent": "Orcalink/1"}
APP_HEADERS = {"iLink-App-Id": "bot", "iLink-App-ClientVersion": str(0x020409)}
BUSY, NO_ALLOWANCE, STALE_TOKEN = -1, -2, -14

ReplyT = TypeVar("ReplyT", bound=Reply)


class StaleTokenError(UnavailableError):
    """The bot's token has lapsed. Only a new login is sure to mend it."""


@dataclass(frozen=True)
class Timing:
    poll: float = 35  # until the server names its own
    call: float = 15  # also how late a poll may be before it counts as dead
    transfer: float = 300
    login_step: float = 1
    login_code: float = 300  # the longest that one QR code is waited for
    login_pause: float = 3600  # after a round of codes that nobody scanned
    backoff: Backoff = field(default_factory=Backoff)


@dataclass(frozen=True)
class Api:
    base: str
    timing: Timing
    token: str = field(default="", repr=False)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.token.encode()).hexdigest()[:16]

    async def post(
        self, method: str, body: Mapping[str, object], reply: type[ReplyT], wait: float = 0
    ) -> ReplyT:
        headers = APP_HEADERS | {
            "AuthorizationType": "ilink_bot_token",
            "X-WECHAT-UIN": base64.b64encode(b"%d" % secrets.randbits(32)).decode(),
        }
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        payload = {**body, "base_info": BASE_INFO}
        return await self._call("POST", method, reply, wait, json=payload, headers=headers)

    async def get(self, method: str, query: Mapping[str, str], reply: type[ReplyT]) -> ReplyT:
        wait = self.timing.poll
        return await self._call("GET", method, reply, wait, params=query, headers=APP_HEADERS)

    async def _call(
        self, verb: str, method: str, model: type[ReplyT], wait: float, **options: Any
    ) -> ReplyT:
        url = f"{self.base.rstrip('/')}/ilink/bot/{method}"
        async with request(verb, url, self.timing.call + wait, **options) as response:
            data = await response.read()
        try:
            reply = model.model_validate(json.loads(data or "{}"))
        except ValueError:
            raise UnavailableError("WeChat's answer cannot be read. Check api_base.") from None
        codes = reply.ret, reply.errcode
        if STALE_TOKEN in codes:
            raise StaleTokenError("WeChat no longer accepts the bot's login.")
        if NO_ALLOWANCE in codes:
            raise HeldError("WeChat takes no more until the person writes again.")
        if any(codes):
            failure = UnavailableError if BUSY in codes else RejectedError
            raise failure(f"WeChat refused {method} with code {reply.ret or reply.errcode}.")
        return reply
