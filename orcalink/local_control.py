"""How a local command reaches a running host: by a file in its private folder, on any OS."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel

from orcalink.errors import StartError
from relay.private import write_private

log = logging.getLogger(__name__)

Request = Literal["status", "reload", "restart"]
POLL_SECONDS = 0.5
ANSWER_SECONDS = 60  # a host that is starting first asks each harness for its login


class HostState(BaseModel):
    settings_file: Path
    projects: dict[str, Path]
    linked: bool
    started: float = 0  # none, for a version that cannot restart by itself
    refusal: str = ""  # why the settings were not taken


async def ask_host(folder: Path, request: Request) -> HostState:
    asked = folder / "control" / f"{secrets.token_hex(8)}.{request}"
    answer = asked.with_suffix(".answer")
    try:
        write_private(asked, b"")
        async with asyncio.timeout(ANSWER_SECONDS):
            while True:
                with suppress(FileNotFoundError):
                    return HostState.model_validate_json(answer.read_bytes())
                await asyncio.sleep(POLL_SECONDS / 5)
    except TimeoutError:
        raise StartError(f"The Orcalink that uses {folder} does not answer. Restart it.") from None
    finally:
        asked.unlink(missing_ok=True)
        answer.unlink(missing_ok=True)


async def serve_requests(folder: Path, run: Callable[[Request], Awaitable[HostState]]) -> None:
    while True:
        for request in get_args(Request):
            for asked in list((folder / "control").glob(f"*.{request}")):
                try:
                    asked.unlink()
                    state = await run(request)
                    write_private(asked.with_suffix(".answer"), state.model_dump_json().encode())
                except OSError as error:  # no reason to end running turns
                    log.warning("Cannot answer a local command: %s", error)
        await asyncio.sleep(POLL_SECONDS)
