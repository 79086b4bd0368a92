"""Carries messages into sessions' queues. A queued message is a turn, and as durable."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from host_agent.api.events import Noticed, TurnEnded
from host_agent.api.values import Mode, Problem
from host_agent.errors import ProblemError
from host_agent.features.teams import records, status, tables
from host_agent.features.teams.model import (
    HOST,
    LEAD,
    LONGEST_MESSAGE,
    Member,
    Message,
    Team,
    Worker,
    new_id,
)
from host_agent.link import orders
from host_agent.sessions.quoting import envelope
from host_agent.sessions.session import Sessions
from host_agent.store import turns
from host_agent.store.transaction import Transaction
from host_agent.store.turns import TurnRecord
from host_agent.tools.tool import ToolError

Delivery = Literal["queue", "steer", "interrupt"]

TASK_KEPT = 300  # characters
MOST_WAKES = 100  # without a word from a person
LONGEST_BATCH = 64_000  # characters of the reports in one wake-up, unless one alone is longer


@dataclass(frozen=True)
class Messaging:
    active: Sessions

    def direct(
        self, tx: Transaction, by: Member, worker: Worker, text: str, delivery: Delivery = "queue"
    ) -> TurnRecord:
        """Gives a worker something to do, as the lead or as a person."""
        if not text.strip():
            raise ProblemError("empty_prompt")
        if len(text) > LONGEST_MESSAGE:
            raise ProblemError("message_too_long", limit=f"{LONGEST_MESSAGE:,}")
        ahead = status.queue_of(tx, worker.id)
        turn = self.deliver(tx, by, worker, text)
        if delivery == "steer":
            self.steer(tx, turn)
        elif delivery == "interrupt":
            turns.requeue(tx, [turn, *ahead])
            for running in status.under_way(tx, worker.id):
                orders.halt(self.active, tx, running)
        tables.workers.amend(tx, worker.id, hops=0, task=worker.task or text[:TASK_KEPT])
        message = Message(sender=by.name, to=worker.label, act="request", body=text)
        records.log(tx, by.team.id, message)
        status.announce(tx, by.team.id)
        return turn

    def deliver(self, tx: Transaction, by: Member, worker: Worker, text: str) -> TurnRecord:
        require_running(tx, by)
        records.named(tx, by.team.id, worker.id)  # it may have been archived meanwhile
        if len(turns.unfinished(tx, worker.id)) >= orders.LONGEST_QUEUE:
            raise ProblemError("queue_full", limit=str(orders.LONGEST_QUEUE))
        if by.name == LEAD:
            tables.teams.amend(tx, by.team.id, dispatched_in=by.turn)
        return self._queue(tx, by.team, worker.id, by.name, by.cap, text)

    def steer(self, tx: Transaction, turn: TurnRecord) -> None:
        """Lets the running turn take a message in, and lowers its cap to the message's."""
        for running in status.under_way(tx, turn.session):
            turns.lower_cap(tx, running.id, turn.cap)
        turns.steer(tx, turn.id)
        tx.after(partial(self.active.wake, turn.session))

    def wake_lead(self, tx: Transaction, team_id: str, cap: Mode, text: str) -> None:
        """Queues a turn for the lead, or adds the text to one that waits and has room."""
        team = tables.teams.one(tx, team_id)
        if team.state != "active":
            return
        queue = status.queue_of(tx, team.lead)
        last = next((turn for turn in reversed(queue) if turn.sender), None)
        if last and len(last.text) + len(text) <= LONGEST_BATCH:
            turns.reword(tx, last.id, f"{last.text}\n\n{text}")
            turns.lower_cap(tx, last.id, cap)
            return
        tables.teams.amend(tx, team.id, wakes=team.wakes + 1)
        if team.wakes < MOST_WAKES:
            self._queue(tx, team, team.lead, HOST, cap, text)
            return
        tables.teams.save(tx, tables.teams.one(tx, team.id).holding(text, cap))
        if team.wakes == MOST_WAKES:
            paused = Problem(code="team_paused", values={"limit": str(MOST_WAKES)})
            tx.append(team.lead, "", Noticed(problem=paused))

    def stop(self, tx: Transaction, session: str) -> None:
        """Ends its turn, and empties its queue."""
        for turn in turns.unfinished(tx, session):
            if turn.state == "queued" and turn.sender:
                withdraw(tx, turn)
            else:
                orders.halt(self.active, tx, turn)

    def release(self, tx: Transaction, session: str) -> None:
        tx.after(partial(self.active.release, session))

    def _queue(
        self, tx: Transaction, team: Team, session: str, sender: str, cap: Mode, text: str
    ) -> TurnRecord:
        turn = TurnRecord(id=new_id(), session=session, sender=sender, text=text, cap=cap)
        turns.add(tx, turn := turn.by(team.actor, team.cap))
        tx.after(partial(self.active.wake, session))
        return turn


def host_notice(text: str) -> str:
    return envelope("team_notice", text, sender=HOST)


def require_running(tx: Transaction, by: Member) -> None:
    """Refuses a slow tool whose turn was stopped, lest it set the team going again."""
    if (turn := turns.find(tx, by.turn)) and turn.state != "running":
        raise ToolError("Your turn was stopped.")


def withdraw(tx: Transaction, turn: TurnRecord) -> None:
    turns.end(tx, turn, TurnEnded(outcome="stopped", silent=True))
