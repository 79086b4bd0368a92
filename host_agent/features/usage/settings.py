"""The `[host.budgets]` table. A budget that is not set has no limit."""

from typing import Annotated

from pydantic import Field

from host_agent.setting_types import Table
from host_agent.workstation.settings import WorkstationSettings

Tokens = Annotated[int, Field(gt=0)]
Dollars = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Budgets(Table):
    turn_tokens: Tokens | None = None
    turn_usd: Dollars | None = None
    session_tokens: Tokens | None = None
    session_usd: Dollars | None = None
    day_tokens: Tokens | None = None  # for each person
    day_usd: Dollars | None = None


class WithBudgets(WorkstationSettings):
    budgets: Budgets = Budgets()
