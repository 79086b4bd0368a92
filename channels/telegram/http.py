"""Carries the library's requests over aiohttp, at a fraction of the CPU that its httpx takes."""

import json
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from telegram.error import NetworkError, TelegramError
from telegram.request import BaseRequest, RequestData
from yarl import URL


class Requests(BaseRequest):
    """The library's HTTP transport. It has no deadline, since `Api.call` sets one."""

    def __init__(self, base: str) -> None:
        self._proxy = _proxy_for(URL(base))
        self._session: aiohttp.ClientSession | None = None

    @property
    def read_timeout(self) -> None:
        return None

    @staticmethod
    def parse_json_payload(payload: bytes) -> dict[str, Any]:
        """The library's own logs a traceback for each error page of an outage."""
        try:
            parsed: dict[str, Any] = json.loads(payload.decode(errors="replace"))
        except ValueError:
            raise TelegramError("Invalid server response") from None
        return parsed

    async def initialize(self) -> None:
        if self._session is None or self._session.closed:
            self._session = aiohttp.ClientSession(
                proxy=self._proxy, timeout=aiohttp.ClientTimeout(total=None)
            )

    async def shutdown(self) -> None:
        if self._session:
            await self._session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        *_timeouts: object,
        **_named_timeouts: object,
    ) -> tuple[int, bytes]:
        assert self._session, "`Api.call` initializes first"
        form = _form(request_data) if request_data else None
        try:
            async with self._session.request(method, url, data=form, allow_redirects=False) as got:
                return got.status, await got.read()
        except aiohttp.ClientError as error:  # whose text may quote a proxy's password
            raise NetworkError(type(error).__name__) from None


def _form(asked: RequestData) -> aiohttp.FormData:
    form = aiohttp.FormData(asked.json_parameters, quote_fields=False)
    for field, (name, content, media_type) in asked.multipart_data.items():
        form.add_field(field, content, filename=name, content_type=media_type)
    return form


def _proxy_for(base: URL) -> str | None:
    """Read once: aiohttp's `trust_env` would read it for each request, and ignores ALL_PROXY."""
    proxies = {} if proxy_bypass(base.host or "") else getproxies()
    proxy = proxies.get(base.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"
