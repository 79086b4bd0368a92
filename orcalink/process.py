"""What every long-running command needs: a folder of its own, a listener and a clean stop."""

import asyncio
import contextlib
import logging
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator, Coroutine, Iterator
from pathlib import Path
from typing import Any, NoReturn

import psutil
from aiohttp import web
from filelock import FileLock, Timeout

from orcalink.errors import StartError
from orcalink.settings.tables import host_and_port

log = logging.getLogger(__name__)

MANY_SOCKETS = 10_240
BACKLOG = 4096  # a whole fleet calls at once after a restart, and a dropped call waits for seconds


def announce(line: str) -> None:
    print(line, flush=True)


@contextlib.contextmanager
def claim(folder: Path) -> Iterator[Path]:
    """Make a private folder, and keep other processes out of it."""
    lock = FileLock(folder / "lock", blocking=False, mode=0o600)
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o700)
        lock.acquire()
    except Timeout:
        why = f"Another Orcalink is using {folder}. Stop it, or set another data_dir."
        raise StartError(why) from None
    except OSError as error:
        raise StartError(f"Cannot use {folder}: {error.strerror}. Set another data_dir.") from None
    try:
        yield folder
    finally:
        lock.release()


def allow_many_sockets() -> None:
    """Each workstation takes one, and the usual soft limit is 1,024 or less."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(ValueError, OSError):  # macOS has a further limit of its own
            wanted = MANY_SOCKETS if hard == resource.RLIM_INFINITY else hard
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


@contextlib.asynccontextmanager
async def listening(app: web.Application, listen: str, key: str) -> AsyncIterator[None]:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, *host_and_port(listen), backlog=BACKLOG).start()
        except OSError as error:
            why = f"Cannot listen on {listen}: {error.strerror}. Free it, or change {key}."
            raise StartError(why) from None
        yield
    finally:
        await runner.cleanup()


def start_again() -> NoReturn:
    """Becomes the installed version, under the same process id. No service manager notices.

    Nothing is cleaned up, since that would end the turns. Each part recovers as from a kill.
    """
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def collect_earlier_children() -> None:
    """Those from before `start_again` would otherwise stay as zombies when they end."""
    for child in psutil.Process().children():
        threading.Thread(target=child.wait, daemon=True).start()


def crash(error: Exception) -> NoReturn:
    """Exits without cleaning up, so that the turns go on under the host that is started next."""
    log.critical("The host has crashed.", exc_info=error)
    os._exit(1)


async def until_stopped(work: Coroutine[Any, Any, None]) -> None:
    """SIGTERM, Ctrl+C and closing the terminal cancel the work, which then cleans up."""
    task, loop = asyncio.ensure_future(work), asyncio.get_running_loop()

    def stop(*_: object) -> None:
        loop.call_soon_threadsafe(task.cancel)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # or `nohup`
        signal.signal(signal.SIGHUP, stop)
    with contextlib.suppress(asyncio.CancelledError):
        await task
