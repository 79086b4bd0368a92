"""Looks at the servers that a workstation's settings name: for memory, models and tools."""

import os
import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from pathlib import Path

import aiohttp

from cards.wording import Words
from channels.protocol import Finding
from host_agent.errors import ProblemError
from host_agent.features.mcp_servers.settings import ServerSettings
from host_agent.features.memory.powercontext import open_server
from host_agent.features.memory.settings import MemorySettings
from host_agent.features.mesh.settings import ServiceSettings
from host_agent.settings import HostSettings

SECONDS = 10


async def check_servers(
    settings: HostSettings, environment: Mapping[str, str]
) -> AsyncIterator[tuple[str, Finding]]:
    """Each finding, after its subject."""
    if settings.memory.powercontext_url:
        yield "memory", await _check_memory(settings.memory)
    for name, service in settings.services.items():
        yield f"service {name}", await _check_service(service)
    for project in settings.projects.values():
        for name, server in project.mcp.items():
            if server.command:
                yield f"mcp {name}", _check_command(server, project.path, environment)


async def _check_memory(settings: MemorySettings) -> Finding:
    try:
        async with open_server(settings) as server:
            await (server.resolve(settings.scope_id) if settings.scope_id else server.scopes())
    except ProblemError as error:
        said = Words()(f"problem.{error.problem.code}")
        return Finding("fail", f"{said} {error.problem.detail}".strip())
    return Finding("ok", f"PowerContext answers at {settings.powercontext_url}")


async def _check_service(service: ServiceSettings) -> Finding:
    with suppress(aiohttp.ClientError, OSError, ValueError):
        async with aiohttp.request(
            "GET",
            service.address("/v1/models"),
            headers=service.credentials,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(SECONDS),
        ) as answer:
            if answer.status == 200:
                return Finding("ok", "It answers at /v1/models.")
            return Finding("fail", f"It answers HTTP {answer.status}. Check its url and token.")
    return Finding("fail", "It does not answer. Start it, or correct its url.")


def _check_command(server: ServerSettings, folder: Path, environment: Mapping[str, str]) -> Finding:
    """It is not started, since only a host would confine it."""
    command = os.path.expanduser(server.command)  # noqa: PTH111 (Path's raises on ~nobody)
    path = {**environment, **server.env}.get("PATH", os.defpath)
    if found := shutil.which(str(folder / command) if "/" in command else command, path=path):
        return Finding("ok", found)
    return Finding("fail", f"There is no {command} to run. Install it, or correct `command`.")
