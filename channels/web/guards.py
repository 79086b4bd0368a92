"""What every request must pass, and the headers that confine every response."""

import time
from collections import deque
from collections.abc import Sequence

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' blob:; media-src blob:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def guard(app: web.Application, addresses: Sequence[URL]) -> None:
    """Refuse other names for this server (DNS rebinding), and calls from other pages."""
    hosts = {address.host_port_subcomponent for address in addresses}
    origins = {f"{address.scheme}://{address.host_port_subcomponent}" for address in addresses}

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.headers.get("Host", "").lower() not in hosts:
            raise web.HTTPMisdirectedRequest(
                text="This is not the web chat's address. To use it, set it as public_url."
            )
        if not origins.issuperset(request.headers.getall("Origin", ())):
            raise web.HTTPForbidden(text="Only the web chat's own page may call it.")
        return await handler(request)

    async def confine(_request: web.Request, response: web.StreamResponse) -> None:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)

    app.middlewares.append(check)
    app.on_response_prepare.append(confine)


class RateLimit:
    """Lets a number of requests through in any minute, whoever sends them."""

    def __init__(self, per_minute: int) -> None:
        self._passed: deque[float] = deque(maxlen=per_minute)

    def check(self) -> None:
        now = time.monotonic()
        if len(self._passed) == self._passed.maxlen and now - self._passed[0] < 60:
            raise web.HTTPTooManyRequests(
                text="Too many attempts. Wait a minute.", headers={"Retry-After": "60"}
            )
        self._passed.append(now)
