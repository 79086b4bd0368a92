"""Books the turns that another workstation runs for this one, and holds them to its budgets."""

from host_agent.api.values import Problem, Usage
from host_agent.features.guard.breaker import Level
from host_agent.features.usage import budgets, ledger
from host_agent.features.usage.settings import Budgets
from host_agent.store import sessions
from host_agent.store.transaction import Transaction
from host_agent.store.turns import TurnRecord


def book(tx: Transaction, turn: TurnRecord, usage: Usage) -> None:
    """Records `usage`, which is all that the turn has used so far."""
    session = sessions.get(tx, turn.session)
    account = ledger.account_of(tx, turn, session, ledger.day_of(tx, turn.id))
    ledger.record(tx, account, usage, ledger.rate_for(tx, account))


def reached(tx: Transaction, limits: Budgets, turn: TurnRecord, level: Level) -> Problem | None:
    """What the chat is told, if the turn's tightest budget calls for exactly that step."""
    status = budgets.tightest(tx, limits, ledger.payer_of(tx, turn, ledger.day_of(tx, turn.id)))
    if status and status.level == level:
        return status.cause.problem(level.name.lower())
    return None
