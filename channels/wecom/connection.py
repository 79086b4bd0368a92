"""The long connection: kept open, watched by a heartbeat, and carrying calls both ways."""

import asyncio
import json
import logging
import uuid
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from channels.backoff import Backoff, Retries
from channels.network import lost, unreachable
from channels.protocol import ChannelError, RejectedError, ThrottledError, UnavailableError
from channels.wecom.settings import WeComSettings
from channels.wecom.wire import Callback, Frame

log = logging.getLogger(__name__)

PASSING = (-1, 6000, 846609)  # busy, two writes at once, not subscribed
TOO_OFTEN = (45009, 846607)
EVICTED = (
    "Another program connected with this bot's id, and WeCom allows one. "
    "Stop it or give it a bot of its own, then restart the gateway."
)

Receive = Callable[[str, Callback], Awaitable[None]]  # with the id of the request to answer


class RefusedError(RejectedError):
    def __init__(self, command: str, code: int) -> None:
        super().__init__(f"WeCom refused {command} with code {code}.")
        self.code = code


class EvictedError(ChannelError):
    """Another connection of the same bot has taken this one's place."""


@dataclass(frozen=True)
class Timing:
    heartbeat: float = 30
    call: float = 10  # also how late a heartbeat's answer may be
    transfer: float = 240
    naming: float = 3  # to learn a file's name, before its message is stored
    stream: float = 270  # WeCom ends one at 360, and a quiet progress card changes every 60
    backoff: Backoff = field(default_factory=Backoff)


class Connection:
    def __init__(self, settings: WeComSettings, timing: Timing) -> None:
        self._settings = settings
        self._timing = timing
        self._subscribed: _Socket | None = None

    async def run(self, receive: Receive, report: Callable[[str | None], None]) -> None:
        """Returns when another connection takes over: coming back would evict that one in turn."""
        retries = Retries(self._timing.backoff)

        def healthy() -> None:
            retries.succeeded()
            report(None)

        while True:
            try:
                await self._connect(receive, healthy)
            except* ChannelError as failures:
                failure, evicted = failures.exceptions[0], failures.subgroup(EvictedError)
            report(EVICTED if evicted else str(failure))
            if evicted:
                return
            await retries.wait_after(failure)

    async def call(
        self, command: str, body: Mapping[str, object], answering: str = ""
    ) -> dict[str, Any]:
        if not self._subscribed:
            raise UnavailableError("WeCom is not connected.")
        return await self._subscribed.call(command, body, answering)

    async def _connect(self, receive: Receive, healthy: Callable[[], None]) -> None:
        """Ends only by failing."""
        async with aiohttp.ClientSession(trust_env=True) as session:
            try:
                async with asyncio.timeout(self._timing.call):
                    opened = await session.ws_connect(str(self._settings.api_base))
            except (TimeoutError, aiohttp.ClientError) as error:
                raise unreachable("WeCom", error) from None
            socket = _Socket(opened, self._timing.call)
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(socket.read(receive))
                    await self._subscribe(socket)
                    self._subscribed = socket
                    healthy()
                    while True:
                        await asyncio.sleep(self._timing.heartbeat)
                        await socket.call("ping", {})
            finally:
                self._subscribed = None

    async def _subscribe(self, socket: "_Socket") -> None:
        secret = self._settings.secret.get_secret_value()
        try:
            await socket.call(
                "aibot_subscribe", {"bot_id": self._settings.bot_id, "secret": secret}
            )
        except RefusedError as refusal:
            raise RejectedError(f"{refusal} Check the bot's bot_id and secret.") from None


class _Socket:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse, seconds: float) -> None:
        self._socket = socket
        self._seconds = seconds
        # By request id. A chat's calls come one at a time, so no two answer one request at once.
        self._waiting: dict[str, asyncio.Future[Frame | None]] = {}

    async def call(
        self, command: str, body: Mapping[str, object], answering: str = ""
    ) -> dict[str, Any]:
        name = answering or f"{command}_{uuid.uuid4().hex}"
        frame = {"cmd": command, "headers": {"req_id": name}} | ({"body": body} if body else {})
        waiting = self._waiting[name] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(self._seconds):
                await self._socket.send_str(json.dumps(frame, ensure_ascii=False))
                answer = await waiting
        except (OSError, aiohttp.ClientError) as error:
            raise unreachable("WeCom", error) from None
        finally:
            self._waiting.pop(name, None)
        if answer is None or answer.errcode in PASSING:
            raise UnavailableError(f"WeCom did not take {command} just now.")
        if answer.errcode in TOO_OFTEN:
            raise ThrottledError(30)
        if answer.errcode:
            raise RefusedError(command, answer.errcode)
        return answer.body or {}

    async def read(self, receive: Receive) -> None:
        try:
            async for message in self._socket:
                if message.type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
                    await self._take(message.data, receive)
        finally:
            for name in list(self._waiting):
                self._settle(name, None)
        raise lost("WeCom")

    async def _take(self, data: str | bytes, receive: Receive) -> None:
        try:
            # WeCom passes on control characters unescaped.
            frame = Frame.model_validate(json.loads(data, strict=False))
            pushed = frame.cmd.endswith("_callback")
            callback = Callback.model_validate(frame.body) if pushed else None
        except ValueError:
            log.warning("Skipping a WeCom frame that cannot be read")
            return
        if not callback:
            self._settle(frame.request, frame)
        elif callback.event and callback.event.eventtype == "disconnected_event":
            raise EvictedError
        else:
            await receive(frame.request, callback)

    def _settle(self, name: str, answer: Frame | None) -> None:
        if (waiting := self._waiting.get(name)) and not waiting.done():
            waiting.set_result(answer)
