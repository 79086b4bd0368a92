"""A card: one thing that the bot shows, described without any platform's markup."""

from dataclasses import dataclass
from typing import Literal

from cards.tree import Blocks

# progress: replaceable, and only its latest state matters. notice: a command's reply.
# request (an approval or a question) and result: what a person is waiting for.
Kind = Literal["progress", "notice", "request", "result"]
Tone = Literal["neutral", "working", "attention", "success", "failure"]
# Before a title, where a platform has no colours.
TONE_MARKS = {
    "neutral": "",
    "working": "⏳ ",
    "attention": "🔔 ",
    "success": "✅ ",
    "failure": "❌ ",
}


@dataclass(frozen=True)
class Button:
    label: str
    id: str = ""  # opaque to a channel: at most 32 URL-safe characters, handed back in a Press
    style: Literal["plain", "primary", "danger"] = "plain"
    # If set, a channel with dialogs asks for text under this label and sends it with the press.
    # Other channels leave the button out, unless it has a `typed` form to point to.
    asks: str = ""
    typed: str = ""  # the command that does the same, for channels without buttons


@dataclass(frozen=True)
class Amendment:
    """An edit or a recall of a person's message, which has taken effect."""

    message: str
    text: str | None = None  # None if it was recalled


@dataclass(frozen=True)
class Card:
    """One message of the bot's. Its parts show in this order, and any may be empty."""

    title: str = ""
    body: Blocks = ()
    status: str = ""  # what became of the card, such as "Allowed by Ada"; emphasised
    footer: str = ""  # small print
    buttons: tuple[tuple[Button, ...], ...] = ()  # rows
    kind: Kind = "notice"
    tone: Tone = "neutral"
    aside: bool = False  # beside the conversation, where a channel has room for that
    confirms: Amendment | None = None  # of use only to a channel that `keeps_history`
