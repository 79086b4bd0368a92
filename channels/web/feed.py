"""The WebSocket that brings a page up to date and keeps it there."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from aiohttp import WSMsgType, web
from pydantic import ValidationError

from channels.protocol import MenuEntry
from channels.web.history import History
from channels.web.logins import Logins
from channels.web.wire import Hello

SIGNED_OUT = 4401  # a close code
_HELLO_SECONDS = 10
_BEAT_SECONDS = 15  # a page cannot see pings, so it gets an empty frame this often
_SEND_SECONDS = 60


class Feed:
    def __init__(self, history: History, logins: Logins, menu: Sequence[MenuEntry]) -> None:
        self._history = history
        self._logins = logins
        self._menu = list(menu)

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=4096, timeout=1)
        await socket.prepare(request)
        with suppress(TimeoutError, ValidationError, ConnectionError):
            first = await socket.receive(_HELLO_SECONDS)
            if first.type is WSMsgType.TEXT:
                hello = Hello.model_validate_json(first.data)
                async with asyncio.TaskGroup() as tasks:
                    pushing = tasks.create_task(self._push(socket, hello))
                    await socket.receive()  # nothing follows the hello but the close
                    pushing.cancel()
        return socket

    async def _push(self, socket: web.WebSocketResponse, hello: Hello) -> None:
        cursor = hello.after if hello.epoch == self._history.epoch else 0
        menu: list[MenuEntry] | None = self._menu
        while user := await self._logins.user(hello.token):
            changed = self._history.next_change
            changes = await self._history.changes(user, cursor)
            changes.menu, menu, cursor = menu, None, changes.cursor
            try:
                await asyncio.wait_for(socket.send_str(changes.model_dump_json()), _SEND_SECONDS)
            except (TimeoutError, ConnectionError):
                await socket.close(drain=False)
                return
            if not changes.more:
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), _BEAT_SECONDS)
        await socket.close(code=SIGNED_OUT)
