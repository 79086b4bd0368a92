"""What `orcalink doctor` checks: that the sandbox holds, where a session may be put in one."""

import sys
from collections.abc import Awaitable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from host_agent.system.processes import open_spawner
from host_agent.system.sandbox.probe import prove
from host_agent.workstation.settings import WorkstationSettings


def checks(
    settings: WorkstationSettings, environment: Mapping[str, str]
) -> Iterator[tuple[str, Awaitable[str]]]:
    wanted = any(project.sandbox is not False for project in settings.projects.values())
    if wanted and settings.mode == "confined":
        yield "sandbox", _holds(environment)


async def _holds(environment: Mapping[str, str]) -> str:
    if sys.platform != "linux":  # there is nothing to mend
        return "There is none on this system, so sessions ask. It needs Linux, or WSL 2."
    with TemporaryDirectory() as scratch:
        async with open_spawner(Path(scratch), environment) as spawner:
            await prove(spawner)
    return "It holds, so commands run in it without asking."
