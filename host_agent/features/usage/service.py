"""Joins usage to the host: an observer for each turn, and the orders about budgets and usage."""

import asyncio
import time
from collections import deque
from collections.abc import Mapping
from datetime import date, timedelta
from functools import partial

from host_agent.api.spending import RaiseBudget, ReportUsage, UsageReport
from host_agent.errors import ProblemError
from host_agent.features import Feature
from host_agent.features.limits import readings
from host_agent.features.usage import ledger
from host_agent.features.usage.budgets import raise_budget
from host_agent.features.usage.observer import UsageMeter
from host_agent.features.usage.settings import Budgets
from host_agent.link.invokes import InvokeTable
from host_agent.link.outgoing_files import OutgoingFiles
from host_agent.sessions.observers import Observed, Observer
from host_agent.store import turns
from host_agent.store.transaction import Store, Transaction

MOST_TOLD = 1000


def usage_feature(store: Store, budgets: Budgets, outgoing: OutgoingFiles) -> Feature:
    told_unpriced: deque[str] = deque(maxlen=MOST_TOLD)

    def observe(observed: Observed) -> Observer:
        if observed.harness.capabilities.takes_commands:  # it calls no model
            return Observer(observed)
        return UsageMeter(store, budgets, told_unpriced, observed)

    def serve(table: InvokeTable) -> None:
        table.order(RaiseBudget, partial(_raise, budgets))
        table.lookup(ReportUsage, partial(_report, store, outgoing))

    return Feature(observe=observe, serve=serve, recovered=ledger.with_usage)


def _raise(budgets: Budgets, tx: Transaction, order: RaiseBudget) -> None:
    turn = turns.find(tx, order.turn)
    if turn is None or turn.session != order.session:
        raise ProblemError("unknown_turn")
    if turn.state in ("stopped", "failed"):
        payer = ledger.payer_of(tx, turn, date.today())
        raise_budget(tx, budgets, order.budget, payer, order.ceiling)
        turns.make_resumable(tx, turn.id)


async def _report(store: Store, outgoing: OutgoingFiles, order: ReportUsage) -> UsageReport:
    today = date.today()
    days = [today - timedelta(back) for back in range(order.days)]
    report = await store.run(_report_since, days[-1])
    if not report.days or len(days) == 1:
        return report
    used = {date.fromisoformat(day.name): day.tokens for day in report.days}
    png = await asyncio.to_thread(_draw, {day: used.get(day, 0) for day in days})
    return report.model_copy(update={"chart": await outgoing.pack("usage.png", "image/png", png)})


def _draw(tokens: Mapping[date, int]) -> bytes:
    from host_agent.features.usage import chart  # Pillow would slow every start

    return chart.draw(tokens)


def _report_since(tx: Transaction, first: date) -> UsageReport:
    since = ledger.c.day >= first.isoformat()
    return UsageReport(
        total=ledger.total(tx, since),
        people=ledger.totals(tx, "person", since),
        projects=ledger.totals(tx, "project", since),
        days=ledger.totals(tx, "day", since),
        limits=readings.report(tx, time.time()),
    )
