"""The one live card of a turn that is waiting or running."""

from cards.card import Button, Card
from cards.markdown import parse
from cards.tree import Block, Details, Paragraph, Quote, Span, plain
from cards.wording import Words
from gateway.model import Activity, Host, Session, Tool, Turn
from gateway.views.phrases import dotted, duration, shorten, whereabouts

MARKS = {None: "…", True: "✓", False: "✗"}


def progress_card(words: Words, turn: Turn, session: Session, host: Host, now: float) -> Card:
    where = whereabouts(host, session)
    if turn.started_at is None:
        return _waiting(words, turn, host, where)
    if not host.online:
        title = words("turn.out_of_touch", host=host.name)
    else:
        title = words("turn.needs_you" if turn.activity.asking else "turn.working")
    stop = Button(words("turn.stop"), f"halt {turn.id}", "danger", typed=f"{words.prefix}stop")
    return Card(
        title,
        _activity(words, turn.activity),
        footer=dotted(
            where, "" if turn.activity.asking else _elapsed(words, now - turn.started_at)
        ),
        buttons=((stop,),),
        kind="progress",
        tone="working",
    )


def last_progress_card(words: Words, turn: Turn) -> Card:
    """What stays behind on a platform that cannot delete."""
    return Card(words("turn.over"), _tools(words, turn.activity), kind="progress")


def held_card(words: Words, turn: Turn, host: Host) -> Card:
    run = Button(words("turn.run_now"), f"run {turn.id}", "primary")
    cancel = Button(words("turn.cancel"), f"halt {turn.id}")
    body = (plain(words("turn.held_why", host=host.name)), *quoted(turn, 300))
    return Card(
        words("turn.held"), body, buttons=((run, cancel),), kind="request", tone="attention"
    )


def quoted(turn: Turn, most: int = 80) -> tuple[Block, ...]:
    return (Quote((plain(shorten(turn.text, most)),)),) if turn.text else ()


def _waiting(words: Words, turn: Turn, host: Host, where: str) -> Card:
    buttons = ((Button(words("turn.cancel"), f"halt {turn.id}"),),)
    if host.online and turn.phase != "queued":
        title = words("turn.starting")
        return Card(title, footer=where, buttons=buttons, kind="progress", tone="working")
    # A notice, so that it is also said where progress is not shown.
    if host.online:
        return Card(words("turn.queued"), quoted(turn), footer=where, buttons=buttons)
    reason = "restore.host_waits" if host.unconfirmed else "turn.waits"
    why = words(f"chat.outdated_{host.outdated}" if host.outdated else reason, host=host.name)
    title = words("turn.offline", host=host.name)
    return Card(title, (plain(why), *quoted(turn)), buttons=buttons, tone="attention")


def _activity(words: Words, activity: Activity) -> tuple[Block, ...]:
    running = [tool for tool in activity.tools if tool.ok is None]
    step = [
        Paragraph((Span(f"{tool.name} ", bold=True), Span(shorten(tool.summary, 120), code=True)))
        for tool in running[-1:]
    ]
    return (*parse(activity.text.strip()), *step, *_tools(words, activity))


def _tools(words: Words, activity: Activity) -> tuple[Block, ...]:
    if all(tool.ok is None for tool in activity.tools):
        return ()
    return (Details(words("turn.tools", n=activity.calls), tuple(map(_line, activity.tools))),)


def _line(tool: Tool) -> str:
    return f"{MARKS[tool.ok]} {tool.name} {shorten(tool.summary)}"


def clock_reading(seconds: float) -> float:
    """Coarser as it grows, since each change is an edit."""
    step = 5 if seconds < 60 else 60
    return max(0, seconds // step * step)


def _elapsed(words: Words, seconds: float) -> str:
    return duration(words, reading) if (reading := clock_reading(seconds)) else ""
