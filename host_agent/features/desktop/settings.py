"""The desktop's keys in `[host]`."""

from typing import Annotated, Literal

from host_agent.setting_types import Duration, Folded, Listed, Name
from host_agent.workstation.settings import WorkstationSettings


class WithDesktop(WorkstationSettings):
    desktop: Annotated[Literal["off", "view", "control"], Folded] = "off"
    desktop_people: Annotated[tuple[Name, ...], Listed] = ()  # who may use it besides the owner
    desktop_idle_minutes: Duration = 10
    desktop_total_minutes: Duration = 60
