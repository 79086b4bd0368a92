"""The Web API client: calls get a deadline and the protocol's errors, and tokens stay at Slack."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Any, TypeVar
from urllib.request import proxy_bypass

import aiohttp
from pydantic import BaseModel
from slack_sdk.errors import SlackClientError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from channels.network import unreachable
from channels.protocol import (
    ChannelError,
    GoneError,
    RejectedError,
    ThrottledError,
    UnavailableError,
)
from channels.slack.payloads import Identity, Json
from channels.slack.settings import SlackSettings, Timing

BAD_TOKEN = (
    *("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"),
    "not_allowed_token_type",
)
PASSING = (
    *("internal_error", "fatal_error", "service_unavailable", "request_timeout"),
    *("team_added_to_org", "org_login_required", "accesslimited"),
)
GONE = (
    *("message_not_found", "thread_not_found", "cant_update_message", "edit_window_closed"),
    *("cannot_reply_to_message", "restricted_action_thread_locked"),
    *("file_not_found", "file_deleted"),
)
BAD_BOT_TOKEN = (
    "Slack refuses `bot_token` ({}). Copy the Bot User OAuth Token from the app's "
    "OAuth & Permissions page, set it and restart."
)
BAD_APP_TOKEN = (
    "Slack refuses `app_token` ({}). On the app's Basic Information page, make an "
    "App-Level Token with the scope connections:write, set it and restart."
)
LACKS_SCOPE = (
    "The Slack app lacks the scope {}. Add it on the app's OAuth & Permissions page, "
    "and reinstall the app."
)
ELSEWHERE = "That file is kept outside Slack. Upload the file itself, or paste its text."
NOT_SLACK = "The answer is not Slack's. Check `api_base` and the proxy."

ModelT = TypeVar("ModelT", bound=BaseModel)


class BodyClient(AsyncWebClient):
    """Posts arguments as a form, which every method takes, where the SDK puts them in the URL.

    That keeps file names out of a proxy's log, and is all that Slack's imitations read.
    """

    async def api_call(self, api_method: str, **request: Any) -> AsyncSlackResponse:
        if params := request.get("params"):
            token = {"token": params.pop("token", None)}  # which the SDK moves to the header
            request |= {"http_verb": "POST", "data": params, "params": token}
        return await super().api_call(api_method, **request)


class Api:
    def __init__(self, settings: SlackSettings, timing: Timing) -> None:
        self._settings = settings
        self._timing = timing
        self._base = URL(str(settings.api_base).rstrip("/").removesuffix("/api"))
        log = logging.getLogger("channels.slack.sdk")
        log.setLevel(logging.ERROR)  # below that come whole messages and misleading advice
        self.client = BodyClient(
            settings.bot_token.get_secret_value(),
            base_url=str(self._base / "api/"),
            timeout=int(timing.transfer),
            logger=log,
            retry_handlers=[],  # a silent retry could post twice
        )
        if proxy_bypass(self._base.host or ""):  # the SDK reads HTTPS_PROXY, but not NO_PROXY
            self.client.proxy = None

    @asynccontextmanager
    async def call(self, seconds: float | None = None) -> AsyncIterator[AsyncWebClient]:
        try:
            async with asyncio.timeout(seconds or self._timing.call):
                yield self.client
        except (SlackClientError, aiohttp.ClientError, OSError) as failure:
            if isinstance(answer := getattr(failure, "response", None), AsyncSlackResponse):
                raise _refusal(answer) from None  # the cause may quote a token
            raise unreachable("Slack", failure) from None
        except (AttributeError, KeyError, TypeError, ValueError):
            raise UnavailableError(NOT_SLACK) from None

    async def read(
        self, method: str, shape: type[ModelT], seconds: float | None = None, **asked: object
    ) -> ModelT:
        async with self.call(seconds) as slack:
            return shape.model_validate((await slack.api_call(method, data=asked)).data)

    async def identify(self) -> tuple[Identity, str | None]:
        """Who the bot is, and what is wrong with its scopes."""
        async with self.call() as slack:
            answer = await slack.auth_test()
            me = Identity.model_validate(answer.data)
        if (granted := answer.headers.get("x-oauth-scopes")) is None:
            return me, None
        needed = set(manifest()["oauth_config"]["scopes"]["bot"])
        missing = sorted(needed - {scope.strip() for scope in granted.split(",")})
        return me, LACKS_SCOPE.format(", ".join(missing)) if missing else None

    async def socket_url(self) -> str:
        """Good for one connection."""
        async with self.call() as slack:
            token = self._settings.app_token.get_secret_value()
            return str(URL((await slack.apps_connections_open(app_token=token))["url"]))

    async def fetch(self, address: str) -> AsyncIterator[bytes]:
        """A private file. aiohttp leaves the token behind when a redirect changes the origin."""
        if not is_slacks(address, self._base):
            raise RejectedError(ELSEWHERE)
        bearer = {"Authorization": f"Bearer {self.client.token}"}
        deadline = aiohttp.ClientTimeout(self._timing.transfer, sock_read=self._timing.call)
        try:
            async with (
                aiohttp.ClientSession(timeout=deadline, proxy=self.client.proxy) as http,
                http.get(address, headers=bearer) as answer,
            ):
                _require_file(answer)
                async for chunk in answer.content.iter_any():
                    yield chunk
        except (aiohttp.ClientError, OSError) as failure:
            raise unreachable("Slack", failure) from None


def manifest() -> Json:
    return dict(json.loads((files("channels.slack") / "manifest.json").read_bytes()))


def is_slacks(address: str, base: URL) -> bool:
    try:
        url = URL(address)
    except ValueError:
        return False
    own = url.scheme == "https" and f".{url.host}".endswith((".slack.com", ".slack-gov.com"))
    return own or (url.scheme, url.host, url.port) == (base.scheme, base.host, base.port)


def _refusal(answer: AsyncSlackResponse) -> ChannelError:
    body = answer.data if isinstance(answer.data, dict) else {}
    code = str(body.get("error", ""))[:100]
    if answer.status_code == 429 or code in ("ratelimited", "rate_limited"):
        wait = answer.headers.get("Retry-After", "")
        return ThrottledError(int(wait) if wait.isdecimal() else 30)
    if answer.status_code >= 500 or code in PASSING:
        return UnavailableError(f"Slack is failing ({code or answer.status_code}). Wait for it.")
    if not code:
        return UnavailableError(NOT_SLACK)
    if answer.api_url.endswith("apps.connections.open"):
        return UnavailableError(BAD_APP_TOKEN.format(code))
    if code in BAD_TOKEN:
        return UnavailableError(BAD_BOT_TOKEN.format(code))
    if code == "missing_scope":
        # Cards wait for the scope, having no other way out. A file must not hold them up.
        kind = UnavailableError if "/chat." in answer.api_url else RejectedError
        return kind(LACKS_SCOPE.format(body.get("needed", "for this")))
    if code in ("not_in_channel", "channel_not_found"):
        return RejectedError(f"The bot is not in that conversation ({code}). Invite it there.")
    return (GoneError if code in GONE else RejectedError)(f"Slack refused: {code}")


def _require_file(answer: aiohttp.ClientResponse) -> None:
    if answer.status == 429 or answer.status >= 500:
        raise UnavailableError(f"Slack is failing ({answer.status}). Wait for it.")
    if answer.status == 404:
        raise GoneError("Slack no longer has that file. Send it again.")
    # A bot that may not read the file is led to the sign-in page, which answers 200.
    if not answer.ok or (answer.history and answer.content_type == "text/html"):
        raise RejectedError(LACKS_SCOPE.format("files:read"))
