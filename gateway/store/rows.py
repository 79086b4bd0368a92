"""The records of work in flight: what is to be sent to hosts, and to be shown in chats."""

from dataclasses import dataclass
from typing import Literal

from cards.card import Card
from cards.wording import Language, Words
from channels.protocol import Message
from gateway.model import Place
from host_agent.api.invokes import Prompt
from host_agent.api.values import File


@dataclass(frozen=True)
class Note:
    """A small named value: the epoch, a channel's cursor, a chat's new id."""

    id: str
    value: str


@dataclass(frozen=True)
class Seen:
    """Something that must not happen twice: an inbound event, or an approval code."""

    id: str
    at: float


@dataclass(frozen=True)
class QueuedOrder:
    """An order that its host has not confirmed yet."""

    id: str  # the order's key
    position: int
    host: str
    person: str
    queue: str  # orders of one queue are sent one at a time
    name: str
    body: str
    place: Place | None  # where to reply, if anyone waits for that
    # draft: waits for its attachments, and so does its queue. held: steps aside until a tap.
    state: Literal["draft", "ready", "held"]
    created_at: float


@dataclass(frozen=True)
class Draft:
    """The messages whose files and history a prompt still lacks."""

    id: str  # the turn
    messages: tuple[Message, ...]
    wants_history: bool
    due_at: float


@dataclass(frozen=True)
class Original:
    """What a prompt held besides its text, for as long as it may be sent again."""

    id: str  # the turn
    prompt: Prompt
    draft: Draft | None  # if its files were never fetched


@dataclass(frozen=True)
class Bundle:
    """What one person last wrote in one place, which their app may be sending in pieces."""

    id: str
    person: str
    place: Place
    message: Message  # the pieces so far, joined
    pieces: tuple[str, ...]  # their ids
    arrived_at: float  # of the last piece
    due_at: float | None  # when to stop waiting for more; None once it has been acted on
    turn: str = ""  # that it became, or that it is a late part of


@dataclass(frozen=True)
class ChatMessage:
    """One of the bot's messages, or one piece of a prompt."""

    id: str  # its channel, its chat and the platform's id for it
    position: int  # the order in which the bot's messages were shown
    at: float
    session: str
    desired_card: str = ""  # the card that it shows
    turn: str = ""  # the turn whose prompt it is a piece of

    @property
    def request(self) -> str:
        """The code of the approval or question that it shows, if it does."""
        kind, _, rest = self.desired_card.partition(":")
        return rest.partition(":")[0] if kind == "request" else ""


@dataclass(frozen=True)
class Summary:
    """The card that says the same of each prompt in a burst."""

    id: str  # where it is, and what it says
    desired_card: str
    prompts: tuple[str, ...]  # the first few
    count: int
    at: float


@dataclass(frozen=True)
class Document:
    """A text that is sent as a file."""

    name: str
    text: str


@dataclass(frozen=True)
class Shown:
    """One message on the platform."""

    message: str
    digest: str  # of what it shows
    since: float = 0  # when it came to show that


# How a page is sent. Each rejection by the platform moves it one form along.
Form = Literal["rich", "plain", "file"]

# due: the chat differs from the card. held: it cannot be sent until someone writes there again.
CardState = Literal["due", "held", "shown"]

# A card's rank: the lowest goes first.
AWAITED = 0  # a request or a result that its chat has not seen
ORDINARY = 1
SPARE = 2  # progress and removals, which leave part of a rate limit to the others


@dataclass(frozen=True)
class DesiredCard:
    """A card as it should be shown, beside what is shown of it so far."""

    id: str
    position: int
    channel: str
    chat: str
    place: Place
    language: Language
    card: Card
    revision: int = 0
    rank: int = AWAITED
    document: Document | None = None  # sent before the card
    file: File | None = None  # likewise
    fetch_from: str | None = None  # the host that still has the file's bytes
    state: CardState = "due"
    retired: bool = False  # removed if it is shown, and else never sent
    not_before: float = 0
    changed_at: float = 0
    forms: tuple[Form, ...] = ()  # by page; "rich" for the rest
    shown: tuple[Shown, ...] = ()
    status_shown: str = ""
    session: str = ""  # that a reply to it belongs to
    withheld_from: str = ""  # the person who must be confirmed before it is sent

    @property
    def words(self) -> Words:
        return Words(self.language, self.place.prefix)


@dataclass(frozen=True)
class StoredButton:
    """What a button does, under the opaque id that the chat has for it."""

    id: str
    desired_card: str
    kind: str  # of its `ButtonAction`
    fields: str  # of that, as JSON
    session: str | None  # that the action applies to
    person: str | None  # who alone may press it


@dataclass(frozen=True)
class Copy:
    """One of the gateway's files, for a standby that has a disk of its own."""

    id: str  # its path in the gateway's folder
    at: float
    data: bytes
