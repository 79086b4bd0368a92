"""A device's WebSocket to the relay."""

import asyncio
import ipaddress
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from urllib.parse import urlsplit

import aiohttp

from relay.envelope import HEARTBEAT, MAX_FRAME, PATH, RELAY, Frame, Hello, Kind
from relay.errors import ErrorCode, LinkError

_CONNECT_TIMEOUT = 10
_SEND_TIMEOUT = 60
_CLOSE_TIMEOUT = 1
# Windows keep honest traffic far below this.
_MAX_UNSENT = 100_000


class Connection:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse, hello: Hello) -> None:
        self._socket = socket
        self._hello = hello
        self._unsent: asyncio.Queue[Frame] = asyncio.Queue()
        self._writer = asyncio.create_task(self._write())

    def send(self, frame: Frame) -> None:
        self._unsent.put_nowait(frame)

    async def receive(self) -> Frame:
        """The next frame, or LinkError when the connection is over."""
        try:
            message = await self._socket.receive()
        except (aiohttp.ClientError, OSError) as error:
            raise _lost() from error
        if message.type is not aiohttp.WSMsgType.BINARY or self._unsent.qsize() > _MAX_UNSENT:
            raise _lost()
        frame = Frame.decode(message.data)
        if frame.kind is Kind.ERROR and frame.src == RELAY:
            raise LinkError(frame.code, _explain(frame.code, self._hello.role))
        return frame

    async def close(self) -> None:
        self._writer.cancel()
        await asyncio.wait([self._writer])
        await self._close_socket()

    async def _write(self) -> None:
        with suppress(aiohttp.ClientError, OSError):
            while True:
                frame = await self._unsent.get()
                async with asyncio.timeout(_SEND_TIMEOUT):
                    await self._socket.send_bytes(frame.encode())
        await self._close_socket()

    async def _close_socket(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_TIMEOUT):
                await self._socket.close()


@asynccontextmanager
async def connect(
    url: str, hello: Hello, heartbeat: float = HEARTBEAT
) -> AsyncIterator[Connection]:
    """Dial the relay at the base address `url`, and be welcomed or raise LinkError."""
    async with AsyncExitStack() as stack:
        try:
            session = aiohttp.ClientSession(trust_env=not is_loopback(url))
            await stack.enter_async_context(session)
            async with asyncio.timeout(_CONNECT_TIMEOUT):
                # Left as http(s), the address makes aiohttp read HTTP(S)_PROXY, not WS(S)_PROXY.
                socket = await session.ws_connect(
                    url.rstrip("/") + PATH, heartbeat=heartbeat, max_msg_size=MAX_FRAME, compress=0
                )
                connection = Connection(socket, hello)
                stack.push_async_callback(connection.close)
                connection.send(Frame(Kind.HELLO, payload=hello.model_dump_json().encode()))
                if (await connection.receive()).kind is not Kind.WELCOME:
                    raise _lost()
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _unreachable(url, error) from None
        yield connection


def is_loopback(url: str) -> bool:
    """Whether it names this machine. Such an address is never dialled through a proxy."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _lost() -> LinkError:
    return LinkError(ErrorCode.CLOSED, "The connection to the relay was lost.")


def _unreachable(url: str, error: Exception) -> LinkError:
    if isinstance(error, aiohttp.ClientResponseError):
        # Its text may hold a proxy's password.
        cause = f"HTTP {error.status} instead of a WebSocket"
    else:
        cause = str(error) or "no answer"
    return LinkError(
        ErrorCode.OFFLINE,
        f"Cannot reach the relay at {url} ({cause}). "
        "Check that it is running, and that this machine can reach that address.",
    )


def _explain(code: ErrorCode, role: str) -> str:
    """Our own words for the relay's code, since it is not trusted to write to people."""
    match code, role:
        case ErrorCode.UNKNOWN_CREDENTIAL, "gateway":
            return "The relay does not know this gateway's token. Make their settings agree."
        case ErrorCode.UNKNOWN_CREDENTIAL, "guest":
            return (
                "This invite has expired or been used, or its gateway is not running. "
                "Send /pair to the bot for a new one."
            )
        case ErrorCode.UNKNOWN_CREDENTIAL, _:
            return (
                "The relay does not know this workstation: its gateway is not there yet, or has "
                "revoked it. If this lasts, send /pair to the bot and pair again."
            )
        case ErrorCode.REVOKED, _:
            return "This workstation's access was revoked. Send /pair to the bot to pair again."
        case ErrorCode.REPLACED, _:
            return "Another process connected to the relay as this device. Run only one of them."
        case _:
            return f"The relay closed the connection ({code})."
