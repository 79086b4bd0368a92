"""`/usage`, and the button that raises a budget."""

import re
from dataclasses import replace

from cards.card import Card
from gateway import typed
from gateway.calls import Call, command, on_press, prompts, reply_to
from gateway.features.limits.notices import clock
from gateway.features.usage.views import Raise, topic, usage_card
from gateway.model import RefusalError, Turn
from gateway.people import access
from gateway.sessions import handoff
from gateway.sessions.handoff import Outcome
from gateway.store import tables
from host_agent.api.invokes import Receipt
from host_agent.api.spending import LONGEST_REPORT, RaiseBudget, ReportUsage, UsageReport

DAYS = re.compile(r"(?:(?:the )?(?:last|past) |最近|过去|近)?(\d{1,3}) ?(d|days?|天|w|weeks?|周)?")
# Not "this week" or "last month", which would mean the calendar's.
PERIODS = {
    **dict.fromkeys(("", "status", "show", "week", "状态", "一周"), 7),
    **dict.fromkeys(("today", "day", "今天", "今日"), 1),
    **dict.fromkeys(("month", "一个月"), 30),
}


@command("usage", "work")
def usage(call: Call, argument: str) -> None:
    said = " ".join(typed.word(argument).split())
    days = PERIODS.get(said, 0)
    if asked := DAYS.fullmatch(said):
        days = int(asked[1]) * (7 if (asked[2] or "").startswith(("w", "周")) else 1)
    if not 1 <= days <= LONGEST_REPORT:
        raise RefusalError("usage.bad_days", most=LONGEST_REPORT)
    call.order(ReportUsage(days=days), call.session())


@reply_to(ReportUsage)
def reported(call: Call, order: ReportUsage, report: UsageReport) -> None:
    session = call.session()
    host = call.host(session)
    times = clock(call.tx, call.person, call.place, host)
    call.reply(usage_card(call.words, host, order.days, report, times), session)
    if report.chart:
        call.reply(Card(), session, file=report.chart)


@on_press(Raise)
def raise_budget(call: Call, action: Raise) -> None:
    turn_id, budget, ceiling = action.turn, action.budget, action.ceiling
    session = call.session()
    if (owner := call.host(session).owner) != call.person.id:
        raise RefusalError("usage.owner_only", owner=owner)
    stopped = _stopped(call, turn_id)
    if tables.turns.count(call.tx, tables.turns.c.origin == f"resume {turn_id}"):
        raise RefusalError("turn.already_resumed")
    if not ceiling and _overtaken(call, stopped, budget):  # the host could not tell
        raise RefusalError("problem.later_budget")
    if not access.may(call.tx, _asker(call, stopped).person, stopped.place, session, "prompt"):
        raise RefusalError("usage.share_ended", guest=stopped.person)
    call.order(RaiseBudget.model_validate(vars(action)), session)


@reply_to(RaiseBudget)
def raised(call: Call, order: RaiseBudget, _receipt: Receipt) -> None:
    prompts.resume(_asker(call, _stopped(call, order.turn)), order.turn)
    outcome = Outcome(said="handoff.raised", values={"who": call.person.id})
    handoff.settle(call.tx, order.session, topic(order.turn), outcome)


def _stopped(call: Call, turn_id: str) -> Turn:
    if not (found := tables.turns.get(call.tx, turn_id)):
        raise RefusalError("chat.stale_button")
    return found


def _asker(call: Call, stopped: Turn) -> Call:
    """The call as whoever asked for the turn: the work goes on with their rights and chat."""
    return replace(call, person=tables.people.one(call.tx, stopped.person), place=stopped.place)


def _overtaken(call: Call, stopped: Turn, budget: str) -> bool:
    """Whether the same budget has been raised, or may have begun anew, since this turn."""
    c = tables.turns.c
    if not budget.startswith("day"):
        later = c.session == stopped.session, c.origin.startswith("resume ")
    else:
        later = c.host == stopped.host, c.person == stopped.person
    return bool(tables.turns.count(call.tx, *later, c.created_at > stopped.created_at))
