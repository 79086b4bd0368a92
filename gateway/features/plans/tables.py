"""What the gateway knows of plans. The workstation keeps the rest."""

from dataclasses import dataclass

from gateway.store.tables import metadata, sessions
from host_agent.api.plan import Phase
from storage.records import Records


@dataclass(frozen=True)
class LatestPlan:
    id: str  # of the session in which it was asked for
    phase: Phase

    @property
    def is_running(self) -> bool:
        """Whether it is at work in sessions of its own. A draft is a turn like any other."""
        return self.phase not in ("drafting", "paused", "closing", "ended")


latest_plans = Records(LatestPlan, metadata, "latest_plans", part_of={"id": sessions})
