"""The whole `[host]` table: the core's keys, and those that each feature adds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

from host_agent.features.desktop.settings import WithDesktop
from host_agent.features.limits.settings import WithLimits
from host_agent.features.mcp_servers.settings import WithServers
from host_agent.features.memory.settings import WithMemory
from host_agent.features.mesh.settings import WithPeers
from host_agent.features.teams.settings import WithTeams
from host_agent.features.usage.settings import WithBudgets
from host_agent.workstation.settings import ProjectSettings, WorkstationSettings


class Project(
    WithServers,
    ProjectSettings,
):
    pass


class HostSettings(
    WithBudgets,
    WithDesktop,
    WithLimits,
    WithMemory,
    WithPeers,
    WithTeams,
    WorkstationSettings,
):
    projects: Mapping[str, Project] = {}

    def anchored(self, base: Path, current: Path) -> Self:
        """With relative project paths taken from `base`, and `current` if there is no project."""
        paths = self.projects or {current.name or "project": Project(path=current)}
        projects = {
            name: project.model_copy(update={"path": base / project.path})
            for name, project in paths.items()
        }
        return self.model_copy(update={"projects": projects})
