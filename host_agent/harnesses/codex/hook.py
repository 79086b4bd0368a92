"""The host's end of the hook that Codex runs before each tool call.

Codex's own approvals are not enough. They leave out whatever the user's rules allow, images and
some MCP tools, and a refusal cannot carry a reason.
"""

import asyncio
import json
import logging
import secrets
import shlex
import sys
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress

from host_agent.harnesses.codex import relay
from host_agent.harnesses.codex.messages import Call
from host_agent.harnesses.protocol import CALL_TIMEOUT_SECONDS, Denial
from host_agent.system.processes import LONGEST_LINE

log = logging.getLogger(__name__)

GREETING_SECONDS = 30
# Codex runs the tool if its hook fails in any other way than this exit code.
COMMAND = f"{shlex.join([sys.executable, '-IS', relay.__file__])} || exit {relay.BLOCK}"
SETTING = (
    'hooks.PreToolUse=[{hooks=[{type="command",'
    f"command={json.dumps(COMMAND, ensure_ascii=False)},timeout={CALL_TIMEOUT_SECONDS}"
    "}]}]"
)


class Hook:
    def __init__(self, judge: Callable[[Call], Awaitable[Denial | None]]) -> None:
        self._judge = judge
        self._secret = secrets.token_hex(16)  # other users of the machine can reach the port
        self._server: asyncio.Server | None = None
        self._calls: set[asyncio.Task[None]] = set()

    async def listen(self) -> dict[str, str]:
        """Returns what Codex needs in its environment to find this."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", limit=LONGEST_LINE)
        return {relay.VARIABLE: f"{self._server.sockets[0].getsockname()[1]} {self._secret}"}

    async def close(self) -> None:
        if self._server:
            self._server.close()
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        call = asyncio.create_task(self._serve(reader, writer))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError):
            expected = f"{self._secret}\n".encode()
            greeting = await asyncio.wait_for(reader.readexactly(len(expected)), GREETING_SECONDS)
            if not secrets.compare_digest(greeting, expected):
                return
            async with asyncio.TaskGroup() as tasks:
                answering = tasks.create_task(self._answer(await reader.readline(), writer))
                with suppress(OSError):
                    await reader.read(1)  # until the relay is gone, with its answer or without
                answering.cancel()

    async def _answer(self, line: bytes, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            try:
                denial = await self._judge(Call.model_validate_json(line))
            except Exception:
                log.exception("A tool call of Codex could not be checked, so it is refused")
            else:
                writer.write(denial.for_agent().encode() if denial else relay.ALLOWED)
