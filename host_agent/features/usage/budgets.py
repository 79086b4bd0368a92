"""How much of each budget is used, what that calls for, and raising one."""

from dataclasses import dataclass
from datetime import date
from typing import get_args

from sqlalchemy import ColumnElement, bindparam, func, select

from host_agent.api.spending import BudgetName
from host_agent.errors import ProblemError
from host_agent.features.guard.breaker import Level
from host_agent.features.guard.enforcement import Cause
from host_agent.features.usage import ledger
from host_agent.features.usage.ledger import CHARGED, TOKENS, Payer
from host_agent.features.usage.settings import Budgets
from host_agent.store.tables import metadata
from host_agent.store.transaction import Transaction
from storage.records import Records
from storage.statements import Statement

STEPS = ((1.0, Level.STOPPED), (0.9, Level.CONSTRAINED), (0.8, Level.STEERED))
ADVICE = (
    "Your budget is nearly used up, and you will be stopped when it is. Finish what matters most, "
    "leave the work in a usable state, and say what remains."
)


@dataclass(frozen=True)
class Raise:
    """The limit to which the owner has raised a budget."""

    id: str  # the budget's name, and then a session, or a day and a person
    ceiling: float
    day: str


raises = Records(Raise, metadata, "raises")
_FORGET = Statement(raises.table.delete().where(raises.c.day < bindparam("first")))


@dataclass(frozen=True)
class BudgetStatus:
    budget: BudgetName
    allowance: float  # as the settings have it
    ceiling: float  # with what the owner has added
    used: float
    day: str = ""  # if it is a day's

    @property
    def ceiling_id(self) -> str:
        """Tells this limit from the one after a raise, and from another day's."""
        return f"{self.day}:{float(self.ceiling)}"

    @property
    def level(self) -> Level:
        reached = (level for share, level in STEPS if self.used >= share * self.ceiling)
        return next(reached, Level.HEALTHY)

    @property
    def cause(self) -> Cause:
        """What agent and chat are told. Not what is used, since that may be an estimate."""
        scope = self.budget.partition("_")[0]
        amounts = {"limit": self._amount(self.ceiling), "more": self._amount(self.allowance)}
        which = {"budget": self.budget, "ceiling": self.ceiling_id}
        return Cause(f"{scope}_budget", ADVICE, which | amounts)

    def _amount(self, amount: float) -> str:
        if self.budget.endswith("tokens"):
            return f"{amount:,.0f} tokens"
        return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.2g}"


def tightest(tx: Transaction, budgets: Budgets, payer: Payer) -> BudgetStatus | None:
    """The budget that calls for the most, and of those the widest. None if none is set."""
    statuses = (_status(tx, budgets, name, payer) for name in get_args(BudgetName))
    return max(filter(None, statuses), key=lambda each: each.level, default=None)


def raise_budget(
    tx: Transaction, budgets: Budgets, budget: BudgetName, payer: Payer, shown: str = ""
) -> None:
    """Grants a used-up budget its allowance once more. `shown` is the `ceiling_id` on the card."""
    status = _status(tx, budgets, budget, payer)
    if status and status.level == Level.STOPPED:
        if shown not in ("", status.ceiling_id):
            raise ProblemError("later_budget")
        ceiling = status.used + status.allowance
        raises.save(tx, Raise(f"{budget} {_scope(budget, payer)[0]}", ceiling, payer.day))


def forget(tx: Transaction, today: date) -> None:
    _FORGET.run(tx.db, first=(today - ledger.KEPT).isoformat())


def _status(
    tx: Transaction, budgets: Budgets, budget: BudgetName, payer: Payer
) -> BudgetStatus | None:
    if (allowance := getattr(budgets, budget)) is None:
        return None
    holder, counted = _scope(budget, payer)
    amount = TOKENS if budget.endswith("tokens") else CHARGED
    used = tx.execute(select(func.sum(amount)).where(counted)).scalar()
    raised = raises.get(tx, f"{budget} {holder}")
    ceiling = max(allowance, raised.ceiling if raised else 0)
    return BudgetStatus(budget, allowance, ceiling, used or 0, payer.day * budget.startswith("day"))


def _scope(budget: BudgetName, payer: Payer) -> tuple[str, ColumnElement[bool]]:
    """Whom a raise is for, and which turns count."""
    if budget.startswith("day"):
        theirs = (ledger.c.day == payer.day) & (ledger.c.person == payer.person)
        return f"{payer.day} {payer.person}", theirs
    if budget.startswith("session"):
        return payer.session, ledger.c.session == payer.session
    return payer.session, ledger.c.turn == payer.turn  # the work goes on in another turn
