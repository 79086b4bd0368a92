"""The page's HTTP API. A login is a bearer token: a cookie would reach every port of the host."""

import asyncio
from collections.abc import Callable
from typing import Annotated, TypeVar

from aiohttp import web
from pydantic import Field, TypeAdapter, ValidationError

from channels.protocol import Inlet
from channels.web.feed import Feed
from channels.web.files import Files
from channels.web.guards import RateLimit
from channels.web.history import History
from channels.web.intake import Intake
from channels.web.logins import Logins
from channels.web.settings import WebSettings
from channels.web.wire import ID, MAX_FILE_BYTES, MAX_JSON_BYTES, Act, Login, Seen

T = TypeVar("T")

LOGINS_PER_MINUTE = 20
_BODY_SECONDS = 600
_ACT: TypeAdapter[Act] = TypeAdapter(Annotated[Act, Field(discriminator="act")])


class Api:
    def __init__(
        self, logins: Logins, history: History, files: Files, inlet: Inlet, settings: WebSettings
    ) -> None:
        self._logins = logins
        self._history = history
        self._files = files
        self._settings = settings
        self._intake = Intake(history, files, inlet)
        self._feed = Feed(history, logins, inlet.menu)
        self._rate_limit = RateLimit(LOGINS_PER_MINUTE)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/login", self._sign_in),
            web.delete("/api/login", self._sign_out),
            web.post("/api/links", self._invite),
            web.get("/api/feed", self._feed.serve),
            web.post("/api/acts", self._act),
            web.post("/api/seen", self._seen),
            web.put(f"/api/files/{{id:{ID}}}", self._upload),
            web.get(f"/api/files/{{id:{ID}}}", self._download),
        ]

    async def _user(self, request: web.Request) -> str:
        user = await self._logins.user(_token(request))
        if user is None:
            raise web.HTTPUnauthorized(text="Open a login link first.")
        return user

    async def _sign_in(self, request: web.Request) -> web.Response:
        self._rate_limit.check()
        login = await _parsed(request, Login.model_validate_json)
        redeemed = await self._logins.redeem(login.secret)
        if redeemed is None:
            raise web.HTTPUnauthorized(text="This link is used or expired.")
        user, token = redeemed
        return web.json_response({"user": user, "token": token})

    async def _sign_out(self, request: web.Request) -> web.Response:
        await self._logins.end(_token(request))
        return web.Response(status=204)

    async def _invite(self, request: web.Request) -> web.Response:
        secret = await self._logins.invite(await self._user(request))
        return web.json_response({"link": self._settings.link(secret)})

    async def _act(self, request: web.Request) -> web.Response:
        user = await self._user(request)
        await self._intake.take(user, await _parsed(request, _ACT.validate_json))
        return web.Response(status=204)

    async def _seen(self, request: web.Request) -> web.Response:
        user = await self._user(request)
        for entry in (await _parsed(request, Seen.model_validate_json)).entries:
            await self._history.mark_received(user, entry)
        return web.Response(status=204)

    async def _upload(self, request: web.Request) -> web.Response:
        user = await self._user(request)
        await self._files.put(user, request.match_info["id"], await _body(request, MAX_FILE_BYTES))
        return web.Response(status=204)

    async def _download(self, request: web.Request) -> web.Response:
        data = await self._files.read(await self._user(request), request.match_info["id"])
        if data is None:
            raise web.HTTPNotFound(text="This file is no longer kept.")
        inert = {
            "Content-Disposition": "attachment",
            "Content-Security-Policy": "sandbox; default-src 'none'",
        }
        return web.Response(body=data, content_type="application/octet-stream", headers=inert)


def _token(request: web.Request) -> str:
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


async def _body(request: web.Request, limit: int) -> bytes:
    if (size := request.content_length or 0) > limit:
        raise web.HTTPRequestEntityTooLarge(limit, size)
    async with asyncio.timeout(_BODY_SECONDS):
        return await request.clone(client_max_size=limit).read()


async def _parsed(request: web.Request, parse: Callable[[bytes], T]) -> T:
    try:
        return parse(await _body(request, MAX_JSON_BYTES))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "body"
        raise web.HTTPBadRequest(text=f"{place}: {first['msg']}") from error
