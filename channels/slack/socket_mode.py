"""Bolt's Socket Mode adapter, made to keep order and to say when it cannot hear.

The stock one handles events concurrently, and retries a spent address for ever without a word.
"""

import asyncio
import json
import logging
from collections.abc import Callable
from contextlib import suppress

import aiohttp
from aiohttp import ClientWebSocketResponse as Socket
from slack_bolt.async_app import AsyncApp
from slack_bolt.request.async_request import AsyncBoltRequest

from channels.backoff import Retries
from channels.network import lost, unreachable
from channels.protocol import ChannelError, UnavailableError
from channels.slack.api import Api
from channels.slack.payloads import Envelope, Json
from channels.slack.settings import Timing

log = logging.getLogger(__name__)

BACKLOG = 500
INTERACTIONS_AT_ONCE = 4
DISABLED = "Socket Mode is off for this Slack app. Turn it on again on the app's Socket Mode page."

Envelopes = asyncio.Queue[tuple[Socket, Envelope]]
Ending = asyncio.Future[ChannelError | None]  # None when Slack asks for a fresh connection


class SocketMode:
    def __init__(
        self, api: Api, app: AsyncApp, timing: Timing, report: Callable[[str | None], None]
    ) -> None:
        self._api = api
        self._app = app
        self._timing = timing
        self._report = report
        self._retries = Retries(timing.backoff)
        # Slack never repeats a tap or a command, so these do not wait behind messages.
        self._events: Envelopes = asyncio.Queue(BACKLOG)
        self._interactions: Envelopes = asyncio.Queue(BACKLOG)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for queue in (self._events, *[self._interactions] * INTERACTIONS_AT_ONCE):
                tasks.create_task(self._serve(queue))
            while True:
                ending: Ending = asyncio.Future()
                tasks.create_task(self._connection(ending))
                if failure := await ending:
                    self._report(str(failure))
                await self._retries.wait_after(failure)

    async def _connection(self, ending: Ending) -> None:
        """One that Slack is about to close goes on listening while its successor connects."""
        failure: ChannelError = lost("Slack")
        handshake = aiohttp.ClientTimeout(self._timing.call)
        try:
            url = await self._api.socket_url()
            async with (
                aiohttp.ClientSession(timeout=handshake, proxy=self._api.client.proxy) as http,
                http.ws_connect(
                    url,
                    heartbeat=self._timing.heartbeat,
                    timeout=aiohttp.ClientWSTimeout(ws_close=self._timing.hurry),
                ) as socket,
                asyncio.timeout(self._timing.call) as deadline,
            ):
                async for frame in socket:
                    if frame.type is aiohttp.WSMsgType.TEXT:
                        self._take(socket, frame.data, ending, deadline)
        except ChannelError as error:
            failure = error
        except (aiohttp.ClientError, OSError) as error:
            failure = unreachable("Slack", error)
        if not ending.done():
            ending.set_result(failure)

    def _take(self, socket: Socket, frame: str, ending: Ending, deadline: asyncio.Timeout) -> None:
        try:
            envelope = Envelope.model_validate(json.loads(frame))
        except ValueError:
            log.warning("Skipping a frame from Slack that cannot be read")
            return
        match envelope:
            case Envelope(type="hello"):
                deadline.reschedule(None)
                self._retries.succeeded()
                self._report(None)
                if envelope.num_connections > 2:  # a second may be this one's predecessor
                    log.warning("Other programs use this Slack app, and take some of its messages")
            case Envelope(type="disconnect", reason="link_disabled"):
                raise UnavailableError(DISABLED)
            case Envelope(type="disconnect") if not ending.done():
                deadline.reschedule(asyncio.get_running_loop().time() + self._timing.call)
                ending.set_result(None)
            case _ if envelope.envelope_id:
                queue = self._events if envelope.type == "events_api" else self._interactions
                # Unacknowledged, it comes again or shows as failed.
                with suppress(asyncio.QueueFull):
                    queue.put_nowait((socket, envelope))

    async def _serve(self, queue: Envelopes) -> None:
        while True:
            socket, envelope = await queue.get()
            request = AsyncBoltRequest(mode="socket_mode", body=envelope.payload)
            response = await self._app.async_dispatch(request)
            if response.status == 200:
                with suppress(aiohttp.ClientError, OSError):  # a repeat is dropped by the inbox
                    await socket.send_json(_acknowledgement(envelope, response.body))


def _acknowledgement(envelope: Envelope, body: str) -> Json:
    return {"envelope_id": envelope.envelope_id} | ({"payload": json.loads(body)} if body else {})
