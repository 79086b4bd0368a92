"""What `orcalink doctor` checks: that each local server's program exists."""

import os
import shutil
from collections.abc import Awaitable, Iterator, Mapping
from pathlib import Path

from host_agent.errors import HostError
from host_agent.features.mcp_servers.settings import ServerSettings, WithServers
from host_agent.workstation.settings import WorkstationSettings


def checks(
    settings: WorkstationSettings, environment: Mapping[str, str]
) -> Iterator[tuple[str, Awaitable[str]]]:
    for project in settings.projects.values():
        for name, server in WithServers.of(project).mcp.items():
            if server.command:
                yield f"mcp {name}", _program(server, project.path, environment)


async def _program(server: ServerSettings, folder: Path, environment: Mapping[str, str]) -> str:
    """Its path. It is not started, since only a host would confine it."""
    command = os.path.expanduser(server.command)  # noqa: PTH111 (Path's raises on ~nobody)
    path = {**environment, **server.env}.get("PATH", os.defpath)
    if found := shutil.which(str(folder / command) if "/" in command else command, path=path):
        return found
    raise HostError(f"There is no {command} to run. Install it, or correct `command`.")
