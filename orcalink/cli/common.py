"""What the subcommands share: the `--config` flag, and errors without a traceback."""

import asyncio
import gc
import os
from collections.abc import Collection, Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from host_agent.errors import HostError
from orcalink.errors import StartError
from orcalink.monitoring.logs import start_logging
from orcalink.monitoring.settings import LogFormat
from orcalink.process import until_stopped
from orcalink.settings.file import SettingsFile, default_path
from relay.errors import LinkError
from storage.migrate import StoreError

ConfigFlag = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The settings.", show_default=str(default_path())),
]


CONFIRMING = """\
People and workstations have no access until an admin keeps them, and web chat logins have ended.
If the settings name one admin, the bot asks them when it starts. Otherwise, an admin sends it:
  !confirm {code}"""


@contextmanager
def settings_at(path: Path | None) -> Iterator[SettingsFile]:
    with plain_errors():
        yield SettingsFile.read(path, os.environ)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Within this, an error that names its own remedy is printed without a traceback."""
    try:
        yield
    except* (StartError, HostError, LinkError, StoreError) as errors:
        error: BaseException = errors
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        typer.echo(error, err=True)
        raise SystemExit(1) from None


def run(
    work: Coroutine[Any, Any, None], secrets: Collection[str] = (), log_format: LogFormat = "text"
) -> None:
    start_logging(secrets, log_format)
    gc.freeze()  # or each full collection would stall every chat to go through all that is imported
    asyncio.run(until_stopped(work))
