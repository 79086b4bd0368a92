"""A thread for one connection to the display, whose calls block."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Protocol, TypeVar

from host_agent.errors import ProblemError

CALL_SECONDS = 30

T = TypeVar("T")


class Closing(Protocol):
    def close(self) -> None: ...


ClosingT = TypeVar("ClosingT", bound=Closing)


class DisplayThread:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "desktop")

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        """Runs it in the thread. Every platform's errors come out as a `ProblemError`."""
        try:
            async with asyncio.timeout(CALL_SECONDS):
                return await asyncio.wrap_future(self._thread.submit(work, *arguments))
        except ProblemError:
            raise
        except ImportError as error:
            raise ProblemError("desktop_needs_extra", str(error)) from error
        except Exception as error:
            raise ProblemError("desktop_unreadable", str(error) or repr(error)) from error

    @asynccontextmanager
    async def holding(self, make: Callable[[], ClosingT]) -> AsyncIterator[ClosingT]:
        """Makes something in the thread, and afterwards closes it and ends the thread."""
        try:
            made = await self.run(make)
            try:
                yield made
            finally:
                closing = asyncio.wrap_future(self._thread.submit(made.close))
                self._thread.shutdown(wait=False)  # a capture behind it would open it again
                with suppress(Exception):  # the display is gone
                    await asyncio.wait_for(asyncio.shield(closing), CALL_SECONDS)
        finally:
            self._thread.shutdown(wait=False)
