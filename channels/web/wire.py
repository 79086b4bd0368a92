"""What the page and its server say to each other, and the limits on it."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from cards.card import Card
from channels.protocol import MenuEntry

MAX_FILE_BYTES = 20_000_000
MAX_FILES = 20
MAX_CHARACTERS = 100_000
MAX_JSON_BYTES = 1_000_000
ID = "[A-Za-z0-9_-]{1,64}"

Id = Annotated[str, Field(pattern=f"^{ID}$")]
OptionalId = Annotated[str, Field(pattern=f"^({ID})?$")]
Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]
Name = Annotated[str, Field(max_length=1000)]


class File(BaseModel):
    id: Id
    name: Name
    media_type: Name
    size: int
    voice: bool = False


@dataclass(frozen=True)
class Entry:
    """One item of a conversation: a person's message, or the bot's card or file."""

    id: str
    thread: str
    at: float
    from_bot: bool = False
    text: str = ""
    card: Card | None = None
    files: tuple[File, ...] = ()
    quote: str = ""  # the start of what it replies to
    received: bool = False  # by the gateway; or, if from the bot, seen by the person
    edited: bool = False
    removed: bool = False

    def emptied(self) -> "Entry":
        return replace(self, removed=True, text="", card=None, files=(), quote="")


class _Act(BaseModel):
    id: Id  # made by the page, and the same on every retry
    thread: OptionalId = ""
    language: Name = ""


class Say(_Act):
    act: Literal["say"]
    text: Text = ""
    reply_to: OptionalId = ""
    last_seen: OptionalId | None = None  # the bot's newest entry on show when Send was pressed
    files: Annotated[tuple[File, ...], Field(max_length=MAX_FILES)] = ()


class EditMessage(_Act):
    act: Literal["edit"]
    message: Id
    text: Text


class RecallMessage(_Act):
    act: Literal["recall"]
    message: Id


class Click(_Act):
    act: Literal["press"]
    button: Name
    quote: Name = ""  # what the text was asked for
    text: Text = ""


Act = Say | EditMessage | RecallMessage | Click


class Seen(BaseModel):
    entries: Annotated[tuple[Id, ...], Field(max_length=500)]


class Login(BaseModel):
    secret: Name


class Hello(BaseModel):
    """The page's only frame: who it is, and how far it has read."""

    token: Name
    epoch: Name = ""
    after: Annotated[int, Field(ge=0, lt=2**53)] = 0


class Changes(BaseModel):
    """Entries that are new or changed, each with its place in the history."""

    epoch: str  # when it changes, the page's copy is void and everything is sent again
    cursor: int
    entries: list[tuple[int, Entry]]
    more: bool
    menu: list[MenuEntry] | None = None  # in a connection's first frame
