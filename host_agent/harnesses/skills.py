"""For a harness that can list its commands and skills without taking a turn."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from host_agent.api.skills import Skill


@runtime_checkable
class ListsSkills(Protocol):
    async def skills(self, folder: Path) -> Sequence[Skill]:
        """What it would report as `Commands` there. Nothing of the project's is run for this."""
