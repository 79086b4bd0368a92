"""The relay: a WebSocket route that forwards opaque frames inside a scope, and stores nothing."""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import suppress

from aiohttp import WSMsgType, web

from relay.cluster import Cluster
from relay.device import Limits, LocalDevice
from relay.envelope import MAX_FRAME, PATH, Frame, Hello, Kind, parse
from relay.errors import ErrorCode, LinkError
from relay.scope import Scope

log = logging.getLogger(__name__)

_CLOSE_TIMEOUT = 2


class Relay:
    def __init__(self, gateways: Mapping[str, str], limits: Limits | None = None) -> None:
        """`gateways` maps each scope's name to the token of its gateway."""
        self._limits = limits or Limits()
        self.cluster = cluster = Cluster()
        for name, token in gateways.items():
            cluster.scopes[name] = Scope(name, token, self._limits, cluster)
        self._handlers: set[asyncio.Task[ErrorCode]] = set()

    @property
    def connections(self) -> int:
        return len(self._handlers)

    def attach(self, app: web.Application) -> None:
        app.router.add_get(PATH, self._serve)
        app.on_shutdown.append(self._shut_down)

    async def _shut_down(self, _: web.Application) -> None:
        for handler in self._handlers:
            handler.cancel()

    async def _serve(self, request: web.Request) -> web.StreamResponse:
        if len(self._handlers) >= self._limits.connections:
            raise web.HTTPServiceUnavailable(text="This relay is full.")
        # Ciphertext does not compress. Pings are answered by hand so that they count as traffic.
        socket = web.WebSocketResponse(
            heartbeat=self._limits.heartbeat, max_msg_size=MAX_FRAME, compress=False, autoping=False
        )
        transport = request.transport
        try:
            await socket.prepare(request)
        except ConnectionError:  # it gave up waiting, as many may when all return at once
            return web.Response()
        handler = asyncio.create_task(self._handle(socket))
        self._handlers.add(handler)
        try:
            await asyncio.wait([handler])
            await _close(socket, ErrorCode.CLOSED if handler.cancelled() else handler.result())
        finally:
            handler.cancel()
            self._handlers.discard(handler)
            # A plain close would wait for a stalled reader to take what is buffered.
            if transport and transport.get_write_buffer_size():
                transport.abort()
        return socket

    async def _handle(self, socket: web.WebSocketResponse) -> ErrorCode:
        """Serve one connection, and return why it ended."""
        try:
            async with asyncio.timeout(self._limits.hello_seconds):
                first = await _read_frame(socket)
            if first is None or first.kind is not Kind.HELLO:
                return ErrorCode.BAD_REQUEST
            hello = parse(Hello, first.payload)
            lifetime = self._limits.guest_seconds if hello.role == "guest" else None
            for scope in self.cluster.scopes.values():
                if scope.knows(hello):
                    async with asyncio.timeout(lifetime):
                        return await self._exchange(socket, scope, scope.join(hello))
            return ErrorCode.UNKNOWN_CREDENTIAL
        except LinkError as error:
            return error.code
        except OSError:
            return ErrorCode.TIMEOUT

    async def _exchange(
        self, socket: web.WebSocketResponse, scope: Scope, device: LocalDevice
    ) -> ErrorCode:
        log.debug("%s %s joined %s", device.hello.role, device.address, scope.name)
        try:
            async with asyncio.TaskGroup() as tasks:
                reader = tasks.create_task(_read(socket, scope, device))
                writer = tasks.create_task(_write(socket, device, self._limits.stall_seconds))
                why = await device.disconnected
                reader.cancel()
                writer.cancel()
        finally:
            scope.leave(device)
        log.debug("%s %s left %s (%s)", device.hello.role, device.address, scope.name, why)
        return why


async def _read_frame(socket: web.WebSocketResponse) -> Frame | None:
    """The next frame, or None for a ping or a pong."""
    message = await socket.receive()
    match message.type:
        case WSMsgType.BINARY:
            return Frame.decode(message.data)
        case WSMsgType.PING:
            await socket.pong(message.data)
        case WSMsgType.PONG:
            pass
        case WSMsgType.TEXT:
            raise LinkError(ErrorCode.BAD_REQUEST, "Frames are binary.")
        case _:
            raise LinkError(ErrorCode.CLOSED, "The connection ended.")
    return None


async def _read(socket: web.WebSocketResponse, scope: Scope, device: LocalDevice) -> None:
    try:
        while True:
            frame = await _read_frame(socket)
            if frame:
                scope.receive(device, frame)
            if pause := device.charge(frame, time.monotonic()):
                await asyncio.sleep(pause)
    except LinkError as error:
        device.disconnect(error.code)
    except OSError:
        device.disconnect(ErrorCode.CLOSED)


async def _write(socket: web.WebSocketResponse, device: LocalDevice, stall_seconds: float) -> None:
    with suppress(OSError):
        while True:
            frames = await device.next_frames()
            async with asyncio.timeout(stall_seconds):
                for frame in frames:
                    await socket.send_bytes(frame.encode())
    device.disconnect(ErrorCode.CLOSED)


async def _close(socket: web.WebSocketResponse, why: ErrorCode) -> None:
    with suppress(OSError):
        async with asyncio.timeout(_CLOSE_TIMEOUT):
            try:
                await socket.send_bytes(Frame(Kind.ERROR, payload=why.encode()).encode())
            finally:
                await socket.close(drain=False)
