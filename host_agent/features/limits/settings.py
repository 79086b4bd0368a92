"""The `[host]` keys that say how long turns wait for a provider."""

from pydantic import Field

from host_agent.workstation.settings import WorkstationSettings


class WithLimits(WorkstationSettings):
    wait_for_limits: bool = True
    outage_minutes: float = Field(default=60, ge=0, allow_inf_nan=False)
