"""A program that the host has started, with its pipes."""

import asyncio
from asyncio.subprocess import SubprocessStreamProtocol
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Protocol

from host_agent.system import reaper
from host_agent.system.runner import DRAIN_SECONDS, STDERR_KEPT

LONGEST_LINE = 2**27  # a harness writes a whole image on one line

Reap = Callable[[], Awaitable[None]]


class Writer(Protocol):
    def write(self, data: bytes, /) -> None: ...

    async def drain(self) -> None: ...

    def close(self) -> None: ...

    async def wait_closed(self) -> None: ...


class Child:
    """A program and everything that it starts."""

    stdout: asyncio.StreamReader
    stdin: Writer

    def __init__(self, reap: Reap) -> None:
        self.exit_code: int | None = None
        self._reap = reap
        self._exited = asyncio.Event()
        self._stderr_closed = asyncio.Event()  # its error output has ended
        self._stderr = b""

    @property
    def last_words(self) -> str:
        return self._stderr.decode(errors="replace").strip()

    async def wait(self) -> int | None:
        """Until it has exited, and `last_words` is whole."""
        await self._exited.wait()
        await self._stderr_closed.wait()
        return self.exit_code

    async def end(self) -> None:
        await self._reap()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.wait(), reaper.GRACE_SECONDS)

    def _complains(self, data: bytes) -> None:
        self._stderr = (self._stderr + data)[-STDERR_KEPT:]


class Piped(Child, SubprocessStreamProtocol):
    """One whose pipes the host holds itself, and which therefore ends with the host."""

    stdout: asyncio.StreamReader
    stdin: asyncio.StreamWriter

    def __init__(self, reap: Reap) -> None:
        Child.__init__(self, reap)
        SubprocessStreamProtocol.__init__(self, LONGEST_LINE, asyncio.get_running_loop())

    async def end(self) -> None:
        await super().end()
        self._pipes.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._pipes = transport
        if transport.get_pipe_transport(2) is None:
            self._stderr_closed.set()
        super().connection_made(transport)

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        if fd == 2 and isinstance(data, bytes):
            self._complains(data)
        else:
            super().pipe_data_received(fd, data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 2:
            self._stderr_closed.set()
        super().pipe_connection_lost(fd, exc)

    def process_exited(self) -> None:
        self.exit_code = self._pipes.get_returncode()
        self._exited.set()
        # What it left in the background holds the pipes open, so their end may never come.
        asyncio.get_running_loop().call_later(DRAIN_SECONDS, self._pipes.close)
        super().process_exited()
