"""What every long-running command needs: a folder of its own, a listener, logs and a clean stop."""

import asyncio
import contextlib
import logging
import signal
import sys
from collections.abc import AsyncIterator, Collection, Coroutine, Iterator
from pathlib import Path
from typing import Any

from aiohttp import web
from filelock import FileLock, Timeout

from orcalink.errors import StartError
from orcalink.settings.tables import host_and_port
from storage.migrate import StoreError

SHORTEST_SECRET = 8  # masking anything shorter would garble ordinary text
MANY_SOCKETS = 10_240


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
            await web.TCPSite(runner, *host_and_port(listen)).start()
        except OSError as error:
            why = f"Cannot listen on {listen}: {error.strerror}. Free it, or change {key}."
            raise StartError(why) from None
        yield
    finally:
        await runner.cleanup()


class _Masking(logging.Formatter):
    def __init__(self, secrets: Collection[str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        line = super().format(record)
        for secret in self._secrets:
            line = line.replace(secret, "[secret]")
        return line


def _without_traceback(record: logging.LogRecord) -> bool:
    """A store's trouble surfaces wherever it is used, and its own words say all there is to say."""
    error = record.exc_info[1] if record.exc_info else None
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, StoreError):
        record.msg, record.args, record.exc_info = "%s: %s", (record.getMessage(), error), None
    return True


def start_logging(secrets: Collection[str]) -> None:
    """Libraries log only warnings: at INFO, some print addresses that hold tokens."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Masking(secrets))
    handler.addFilter(_without_traceback)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in ("channels", "gateway", "host_agent", "orcalink", "relay", "storage"):
        logging.getLogger(package).setLevel(logging.INFO)


async def until_stopped(work: Coroutine[Any, Any, None]) -> None:
    """SIGTERM and Ctrl+C cancel the work, which then cleans up after itself."""
    task, loop = asyncio.ensure_future(work), asyncio.get_running_loop()

    def stop(*_: object) -> None:
        loop.call_soon_threadsafe(task.cancel)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    with contextlib.suppress(asyncio.CancelledError):
        await task
