"""`/usage`, and the button that raises a budget."""

import re

from cards.card import Card
from gateway import typed
from gateway.calls import Call, command, reply_to
from gateway.commands import turn
from gateway.model import RefusalError
from gateway.views.spending import usage_card
from host_agent.api.invokes import Receipt
from host_agent.api.spending import LONGEST_REPORT, RaiseBudget, ReportUsage, UsageReport

USUAL_DAYS = "7"
DAYS = re.compile(r"(\d{1,3}) ?(d|days?|天)?")


@command("usage", "work")
def usage(call: Call, argument: str) -> None:
    asked = DAYS.fullmatch(typed.word(argument) or USUAL_DAYS)
    if not asked or not 1 <= int(asked[1]) <= LONGEST_REPORT:
        raise RefusalError("usage.bad_days", most=LONGEST_REPORT)
    call.order(ReportUsage, call.session(), days=int(asked[1]))


@reply_to(ReportUsage)
def reported(call: Call, order: ReportUsage, report: UsageReport) -> None:
    session = call.session()
    call.reply(usage_card(call.words, call.host(session), order.days, report), session)
    if report.chart:
        call.reply(Card(), session, file=report.chart)


@command("raise-budget", None)
def raise_budget(call: Call, argument: str) -> None:
    turn_id, budget = argument.split()
    session = call.session()
    if (owner := call.host(session).owner) != call.person.id:
        raise RefusalError("usage.owner_only", owner=owner)
    call.order(RaiseBudget, session, turn=turn_id, budget=budget)


@reply_to(RaiseBudget)
def raised(call: Call, order: RaiseBudget, _receipt: Receipt) -> None:
    turn.resume.run(call, order.turn)
