"""Requests to Tencent's servers, and the encrypted files that they hand out."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
from cryptography.hazmat.primitives.ciphers import CipherContext

from channels.network import unreachable
from channels.protocol import RejectedError, UnavailableError

MOST_PADDING = 32  # WeCom pads to two AES blocks


@asynccontextmanager
async def request(
    method: str, url: str, seconds: float, **options: Any
) -> AsyncIterator[aiohttp.ClientResponse]:
    """Each has a connection of its own, so none inherits a dead one. No error names the URL."""
    deadline = aiohttp.ClientTimeout(total=seconds)
    try:
        async with (
            aiohttp.ClientSession(timeout=deadline, trust_env=True) as session,
            session.request(method, url, **options) as response,
        ):
            if not response.ok:
                passing = response.status >= 500 or response.status in (408, 429)
                failure = UnavailableError if passing else RejectedError
                raise failure(f"Tencent's server answered HTTP {response.status}.")
            yield response
    except (TimeoutError, aiohttp.ClientError) as error:
        raise unreachable("Tencent's server", error) from None


async def download(url: str, cipher: CipherContext | None, seconds: float) -> AsyncIterator[bytes]:
    tail = b""
    async with request("GET", url, seconds) as response:
        async for chunk in response.content.iter_any():
            data = tail + (cipher.update(chunk) if cipher else chunk)
            tail = data[-MOST_PADDING:]
            yield data[:-MOST_PADDING]
    yield _unpadded(tail) if cipher else tail


def _unpadded(tail: bytes) -> bytes:
    if not tail or not tail[-1] or not tail.endswith(tail[-1:] * tail[-1]):
        raise RejectedError("The file arrived damaged. Send it again.")
    return tail[: -tail[-1]]
