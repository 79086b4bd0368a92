"""Starts a project's agents in the operating system's sandbox, or refuses to run them."""

import asyncio
import platform
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from host_agent.errors import ProblemError
from host_agent.harnesses.protocol import Launch
from host_agent.sessions.observers import Observed, Observer
from host_agent.system.processes import Spawner
from host_agent.system.sandbox.write_limits import (
    TEMP,
    SandboxPaths,
    command_line,
    git_folders,
    paths_for,
)
from host_agent.workstation.offer import Offer
from host_agent.workstation.settings import ProjectSettings

PROBE_SECONDS = 20


class Confinement(Observer):
    def __init__(self, offer: Offer, spawner: Spawner, observed: Observed) -> None:
        super().__init__(observed)
        self._project = offer.settings.projects.get(observed.session.project)
        self._spawner = spawner
        self._private = offer.private

    async def equip(self, launch: Launch) -> Launch:
        if self._project is None or not self._project.sandbox:
            return launch
        if not launch.folder.is_dir():
            raise ProblemError("missing_folder", folder=str(launch.folder))
        try:
            paths = await asyncio.to_thread(self._paths, self._project, launch.folder)
            temp = self._temp() if platform.system() == "Darwin" else Path(TEMP)
            confinement = command_line(self._spawner, paths, launch.folder, temp)
            await self._probe(confinement, launch.folder)
        except OSError as error:
            raise ProblemError("sandbox_failed", repr(error)) from error
        return replace(launch, confinement=tuple(confinement))

    def _paths(self, project: ProjectSettings, folder: Path) -> SandboxPaths:
        extra = [*self.observed.harness.own_paths, *(project.path / p for p in project.writable)]
        for path in extra:
            if not path.suffix and not path.exists():  # nothing inside could make it
                path.mkdir(parents=True, exist_ok=True)
        git = git_folders(project.path.resolve())
        # Git runs what these say, also when it is used outside the sandbox.
        for place in git:
            (place / "hooks").mkdir(exist_ok=True)  # only what exists can be made read-only
        settings = [place / name for place in git for name in ("hooks", "config")]
        pointers = [path for path in (folder / ".git", project.path / ".git") if path.is_file()]
        return paths_for([folder, *git], extra, self._private, [*settings, *pointers])

    def _temp(self) -> Path:
        name = self.observed.session.id.encode().hex()[:200]
        temp = self._private[0].resolve() / "temp" / name
        temp.mkdir(parents=True, exist_ok=True)
        return temp

    async def _probe(self, confinement: Sequence[str], folder: Path) -> None:
        """Else a sandbox that cannot start would look like a harness that crashed."""
        child = await self._spawner.spawn(
            ["/bin/sh", "-c", ":"], folder, talks=False, within=confinement
        )
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                output = await child.stdout.read()
                code = await child.wait()
        finally:
            if child.exit_code is None:
                await child.end()
        if code != 0:
            raise ProblemError("sandbox_failed", output.decode(errors="replace").strip())
