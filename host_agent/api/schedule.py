"""An agent's proposal of a job. The gateway keeps jobs, and each run is an ordinary prompt."""

from typing import Literal

from host_agent.api.events import FeatureEvent

LONGEST_TASK = 4000  # characters


class ScheduleProposed(FeatureEvent):
    """Nothing runs until the person who prompted the turn has confirmed it."""

    kind: Literal["schedule_proposed"] = "schedule_proposed"
    turn: str
    when: str  # as it is typed after `/cron`
    text: str
    shell: bool = False
    continues: bool = False
    silent: bool = False
    capped: bool = False  # the turn was held below the session's mode, and so the runs are
