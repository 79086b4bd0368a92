"""Reports of what turns have used, and raising a budget."""

from typing import Literal

from pydantic import Field

from host_agent.api.invokes import Order, Receipt
from host_agent.api.limits import AgentLimits
from host_agent.api.values import File, Wire

LONGEST_REPORT = 90  # days

# A turn that a budget ends has a problem with one of these under `budget` in its values.
BudgetName = Literal[
    "day_usd", "day_tokens", "session_usd", "session_tokens", "turn_usd", "turn_tokens"
]


class RaiseBudget(Order[Receipt]):
    """Raises the budget that ended a turn, if it is still used up, and makes the turn resumable."""

    name = "budget.raise"
    deed = "raised"

    turn: str
    budget: BudgetName
    ceiling: str = ""  # from the problem's values; refused if another is used up by now


class Total(Wire):
    name: str = ""  # a person, a project or an ISO date
    turns: int = 0
    tokens: int = 0
    cost_usd: float | None = None  # of the turns that have a price; None if none has
    unpriced: int = 0  # turns


class UsageReport(Receipt):
    total: Total = Total()
    people: tuple[Total, ...] = ()  # the most tokens first
    projects: tuple[Total, ...] = ()  # likewise
    days: tuple[Total, ...] = ()  # those with turns, the latest first
    chart: File | None = None
    limits: tuple[AgentLimits, ...] = ()


class ReportUsage(Order[UsageReport]):
    """Of the whole workstation, up to and including its today."""

    name = "usage.report"
    deed = "viewed"

    days: int = Field(ge=1, le=LONGEST_REPORT)
