"""The teams' key in `[host]`."""

from pydantic import Field

from host_agent.workstation.settings import WorkstationSettings


class WithTeams(WorkstationSettings):
    max_workers: int = Field(default=8, ge=1, le=20)
