"""Runs the user's `apiKeyHelper` outside the sandbox, where it can reach their password manager."""

import asyncio
from contextlib import suppress
from pathlib import Path

from host_agent.errors import ProblemError
from host_agent.harnesses.claude.loading import write_file
from host_agent.system.processes import Spawner

RENEW_SECONDS = 240  # Claude Code reads the key again after five minutes, or when it is refused
TIMEOUT_SECONDS = 50


class KeyHelper:
    """While the agent lives, the key is in a file beside Claude Code's own login."""

    def __init__(self, command: str, spawner: Spawner, file: Path) -> None:
        self._file = file
        self._command = command
        self._spawner = spawner
        self._renewing: asyncio.Task[None] | None = None

    async def start(self) -> None:
        await self._fetch()
        self._renewing = asyncio.create_task(self._renew())

    async def close(self) -> None:
        if self._renewing:
            self._renewing.cancel()
            await asyncio.wait([self._renewing])
        self._file.unlink(missing_ok=True)

    async def _renew(self) -> None:
        while True:
            await asyncio.sleep(RENEW_SECONDS)
            with suppress(ProblemError, OSError):  # the last key may still do
                await self._fetch()

    async def _fetch(self) -> None:
        command = ["/bin/sh", "-c", self._command]
        child = await self._spawner.spawn(command, self._spawner.home, talks=True)
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                child.stdin.close()
                key = await child.stdout.read()
                failed = await child.wait()
        except TimeoutError:
            raise ProblemError("claude_key_helper") from None
        finally:
            await child.end()
        if failed:
            raise ProblemError("claude_key_helper", child.last_words)
        await asyncio.to_thread(write_file, self._file, key.decode(errors="replace"))
