"""The cards of turns that are waiting or running."""

from collections.abc import Sequence

from cards.card import Button, Card
from cards.markdown import parse
from cards.tree import Blocks, Details, Paragraph, Quote, Span, plain
from cards.wording import Words
from gateway.model import Activity, Host, Turn
from gateway.views.actions import ActionButton, ButtonAction, CancelTurns, RunHeld, StopTurn
from gateway.views.phrases import dotted, duration, explain, naming, shorten
from host_agent.api.values import Problem

MARKS = {None: "…", True: "✓", False: "✗"}

LONGEST_DETAIL = 240  # characters of a provider's message


class TryTurnsNow(ButtonAction, frozen=True):
    """Ends these turns' wait for their provider."""

    kind = "try-now"
    turns: tuple[str, ...]


def progress_card(words: Words, turn: Turn, host: Host, where: str, now: float) -> Card:
    if turn.started_at is None:
        title, buttons = words("turn.starting"), ((_cancel(words, [turn]),),)
        return Card(title, footer=where, buttons=buttons, kind="progress", tone="working")
    if not host.online:
        title = words("turn.out_of_touch", host=host.name)
    elif turn.activity.wait:
        title = words("turn.backing_off")
    else:
        title = words("turn.needs_you" if turn.activity.asking else "turn.working")
    stop = StopTurn(turn=turn.id).button(words("turn.stop"), "danger", typed=f"{words.prefix}stop")
    reading = 0 if turn.activity.asking else clock_reading(now - turn.started_at)
    footer = dotted(where, duration(words, reading) if reading else "", answered_by(words, turn))
    body = _activity(words, turn.activity)
    pauses = turn.activity.wait and not turn.activity.trying
    row = (TryTurnsNow(turns=(turn.id,)).button(words("turn.try_now")), stop) if pauses else (stop,)
    return Card(title, body, footer=footer, buttons=(row,), kind="progress", tone="working")


def answered_by(words: Words, turn: Turn) -> str:
    model = turn.activity.model
    return words("turn.answered_by", model=shorten(model)) if model else ""


def providers_words(words: Words, problem: Problem) -> Blocks:
    """As a sentence, since a phone does not wrap a block of code."""
    said = shorten(problem.detail, LONGEST_DETAIL)
    return (plain(words("turn.provider_said", said=said)),) if said else ()


def last_progress_card(words: Words, turn: Turn) -> Card:
    """What stays behind on a platform that cannot delete."""
    title = words("turn.paused" if turn.activity.limit else "turn.over")
    return Card(title, _tools(words, turn.activity), kind="progress")


def waiting_card(words: Words, waiting: Sequence[Turn], host: Host, where: str) -> Card:
    """The card of prompts that wait. It is a notice, so it is sent where progress is not."""
    named = naming(words, [turn.text for turn in waiting])
    buttons = ((_cancel(words, waiting),),)
    if host.online:
        title = words("turn.queue" if waiting[1:] else "turn.queued", n=len(waiting))
        return Card(title, named, footer=where, buttons=buttons)
    reason = "restore.host_waits" if host.standing == "unconfirmed" else "turn.waits"
    why = words(f"chat.outdated_{host.outdated}" if host.outdated else reason, host=host.name)
    title = words("turn.offline", host=host.name)
    return Card(title, (plain(why), *named), footer=where, buttons=buttons, tone="attention")


def held_card(words: Words, held: Sequence[Turn], host: Host, where: str) -> Card:
    label = words("turn.run_all" if held[1:] else "turn.run_now")
    run = RunHeld(turns=_ids(held)).button(label, "primary")
    why = plain(words("turn.held_why_several" if held[1:] else "turn.held_why", host=host.name))
    return Card(
        words("turn.held"),
        (why, *naming(words, [turn.text for turn in held])),
        footer=where,
        buttons=((run, _cancel(words, held)),),
        kind="request",
        tone="attention",
    )


def cancel_all(words: Words, waiting: Sequence[Turn]) -> ActionButton:
    return CancelTurns(turns=_ids(waiting)).button(words("turn.cancel_all"), "danger")


def quoted(turn: Turn, most: int = 80) -> Blocks:
    return (Quote((plain(shorten(turn.text, most)),)),) if turn.text else ()


def _cancel(words: Words, waiting: Sequence[Turn]) -> Button:
    if waiting[1:]:
        return cancel_all(words, waiting)
    return StopTurn(turn=waiting[0].id).button(words("turn.cancel"))


def _ids(turns: Sequence[Turn]) -> tuple[str, ...]:
    return tuple(turn.id for turn in turns)


def _activity(words: Words, activity: Activity) -> Blocks:
    running = [tool for tool in activity.tools if tool.ok is None]
    step = [
        Paragraph((Span(f"{tool.name} ", bold=True), Span(shorten(tool.summary, 120), code=True)))
        for tool in running[-1:]
    ]
    return (
        *parse(activity.text.strip()),
        *step,
        *_delay(words, activity),
        *_tools(words, activity),
    )


def _delay(words: Words, activity: Activity) -> Blocks:
    if wait := activity.wait:
        patience = duration(words, wait.patience)
        why = (
            words("turn.outage", patience=patience) if wait.patience else words("turn.rate_limited")
        )
        said = providers_words(words, wait.problem)
        return plain(why), *said, plain(words("turn.tries", n=wait.tries))
    if delay := activity.delay:
        return *explain(words, Problem(code=delay.code)), *providers_words(words, delay)
    return ()


def _tools(words: Words, activity: Activity) -> Blocks:
    if all(tool.ok is None for tool in activity.tools):
        return ()
    lines = (f"{MARKS[tool.ok]} {tool.name} {shorten(tool.summary)}" for tool in activity.tools)
    return (Details(words("turn.tools", n=activity.calls), tuple(lines)),)


def clock_reading(seconds: float) -> float:
    """The elapsed time that a card shows: coarser as it grows, since each change is an edit."""
    step = 5 if seconds < 60 else 60
    return max(0, seconds // step * step)
