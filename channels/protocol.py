"""What the gateway needs of a chat platform, and what it offers in return."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, Protocol, TypeVar

from pydantic import BaseModel

from cards.card import Card
from storage.database import Opener, open_database
from storage.text import encodable


class _Typed:
    """Holds what people typed. A platform may cut an emoji in two, and UTF-8 cannot hold half."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, str):
                object.__setattr__(self, name, encodable(value))


@dataclass(frozen=True)
class Address:
    """Where a card goes. A user's id as `chat` means the direct chat with that user."""

    chat: str
    thread: str = ""  # a thread or topic; a mere quoted reply is neither


@dataclass(frozen=True)
class Sender(_Typed):
    id: str  # the platform's user id: the only thing that identifies anyone
    name: str = ""
    language: str = ""  # such as "zh-hans", where the platform tells


@dataclass(frozen=True)
class Attachment(_Typed):
    ref: str  # whatever `Channel.download` needs, also after a restart
    name: str = ""
    media_type: str = ""
    size: int | None = None
    voice: bool = False
    transcript: str = ""  # the platform's own, for a voice note


@dataclass(frozen=True)
class Quoted(_Typed):
    """Text that came along with a message, without its sender having typed it."""

    author: str
    text: str
    author_id: str = ""
    from_bot: bool = False  # written by this very bot


# The kinds of content that a sender is told were not read. Each has the wording `unread.<kind>`.
Unread = Literal["sticker", "location", "contact", "poll", "folder", "card", "forward", "other"]
# Whether an app may have cut a longer text after this message. A cut made "exactly" at the app's
# limit can fall within a word, so the next piece follows with no line break.
Cut = Literal["", "maybe", "exactly"]


@dataclass(frozen=True)
class Message(_Typed):
    id: str  # unique within its chat, and the same on redelivery
    address: Address  # where the answer belongs
    sender: Sender
    text: str  # plain, without the bot's mention and the `@bot` of a command
    direct: bool = True
    addressed: bool = True  # in a group: mentions the bot, replies to it or is a command to it
    sent_at: float = 0  # by the platform's clock, in seconds since the epoch
    reply_to: str = ""  # the id of the message that it quotes
    quoted: tuple[Quoted, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    album: str = ""  # messages that share this were sent together
    unread: tuple[Unread, ...] = ()  # what it also held, which the channel could not read
    # The id of the bot's newest message that the sender had been shown, if the channel knows.
    last_seen: str | None = None
    cut: Cut = ""
    event: Literal["message"] = "message"


@dataclass(frozen=True)
class Edit(_Typed):
    id: str  # of this edit, so that a second one is not taken for a redelivery
    message: str
    address: Address
    sender: Sender
    text: str
    event: Literal["edit"] = "edit"


@dataclass(frozen=True)
class Recall:
    message: str
    address: Address
    event: Literal["recall"] = "recall"


@dataclass(frozen=True)
class Press(_Typed):
    id: str  # of this press
    address: Address
    sender: Sender
    button: str  # whatever the platform sent: it may be forged
    text: str = ""  # the answer to `Button.asks`
    event: Literal["press"] = "press"


@dataclass(frozen=True)
class Moved:
    """A chat was given a new id."""

    address: Address
    chat: str
    event: Literal["moved"] = "moved"


Inbound = Message | Edit | Recall | Press | Moved


@dataclass(frozen=True)
class Upload:
    name: str
    media_type: str
    data: bytes


@dataclass(frozen=True)
class Rate:
    count: int
    seconds: float


@dataclass(frozen=True)
class Capabilities:
    """The gateway does the rest by other means: typed choices, follow-up messages."""

    buttons: bool = True
    edits: bool = True  # a sent card can be changed at any time
    streams: bool = False  # a progress card can, though it has no buttons, even without `edits`
    deletes: bool = True
    dialogs: bool = False  # honours `Button.asks`
    follows_threads: bool = False  # in a session's own thread, no new mention is needed
    command_prefix: str = "/"  # the one to show in hints; both are always accepted
    max_upload: int = 50_000_000  # bytes
    progress_seconds: float = 1.5  # the least time between two states of a progress card
    # Every send, edit and deletion counts once against each rate that applies.
    chat_rates: tuple[Rate, ...] = ()
    group_rates: tuple[Rate, ...] = ()  # on top of `chat_rates`
    bot_rates: tuple[Rate, ...] = ()
    # The channel shows people's messages from a history of its own, so an `Edit` or a `Recall` is
    # only a request. Each is answered by a card: a refusal, or one that `Card.confirms` it.
    keeps_history: bool = False
    # Where calls are scarce: what `progress_seconds` grows to while a card ages and nobody writes.
    slowest_progress_seconds: float = 0
    # If set, `acknowledge` is called this often, with no message, in each chat where a turn works.
    typing_seconds: float = 0


class ChannelError(Exception):
    """A platform's failure. Its text is for logs and `/status`, and holds no secret."""


class UnavailableError(ChannelError):
    """An outage. The same call is tried again later."""


class ThrottledError(ChannelError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"rate limited for {seconds:g} s")
        self.seconds = seconds


class QuotaError(ThrottledError):
    """The whole bot has used up an allowance, and someone must act. Its text says what to do."""

    def __init__(self, remedy: str, seconds: float) -> None:
        super().__init__(seconds)
        self.args = (remedy,)


class HeldError(ChannelError):
    """Nothing of this kind can be sent there until the person writes again."""


class RejectedError(ChannelError):
    """The platform will never accept this content."""


class GoneError(ChannelError):
    """The message to change, or the thread to write in, no longer exists."""


@dataclass(frozen=True)
class MenuEntry:
    command: str
    summaries: Mapping[str, str]  # by language: "en", "zh"


class Inlet(Protocol):
    """The gateway, as one channel sees it."""

    menu: Sequence[MenuEntry]

    async def accept(self, *events: Inbound, notes: Mapping[str, str] | None = None) -> None:
        """Commit the events and notes together. Acknowledge to the platform only afterwards.

        Repeats are dropped, and it never waits for a turn. With no events it just keeps notes.
        """

    async def note(self, key: str) -> str | None:
        """Read back a note, such as a poll's cursor."""

    async def overview(self, user: str) -> Card:
        """That user's workstations, running sessions and waiting approvals, for a home page."""

    def report(self, trouble: str | None) -> None:
        """Say what is wrong and how to mend it, or None once messages can arrive."""


class Channel(Protocol):
    """One bot on one platform. Calls have deadlines, and fail only with a `ChannelError`.

    A subclass inherits `edit`, `delete`, `acknowledge` and `earlier` for a platform without them.
    """

    capabilities: Capabilities

    async def run(self, inlet: Inlet) -> None:
        """Receive until cancelled, reconnecting as needed. The gateway restarts it if it raises."""

    def fits(self, card: Card) -> bool:
        """Whether the card renders within one message's limits. Pure."""

    async def send(self, to: Address, card: Card, key: str) -> str:
        """Send a card that fits, and return its id. A retry has the same `key`.

        What follows a space in the id is the channel's own. The part before it is the `reply_to`
        of a reply to the card, and the `Address.thread` of a thread that starts under it.
        """

    async def edit(self, to: Address, message: str, card: Card) -> None:
        raise RejectedError("This platform cannot change a message.")

    async def delete(self, to: Address, message: str) -> None:
        raise RejectedError("This platform cannot take a message back.")

    async def send_file(self, to: Address, upload: Upload, key: str) -> str:
        """Send a file, shown as a picture if it is one that the platform can show."""

    async def acknowledge(self, to: Address, message: str) -> None:
        """Show that a message arrived, without spending a send: a reaction, or typing."""
        return

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]: ...

    async def earlier(self, message: Message) -> Sequence[Quoted]:
        """What others wrote in the message's thread before it; empty if the platform won't say."""
        return ()


