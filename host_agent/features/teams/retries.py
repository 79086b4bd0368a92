"""Wakes a lead again when its wake-up has failed, after ever longer pauses."""

import asyncio
import time

from host_agent.api.events import TurnEnded
from host_agent.features.teams import status, tables
from host_agent.features.teams.messaging import Messaging, host_notice
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord
from host_agent.system.tasks import until_set

# In seconds. After the last, a person has to write.
PAUSES = (60, 600, 3600, 2 * 3600, 4 * 3600, 8 * 3600)
AGAIN = host_notice("Your last turn failed. Deal with what is left of the reports.")


def missed(tx: Transaction, team_id: str, turn: TurnRecord, ended: TurnEnded) -> None:
    """Holds a failed wake-up's reports for the lead's next turn, and schedules a retry."""
    team = tables.teams.one(tx, team_id)
    if (reports := turn.text.replace(AGAIN, "").strip()) not in team.unread:
        team = team.holding(reports, turn.cap)
    # A stop was meant, an interruption has Resume, and only the owner can raise a budget.
    over_budget = ended.problem and "budget" in ended.problem.values
    if ended.outcome == "failed" and not over_budget and team.retries < len(PAUSES):
        team = team.retrying_in(PAUSES[team.retries])
    tables.teams.save(tx, team)


async def run(store: Store, messaging: Messaging) -> None:
    due = asyncio.Event()

    def hear(event: object) -> None:
        if isinstance(event, TurnEnded) and event.outcome == "failed":
            due.set()

    with store.listening(hear):
        while True:
            due.clear()
            pause = await store.run(_retry_due, messaging, time.time())
            await until_set(due, pause)


def _retry_due(tx: Transaction, messaging: Messaging, now: float) -> float | None:
    """Wakes the leads whose retry is due. Returns the seconds until the next."""
    pauses = []
    for team in tables.teams.find(tx, tables.teams.c.retry_at > 0):
        if team.retry_at > now:
            pauses.append(team.retry_at - now)
        else:
            tables.teams.amend(tx, team.id, retry_at=0)
            messaging.wake_lead(tx, team.id, team.unread_cap, AGAIN)
            status.announce(tx, team.id)
    return min(pauses, default=None)
