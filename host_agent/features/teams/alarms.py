"""Wakes a lead again when its wake-up has failed, after ever longer pauses."""

import asyncio
import time
from contextlib import suppress

from host_agent.api.events import TurnEnded
from host_agent.features.teams import records
from host_agent.features.teams.model import HOST, Team
from host_agent.features.teams.post import Post, hold
from host_agent.sessions.quoting import envelope
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord

# In seconds. They outlast a subscription's five-hour limit; after the last, a person has to write.
PAUSES = (60, 600, 3600, 2 * 3600, 4 * 3600, 8 * 3600)
AGAIN = envelope(
    "team_notice", "Your last turn failed. Deal with what is left of the reports.", sender=HOST
)


def missed(tx: Transaction, team: Team, turn: TurnRecord, ended: TurnEnded) -> None:
    """The lead may never have read this wake-up's reports, so they come with its next turn."""
    if (reports := turn.text.replace(AGAIN, "").strip()) not in team.unread:
        hold(tx, team.id, turn.cap, reports)
    # A stop was meant, an interruption has Resume, and only the owner can raise a budget.
    passing = ended.outcome == "failed" and not (ended.problem and "budget" in ended.problem.values)
    if passing and team.retries < len(PAUSES):
        due = time.time() + PAUSES[team.retries]
        records.change_team(tx, team.id, retry_at=due, retries=team.retries + 1)


async def attend(store: Store, post: Post) -> None:
    bell = asyncio.Event()

    def hear(event: object) -> None:
        if isinstance(event, TurnEnded) and event.outcome == "failed":
            bell.set()

    with store.listening(hear):
        while True:
            bell.clear()
            pause = await store.run(_ring, post, time.time())
            with suppress(TimeoutError):
                await asyncio.wait_for(bell.wait(), pause)


def _ring(tx: Transaction, post: Post, now: float) -> float | None:
    """Returns the seconds until the next is due."""
    pauses = []
    for team in records.teams(tx):
        if team.retry_at and team.retry_at > now:
            pauses.append(team.retry_at - now)
        elif team.retry_at:
            records.change_team(tx, team.id, retry_at=None)
            post.wake_lead(tx, team.id, team.unread_cap, AGAIN)
    return min(pauses, default=None)
