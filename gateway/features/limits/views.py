"""The card that says when a limit lifts, and the lines that say how much of one is left."""

from collections.abc import Callable, Sequence

from cards.card import Card
from cards.tree import Blocks, Heading, Span, plain
from cards.wording import Words
from gateway.model import Turn
from gateway.views.actions import ButtonAction
from gateway.views.phrases import dotted, duration, listed, naming, rows
from gateway.views.progress import TryTurnsNow, providers_words
from host_agent.api.events import Wait
from host_agent.api.limits import AgentLimits, LimitNearlyUsed, LimitWindow

DAY = 24 * 60  # minutes
MOST_OFFERED = 3  # other agents

Clock = Callable[[float], str]  # says a moment in the reader's time zone


class UseAgent(ButtonAction, frozen=True):
    """Hands the sessions of these turns to another agent."""

    kind = "use-agent"
    turns: tuple[str, ...]
    agent: str


class CancelWaiting(ButtonAction, frozen=True):
    kind = "cancel-waiting"
    turns: tuple[str, ...]


def limit_card(words: Words, wait: Wait, waiting: Sequence[Turn], host: str, clock: Clock) -> Card:
    if wait.lifts_at:
        why: Blocks = (plain(words("limits.lifts", time=clock(wait.lifts_at))),)
    else:  # the provider's words may name a remedy, such as adding credit
        why = (plain(words("limits.lifts_unknown")), *providers_words(words, wait.problem))
    if any(turn.activity.trying for turn in waiting):
        why += (plain(words("limits.trying")),)
    elif not wait.lifts_at:
        why += (plain(words("limits.next_try", time=clock(wait.until))),)
    elif wait.tries > 1:
        why += (plain(words("limits.still_refused")),)
    ids = tuple(turn.id for turn in waiting)
    offers = [
        UseAgent(turns=ids, agent=name).button(words("limits.use", agent=name))
        for name in wait.others[:MOST_OFFERED]
    ]
    try_now = TryTurnsNow(turns=ids).button(words("turn.try_now"))
    cancel = CancelWaiting(turns=ids).button(words("turn.cancel_all" if ids[1:] else "turn.cancel"))
    return Card(
        words("limits.reached", agent=wait.agent),
        (*why, *naming(words, [turn.text for turn in waiting])),
        footer=host,
        buttons=(*rows(offers), (try_now, cancel)),
        kind="result",
        tone="attention",
    )


def warning_card(words: Words, event: LimitNearlyUsed, host: str, clock: Clock) -> Card:
    body = plain(_window(words, event.window, clock)), plain(words("limits.nearly_why"))
    return Card(words("limits.nearly", agent=event.agent), body, footer=host, tone="attention")


def left_section(words: Words, agents: Sequence[AgentLimits], clock: Clock) -> Blocks:
    blocks: Blocks = ()
    for limits in agents:
        lines = [_window(words, window, clock) for window in limits.windows]
        if limits.reached:
            lifts = limits.lifts_at and words("limits.resets", time=clock(limits.lifts_at))
            lines.insert(0, dotted(words("limits.used_up"), lifts or ""))
        title = Heading((Span(words("limits.of", agent=limits.agent)),), 3)
        blocks += title, listed(lines)
        if limits.windows:
            blocks += (plain(words("limits.as_of", time=clock(limits.read_at))),)
    return blocks


def _window(words: Words, window: LimitWindow, clock: Clock) -> str:
    if window.minutes > DAY and not window.minutes % DAY:
        length = words("usage.days", n=window.minutes // DAY)
    else:
        length = duration(words, window.minutes * 60) if window.minutes else ""
    return dotted(
        window.label,
        length,
        words("limits.left", percent=max(0, round(100 * (1 - window.used)))),
        words("limits.resets", time=clock(window.resets_at)) if window.resets_at else "",
    )
