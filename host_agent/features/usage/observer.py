"""Books what a turn uses as it goes, and holds it to its budgets."""

from collections import deque
from datetime import date
from functools import partial

from pydantic import JsonValue

from host_agent.api.events import Noticed, Text, TurnEnded
from host_agent.api.values import Problem, Usage, plus
from host_agent.errors import ProblemError
from host_agent.features.guard.breaker import Breaker, Level
from host_agent.features.guard.enforcement import Enforcer
from host_agent.features.usage import budgets, ledger, prices
from host_agent.features.usage.budgets import BudgetStatus
from host_agent.features.usage.settings import Budgets
from host_agent.harnesses.protocol import Launch, Report, Spent, ToolCall
from host_agent.sessions.observers import Observed, Observer
from host_agent.store import turns
from host_agent.store.transaction import Store, Transaction


class UsageMeter(Observer):
    def __init__(self, store: Store, limits: Budgets, told: deque[str], observed: Observed) -> None:
        """`told` has the sessions that know by now that their agent reports no price."""
        super().__init__(observed)
        self._store = store
        self._limits = limits
        self._told = told
        self._breaker = Breaker()
        self._enforcer = Enforcer(store, observed)
        self._earlier: Usage | None = None  # of its runs before it was postponed
        self._usage: Usage | None = None  # of this run, call by call
        self._total: Usage | None = None  # by the harness's own count, once the turn is over
        self._answering = False  # it has written text since its last tool call
        self._rejoins = False

    def kept(self) -> JsonValue:
        return self._earlier.model_dump() if self._earlier else None

    def restore(self, kept: JsonValue) -> None:
        """By now the ledger has a part of this run too, which is counted again."""
        self._rejoins, self._earlier = True, Usage.model_validate(kept) if kept else None

    async def equip(self, launch: Launch) -> Launch:
        status = await self._store.run(self._open, date.today())
        if status and self._rejoins:  # it has been warned, and is stopped at its next call
            self._breaker.reach(min(status.level, Level.STEERED))
        elif status and status.level == Level.STOPPED:
            problem = status.cause.problem("stopped")
            raise ProblemError(problem.code, **problem.values)
        return launch

    async def saw(self, report: Report) -> None:
        await self.recalled(report)
        # An answer that is paid for is delivered, and a call's input may be reported first.
        written = isinstance(report, Spent) and report.usage.output_tokens
        if isinstance(report, ToolCall) or (written and not self._answering):
            await self._enforce()

    async def recalled(self, report: Report) -> None:
        match report:
            case Text():
                self._answering = True
            case ToolCall():
                self._answering = False
            case Spent(usage):
                if usage.cost_usd is None and report.model:
                    usage = prices.priced(report)
                self._usage = self._usage + usage if self._usage else usage
                booked = plus(self._earlier, self._usage) or usage
                await self._store.run_unsynced(ledger.record, self._account, booked, self._rate)

    async def after(self, ended: TurnEnded) -> TurnEnded:
        await self._enforcer.close()
        usage = plus(self._earlier, self._reported(ended.usage) or self._usage)
        self._total = usage if ended.usage else None
        return ended.model_copy(update={"usage": usage})

    def _reported(self, usage: Usage | None) -> Usage | None:
        """The harness's own total, at the list price of its calls if it names no cost."""
        if usage is None or (self._earlier and not usage.input_tokens + usage.output_tokens):
            return None  # a refused try must not make the turn's cost unknown
        if usage.cost_usd is None and self._usage:
            return usage.model_copy(update={"cost_usd": self._usage.cost_usd})
        return usage

    async def _enforce(self) -> None:
        if status := await self._store.run(budgets.tightest, self._limits, self._account):
            await self._enforcer.enforce(self._breaker.reach(status.level), status.cause)

    def _open(self, tx: Transaction, today: date) -> BudgetStatus | None:
        ledger.forget(tx, today)
        budgets.forget(tx, today)
        self._account = ledger.account_of(tx, self.observed.turn, self.observed.session, today)
        if not self._rejoins:
            earlier = ledger.usage_of(tx, self._account.turn)
            self._earlier = earlier if earlier and earlier.input_tokens else None
        self._rate = ledger.rate_for(tx, self._account)
        return budgets.tightest(tx, self._limits, self._account)

    def ending(self, tx: Transaction) -> None:
        if (usage := self._total) is None:
            return
        ledger.record(tx, self._account, usage, self._rate)
        limits = self._limits
        in_money = limits.turn_usd or limits.session_usd or limits.day_usd
        unpriced = usage.cost_usd is None and self._rate is None
        if in_money and unpriced and self._account.session not in self._told:
            tx.after(partial(self._told.append, self._account.session))
            turns.note(tx, self.observed.turn, Noticed(problem=Problem(code="unpriced")))
