"""The tool by which an agent proposes a job."""

import re
from datetime import UTC, datetime

from cronsim import CronSim, CronSimError
from pydantic import BaseModel, Field

from host_agent.api.schedule import LONGEST_TASK, ScheduleProposed
from host_agent.store import turns
from host_agent.store.transaction import Store
from host_agent.tools.callers import Caller
from host_agent.tools.tool import AnyTool, ToolError, tool

FORMS = (
    "`in 20m`, `at 09:00` or `at 2030-01-31 09:00` for one run; `every 2h` (units s, m, h, d) or "
    "a crontab of five fields, such as `0 9 * * 1-5`, to repeat. Times are the user's local ones."
)
_IN_WORDS = re.compile(
    r"(in|every) ([1-9][0-9]{0,5}[smhd])+"
    r"|at ([0-9]{4}-[0-9]{2}-[0-9]{2} )?([01]?[0-9]|2[0-3]):[0-5][0-9]"
)


class Proposal(BaseModel):
    when: str = Field(max_length=200, description=FORMS)
    task: str = Field(
        pattern=r"\S", max_length=LONGEST_TASK, description="A prompt that is complete by itself."
    )
    shell: bool = Field(default=False, description="Run the task as a shell command instead.")
    continues: bool = Field(default=False, description="Run in this session, not in a fresh one.")
    silent: bool = Field(default=False, description="Say nothing when there is nothing to report.")


def propose_schedule_tool(store: Store) -> AnyTool:
    async def propose_schedule(caller: Caller, asked: Proposal) -> str:
        """Propose that a task be run later or repeatedly.

        Use this for every reminder or schedule that the user asks for, and no other scheduler: only
        these jobs outlive your process.
        """
        by_now = await store.run(turns.find, caller.observed.turn.id)  # steering lowers its cap
        turn = by_now or caller.observed.turn
        proposed = ScheduleProposed(
            turn=turn.id,
            when=_checked(asked.when),
            text=asked.task,
            capped=turn.cap != "full",
            **asked.model_dump(exclude={"when", "task"}),
        )
        await store.run(turns.note, turn, proposed)
        return "Proposed. Nothing is scheduled until the user confirms it on a card in the chat."

    return tool(propose_schedule)


def _checked(written: str) -> str:
    """The time as `/cron` takes it. It is checked here, while the agent can still mend it."""
    when = " ".join(written.lower().strip("\"'` ").split())
    if _IN_WORDS.fullmatch(when):
        return when
    try:
        if len(when.split()) == 5 and next(CronSim(when, datetime.now(UTC)), None):
            return f'"{when}"'
    except CronSimError:
        pass
    raise ToolError(f"`when` was not understood, or never comes. Use {FORMS}")
