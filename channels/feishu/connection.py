"""The long connection: kept alive, replaced when deaf, and acknowledging only what is stored.

lark-oapi's client is not used: it shares one event loop between all bots, cannot be stopped, has
no deadlines and logs its ticket.
"""

import asyncio
import logging
from contextlib import suppress

from aiohttp import ClientWebSocketResponse, WSMsgType
from yarl import URL

from channels.backoff import Retries
from channels.feishu import frames
from channels.feishu.api import Api, Endpoint
from channels.feishu.frames import Frame
from channels.feishu.history import History
from channels.feishu.intake import Intake
from channels.feishu.settings import Timing
from channels.network import lost
from channels.protocol import ChannelError, Inlet, QuotaError

log = logging.getLogger(__name__)

MOST_AT_ONCE = 100  # events being stored; further ones wait in the socket


class Connection:
    def __init__(self, api: Api, history: History, inlet: Inlet, timing: Timing) -> None:
        self._api = api
        self._history = history
        self._inlet = inlet
        self._timing = timing
        self._room = asyncio.Semaphore(MOST_AT_ONCE)

    async def run(self) -> None:
        retries = Retries(self._timing.backoff)
        while True:
            failure: ChannelError = lost("Feishu")
            try:
                if await self._connect():
                    retries.succeeded()
            except ChannelError as error:
                failure = error
            self._inlet.report(str(failure))
            await retries.wait_after(failure)

    async def _connect(self) -> bool:
        """Serve one socket to its end. Returns whether Feishu ever spoke on it."""
        intake = Intake(self._inlet, self._history, await self._bot_id(), self._timing.lookup)
        endpoint = await self._api.endpoint()
        async with await self._api.connect(endpoint) as socket, asyncio.TaskGroup() as tasks:
            self._inlet.report(None)
            pinging = tasks.create_task(_ping(socket, endpoint))
            assembler, heard = frames.Assembler(), False
            while data := await _next(socket, 2 * endpoint.ping_seconds + self._timing.call):
                heard = True
                try:
                    frame = frames.FRAME.FromString(data)
                    payload = assembler.add(frame)
                except Exception as failure:  # whatever is wrong with it, the rest must get through
                    log.warning("Skipping a frame that cannot be read: %r", failure)
                    continue
                if payload is not None:
                    await self._room.acquire()
                    tasks.create_task(self._store(intake, payload, socket, frame))
            pinging.cancel()
        return heard

    async def _bot_id(self) -> str:
        """Events still arrive when the quota is spent, so /stop must work after a restart too."""
        key = f"bot:{self._api.app_id}"
        known = await self._inlet.note(key)
        try:
            bot = await self._api.bot_id()
        except QuotaError:
            if known:
                return known
            raise
        if bot != known:
            await self._inlet.accept(notes={key: bot})
        return bot

    async def _store(
        self, intake: Intake, payload: bytes, socket: ClientWebSocketResponse, frame: Frame
    ) -> None:
        try:
            await intake.take(payload)
            answer = frames.acknowledgement(frame, stored=True)
        except Exception:
            log.exception("Could not store an event from Feishu")
            answer = frames.acknowledgement(frame, stored=False)
        finally:
            self._room.release()
        with suppress(OSError):  # the event comes again, and is dropped as a repeat
            async with asyncio.timeout(self._timing.call):
                await socket.send_bytes(answer)


async def _next(socket: ClientWebSocketResponse, seconds: float) -> bytes | None:
    """A proxy may answer the WebSocket's own pings, so Feishu's pongs are waited for as well."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            async for message in socket:
                if message.type is WSMsgType.BINARY and message.data:
                    return bytes(message.data)
    return None


async def _ping(socket: ClientWebSocketResponse, endpoint: Endpoint) -> None:
    ping = frames.ping(int(URL(endpoint.url).query["service_id"]))
    with suppress(OSError):  # the reader notices too
        while True:
            await socket.send_bytes(ping)
            await asyncio.sleep(endpoint.ping_seconds)
