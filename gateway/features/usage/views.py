"""The usage report, and the button that raises a budget."""

from collections.abc import Callable, Sequence

from cards.card import Card
from cards.tree import Blocks, Heading, Items, Paragraph, Span, plain
from cards.wording import Words
from gateway.features.limits.views import Clock, left_section
from gateway.model import Host
from gateway.views.actions import ButtonAction, RunCommand
from gateway.views.phrases import Rows, count, dotted, price, shorten
from host_agent.api.spending import Total, UsageReport
from host_agent.api.values import Problem

PERIODS = (1, 7, 30)  # days


class Raise(ButtonAction, frozen=True):
    """Raises the budget that stopped a turn, and resumes the turn."""

    kind = "raise-budget"

    turn: str
    budget: str
    ceiling: str = ""  # which limit was reached


def topic(turn_id: str) -> str:
    return f"budget-{turn_id}"


def raise_row(
    words: Words, problem: Problem | None, action: Callable[..., ButtonAction], about: str
) -> Rows:
    """The owner's button, if the problem is a budget. `action` takes `budget` and `ceiling`."""
    if not (problem and (budget := problem.values.get("budget"))):
        return ()
    raises = action(budget=budget, ceiling=problem.values.get("ceiling", ""))
    return ((raises.button(words("usage.raise"), "primary", owner_topic=about),),)


def usage_card(words: Words, host: Host, days: int, report: UsageReport, clock: Clock) -> Card:
    body: Blocks = (plain(words("usage.nothing")),)
    if report.total.turns:
        turns = words("usage.turns", n=report.total.turns)
        body = (
            plain(dotted(turns, _amounts(words, report.total))),
            *_section(words, words("usage.by_person"), report.people),
            *_section(words, words("usage.by_project"), report.projects),
            *(_section(words, words("usage.by_day"), report.days) if days > 1 else ()),
        )
    if report.limits:
        body = (Heading((Span(words("usage.spent")),), 3), *body)
    others = tuple(
        RunCommand(name="usage", argument=str(n)).button(_period(words, n))
        for n in PERIODS
        if n != days
    )
    title = dotted(words("usage.title"), _period(words, days))
    unpriced = report.total.unpriced
    footer = dotted(host.name, words("usage.unpriced", n=unpriced) if unpriced else "")
    return Card(
        title, left_section(words, report.limits, clock) + body, footer=footer, buttons=(others,)
    )


def _period(words: Words, days: int) -> str:
    return words("usage.today") if days == 1 else words("usage.days", n=days)


def _section(words: Words, title: str, totals: Sequence[Total]) -> Blocks:
    lines = (
        (Span(shorten(each.name, 30) or "?", bold=True), Span(f" {_amounts(words, each)}"))
        for each in totals
    )
    return Heading((Span(title),), 3), Items(tuple((Paragraph(line),) for line in lines))


def _amounts(words: Words, total: Total) -> str:
    cost = price(words, total.cost_usd)
    if total.unpriced and total.cost_usd is not None:
        cost = words("usage.partly_unknown", cost=cost)
    return dotted(words("usage.tokens", n=count(total.tokens)), cost)