@dataclass(frozen=True)
class Surroundings:
    """What a channel is given besides its own settings."""

    name: str  # of its table in the settings
    folder: Path  # its own, private and existing
    users: Sequence[str]  # the ids of this channel's accounts in the settings
    announce: Callable[[str], None]  # prints a line for whoever started the gateway, outside logs
    # For a store of its own: `NAME.sqlite` in `folder`, unless the gateway is on PostgreSQL.
    open_store: Opener = open_database


SettingsT = TypeVar("SettingsT", bound=BaseModel)


@dataclass(frozen=True)
class Finding:
    """One line of a check. A `note` names a limit, and a `fail` what stops the channel."""

    level: Literal["ok", "note", "fail"]
    text: str  # with the fix, unless all is well; it holds no secret


# Gets a bot by QR code. It is given the settings so far, and returns those to add.
Register = Callable[[Mapping[str, str], Surroundings], Awaitable[Mapping[str, str]]]


@dataclass(frozen=True)
class Setup(Generic[SettingsT]):
    """What `orcalink init` and `doctor` need. Both calls may fail with a `ChannelError`."""

    title: str
    steps: str  # how to get a bot
    questions: Mapping[str, str]  # by setting; asked unless the bot is registered instead
    check: Callable[[SettingsT, Surroundings], Awaitable[Sequence[Finding]]]
    exclusive: bool = False  # `check` takes the gateway's place, so is left out while one runs
    register: Register | None = None
    if_silent: str = ""  # what to try when the check passes, but no message or press arrives


@dataclass(frozen=True)
class ChannelKind(Generic[SettingsT]):
    """What an `orcalink.channels` entry point names. Secrets in `settings` are `SecretStr`."""

    settings: type[SettingsT]
    create: Callable[[SettingsT, Surroundings], Channel]
    setup: Setup[SettingsT]
    user_id: str = ".+"  # a regular expression that the whole of every user's id matches


AnyChannelKind = ChannelKind[Any]
