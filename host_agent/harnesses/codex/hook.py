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
from dataclasses import asdict, dataclass

from host_agent.harnesses.codex import relay
from host_agent.harnesses.codex.messages import Call
from host_agent.harnesses.protocol import CALL_TIMEOUT_SECONDS
from host_agent.system.processes import LONGEST_LINE

log = logging.getLogger(__name__)

GREETING_SECONDS = 30
RELAY = sys.executable, "-IS", relay.__file__
# Codex runs the tool if its hook fails in any other way than this exit code.
COMMAND = f"{shlex.join(RELAY)} || exit {relay.BLOCK}"
SETTING = (
    'hooks.PreToolUse=[{hooks=[{type="command",'
    f"command={json.dumps(COMMAND, ensure_ascii=False)},timeout={CALL_TIMEOUT_SECONDS}"
    "}]}]"
)


@dataclass(frozen=True)
class Verdict:
    denial: str = ""  # what the model is told, if the call is refused
    command: str = ""  # to run in place of the model's


class Hook:
    def __init__(self, judge: Callable[[Call], Awaitable[Verdict]]) -> None:
        self.port = 0
        self.secret = secrets.token_hex(16)  # commands and other users can reach the port
        self._judge = judge
        self._server: asyncio.Server | None = None
        self._calls: set[asyncio.Task[None]] = set()

    async def listen(self) -> dict[str, str]:
        """Returns what Codex needs in its environment to find this."""
        self._server = await asyncio.start_server(
            self._accept, "127.0.0.1", self.port, limit=LONGEST_LINE
        )
        self.port = self._server.sockets[0].getsockname()[1]
        return {relay.VARIABLE: f"{self.port} {self.secret}"}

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
            if not await asyncio.wait_for(self._is_relay(reader, writer), GREETING_SECONDS):
                return
            async with asyncio.TaskGroup() as tasks:
                answering = tasks.create_task(self._answer(await reader.readline(), writer))
                with suppress(OSError):
                    await reader.read(1)  # until the relay is gone, with its answer or without
                answering.cancel()

    async def _is_relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bool:
        theirs = await reader.readexactly(relay.NONCE_BYTES)
        ours = secrets.token_bytes(relay.NONCE_BYTES)
        writer.write(relay.proof(self.secret, b"host", theirs) + ours)
        expected = relay.proof(self.secret, b"relay", ours)
        return secrets.compare_digest(await reader.readexactly(len(expected)), expected)

    async def _answer(self, line: bytes, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            try:
                verdict = await self._judge(Call.model_validate_json(line))
            except Exception:
                log.exception("A tool call of Codex could not be checked, so it is refused")
                verdict = Verdict("The workstation could not check this call.")
            writer.write(json.dumps(asdict(verdict)).encode() + b"\n")
