"""Logs an ACP agent in when it asks for that, if it can be done with nobody at the workstation."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeVar

from acp import RequestError, schema
from acp.client import ClientSideConnection

from host_agent.harnesses.acp.sessions import AUTH_REQUIRED

T = TypeVar("T")
LOGIN_SECONDS = 15  # any longer, and it is waiting for somebody in a browser


class Login:
    def __init__(
        self,
        connection: ClientSideConnection,
        offered: Sequence[schema.AuthMethodAgent | schema.TerminalAuthMethod],
        environment: Mapping[str, str],
    ) -> None:
        self._connection = connection
        # Only a method for a terminal has a type. The SDK gives the others its class too.
        methods = [each.id for each in offered if "type" not in each.model_fields_set]
        # Agents name a method after its variable, as `gemini-api-key`. Among several others there
        # is no telling which the user chose, and a wrong one may replace their login.
        keyed = [each for each in methods if environment.get(each.upper().replace("-", "_"))]
        self._method = keyed[0] if keyed else methods[0] if len(methods) == 1 else None

    async def around(self, request: Callable[[], Awaitable[T]]) -> T:
        """Makes the request, and once more after logging in if it is refused for want of that."""
        try:
            return await request()
        except RequestError as refusal:
            if refusal.code != AUTH_REQUIRED or self._method is None:
                raise
            try:
                await asyncio.wait_for(self._connection.authenticate(self._method), LOGIN_SECONDS)
            except (RequestError, TimeoutError) as error:
                raise refusal from error
        return await request()
