"""What the harnesses share about a process's life: a failed start, a death, a way back in."""

import asyncio
import os
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

from host_agent.errors import ProblemError
from host_agent.system.processes import Child

T = TypeVar("T")


@asynccontextmanager
async def on_failure(close: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """Until `Harness.start` returns, nobody else can close what it has opened. Stop counts too."""
    try:
        yield
    except BaseException:
        await close()
        raise


async def while_alive(work: asyncio.Future[T], reader: asyncio.Task[None], child: Child) -> T:
    """The work's result. If the child's reader ends first, this raises the reason for that."""
    either: list[asyncio.Future[Any]] = [work, reader]
    await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    if work.done():
        return work.result()
    if not reader.cancelled():
        reader.result()
    raise DiedError(child)


class DiedError(ProblemError):
    def __init__(self, child: Child) -> None:
        super().__init__("harness_died", child.last_words, code=str(child.exit_code))


def terminal_command(folder: Path, program: str, *arguments: str) -> str:
    resume = shlex.join([os.path.expanduser(program), *arguments])  # noqa: PTH111
    return f"cd {shlex.quote(str(folder))} && {resume}"
