"""The relay: a WebSocket route that forwards opaque frames inside a scope, and stores nothing."""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import suppress

from aiohttp import WSMsgType, web

from relay.cluster import Cluster
from relay.envelope import MAX_FRAME, PATH, Frame, Hello, Kind, parse
from relay.errors import ErrorCode, LinkError
from relay.scope import Scope
from relay.seat import Limits, Seat

__all__ = ["Limits", "Relay"]

log = logging.getLogger(__name__)

_FAREWELL_TIMEOUT = 2


class Relay:
    def __init__(self, gateways: Mapping[str, str], limits: Limits | None = None) -> None:
        """`gateways` maps each scope's name to the token of its gateway."""
        self._limits = limits or Limits()
        self.cluster = cluster = Cluster()
        for name, token in gateways.items():
            cluster.scopes[name] = Scope(name, token, self._limits, cluster)
        self._visits: set[asyncio.Task[ErrorCode]] = set()

    @property
    def connections(self) -> int:
        return len(self._visits)

    def attach(self, app: web.Application) -> None:
        app.router.add_get(PATH, self._serve)
        app.on_shutdown.append(self._shut_down)

    async def _shut_down(self, _: web.Application) -> None:
        for visit in self._visits:
            visit.cancel()

    async def _serve(self, request: web.Request) -> web.StreamResponse:
        if len(self._visits) >= self._limits.connections:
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
        visit = asyncio.create_task(self._visit(socket))
        self._visits.add(visit)
        try:
            await asyncio.wait([visit])
            await _say_farewell(socket, ErrorCode.CLOSED if visit.cancelled() else visit.result())
        finally:
            visit.cancel()
            self._visits.discard(visit)
            # A plain close would wait for a stalled reader to take what is buffered.
            if transport and transport.get_write_buffer_size():
                transport.abort()
        return socket

    async def _visit(self, socket: web.WebSocketResponse) -> ErrorCode:
        """Serve one connection, and return why it ended."""
        try:
            async with asyncio.timeout(self._limits.hello_seconds):
                hello = await _read_hello(socket)
            scope = next(
                (scope for scope in self.cluster.scopes.values() if scope.knows(hello)), None
            )
            if scope is None:
                return ErrorCode.UNKNOWN_CREDENTIAL
            lifetime = self._limits.guest_seconds if hello.role == "guest" else None
            async with asyncio.timeout(lifetime):
                return await self._seat(socket, scope, scope.join(hello))
        except LinkError as error:
            return error.code
        except OSError:
            return ErrorCode.TIMEOUT

    async def _seat(self, socket: web.WebSocketResponse, scope: Scope, seat: Seat) -> ErrorCode:
        log.debug("%s %s joined %s", seat.hello.role, seat.address, scope.name)
        try:
            async with asyncio.TaskGroup() as tasks:
                reader = tasks.create_task(_read(socket, scope, seat))
                writer = tasks.create_task(_write(socket, seat, self._limits.stall_seconds))
                why = await seat.dismissal
                reader.cancel()
                writer.cancel()
        finally:
            scope.leave(seat)
        log.debug("%s %s left %s (%s)", seat.hello.role, seat.address, scope.name, why)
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


async def _read_hello(socket: web.WebSocketResponse) -> Hello:
    frame = await _read_frame(socket)
    if frame is None or frame.kind is not Kind.HELLO:
        raise LinkError(ErrorCode.BAD_REQUEST, "The first frame must be a hello.")
    return parse(Hello, frame.payload)


async def _read(socket: web.WebSocketResponse, scope: Scope, seat: Seat) -> None:
    try:
        while True:
            frame = await _read_frame(socket)
            if frame:
                scope.receive(seat, frame)
            if pause := seat.charge(frame, time.monotonic()):
                await asyncio.sleep(pause)
    except LinkError as error:
        seat.dismiss(error.code)
    except OSError:
        seat.dismiss(ErrorCode.CLOSED)


async def _write(socket: web.WebSocketResponse, seat: Seat, stall_seconds: float) -> None:
    with suppress(OSError):
        while True:
            frames = await seat.next_frames()
            async with asyncio.timeout(stall_seconds):
                for frame in frames:
                    await socket.send_bytes(frame.encode())
    seat.dismiss(ErrorCode.CLOSED)


async def _say_farewell(socket: web.WebSocketResponse, why: ErrorCode) -> None:
    with suppress(OSError):
        async with asyncio.timeout(_FAREWELL_TIMEOUT):
            try:
                await socket.send_bytes(Frame(Kind.ERROR, payload=why.encode()).encode())
            finally:
                await socket.close(drain=False)
