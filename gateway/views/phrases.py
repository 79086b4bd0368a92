"""The small pieces that many cards share."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from cards.card import Button, Card, Tone
from cards.tree import Blocks, Code, Details, Items, Line, Paragraph, Quote, Span, plain
from cards.wording import Words, catalogue
from gateway.model import Host, Session
from gateway.views.actions import ButtonAction, RunCommand
from host_agent.api.values import Problem

DETAIL_SHOWN = 1500  # characters of a problem's underlying message
TASK_NAME = 30  # characters
QUOTED = 200  # characters of a prompt that is named alone
LISTED = 5  # prompts of a burst; further ones are folded away
MOST_NAMED = 50

Rows = tuple[tuple[Button, ...], ...]


def notice(text: str, tone: Tone = "neutral") -> Card:
    return Card(body=(plain(text),), tone=tone)


def dotted(*parts: str | None) -> str:
    return " · ".join(part for part in parts if part)


def stacked(lines: Iterable[Line]) -> Paragraph:
    """One below the other, without a list's bullets or the gaps between paragraphs."""
    return Paragraph(tuple(span for line in lines for span in (Span("\n"), *line))[1:])


def listed(lines: Iterable[str], start: int | None = None) -> Items:
    """A list of plain lines, with bullets or with numbers from `start`."""
    return Items(tuple((plain(line),) for line in lines), start)


def shorten(text: str, most: int = 60) -> str:
    """One line of at most `most` characters."""
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 1].rstrip() + "…"


def visible(text: str) -> str:
    """Spell out the characters that could hide or reorder part of what is approved."""
    return "".join(
        char.encode("unicode_escape").decode()
        if char not in "\n\t" and unicodedata.category(char) in ("Cc", "Cf", "Zl", "Zp")
        else char
        for char in text.replace("\r\n", "␍\n")
    )


def whereabouts(host: Host, session: Session) -> str:
    setup = session.setup_on(host)
    branch = f" @{setup.branch}" if setup.branch and not session.label else ""
    return dotted(session.label, host.name, f"{setup.project or ''}{branch}")


def task_name(title: str) -> str:
    return f"“{shorten(title, TASK_NAME)}”" if title else ""


def naming(words: Words, prompts: Sequence[str], count: int = 0) -> Blocks:
    """The prompts that a card is about. `count` says how many there were, if these are not all."""
    if not any(prompts):
        return ()
    if len(prompts) == 1:
        return (Quote((plain(shorten(prompts[0], QUOTED)),)),)
    lines, count = [shorten(text, 50) or "…" for text in prompts], count or len(prompts)
    first = listed(lines[:LISTED], start=1)
    if count <= LISTED:
        return (first,)
    folded = [f"{n}. {line}" for n, line in enumerate(lines[LISTED:MOST_NAMED], LISTED + 1)]
    folded += ["…"] * (count > MOST_NAMED)
    return first, Details(words("turn.more", n=count - LISTED), tuple(folded))


def duration(words: Words, seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [("hours", hours), ("minutes", minutes), ("seconds", 0 if hours else seconds)]
    said = [words(f"unit.{unit}", n=count) for unit, count in parts if count]
    return " ".join(said) or words("unit.moment")


def explain(words: Words, problem: Problem) -> Blocks:
    """A problem's cause and remedy, and the message behind it."""
    key = f"problem.{problem.code}"
    try:
        said = words(key if key in catalogue() else "chat.unknown_problem", **problem.values)
    except KeyError:  # a host of another version, with other values
        said = words("chat.unknown_problem")
    detail = problem.detail.strip()[:DETAIL_SHOWN]
    return (plain(said), Code(detail)) if detail else (plain(said),)


def rows(buttons: Sequence[Button]) -> Rows:
    """Lay buttons out so that a phone shows their labels whole."""
    across = 2 if all(len(button.label.encode()) <= 16 for button in buttons) else 1
    return tuple(tuple(buttons[at : at + across]) for at in range(0, len(buttons), across))


def keeping(card: Card, wanted: Callable[[Button], bool]) -> Card:
    """The card with only these of its buttons."""
    kept = (tuple(filter(wanted, row)) for row in card.buttons)
    return replace(card, buttons=tuple(filter(None, kept)))


def picker(
    title: str,
    choose: str | Callable[[str], ButtonAction],
    choices: Iterable[tuple[str, str]],
    current: str | None,
    body: Blocks = (),
) -> Card:
    """A card of choices, each a value and its label.

    `choose` makes a value's action, or names the command that takes the value as its argument.
    """
    buttons = []
    for value, label in choices:
        action = choose(value) if callable(choose) else RunCommand(name=choose, argument=value)
        buttons.append(action.button(("✓ " if value == current else "") + shorten(label, 40)))
    return Card(title, body, buttons=rows(buttons))


def count(tokens: int) -> str:
    if tokens < 1000:
        return str(tokens)
    return f"{tokens / 1000:.1f}k" if tokens < 1_000_000 else f"{tokens / 1_000_000:.2f}M"


def price(words: Words, usd: float | None) -> str:
    return words("turn.cost_unknown") if usd is None else f"${usd:.{2 if usd >= 0.1 else 4}f}"
