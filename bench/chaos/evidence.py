"""All that the checker sees: what people did and saw, the ledger on disk, and when kills fell."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Job:
    """A prompt. A tap on Resume is one too, whose id is the interrupted one's and an `r`."""

    id: str
    kind: str
    chat: str
    host: str
    at: float
    detail: str = ""  # an attachment's digest, or the data of the Resume button that was tapped


@dataclass(frozen=True)
class Tap:
    job: str  # whose command the card showed
    label: str
    at: float


@dataclass
class Message:
    """One of the bot's, as it was first sent."""

    chat: str
    at: float
    text: str = ""  # or a file's name
    digest: str = ""  # of a file
    buttons: dict[str, str] = field(default_factory=dict)
    buttons_now: tuple[str, ...] = ()
    # The gateway may not know that it was sent: the platform's reply was lost, or this was the
    # gateway's last call to the chat, just before a kill.
    in_doubt: bool = False


@dataclass(frozen=True)
class Effect:
    """A line of the ledger."""

    at: float
    verb: str
    job: str
    detail: str = ""

    @classmethod
    def parse(cls, line: str) -> "Effect":
        at, *words = line.split(maxsplit=3)
        return cls(float(at), *words)


@dataclass(frozen=True)
class Kill:
    part: str
    at: float


@dataclass
class Evidence:
    """Each list is in the order of time."""

    jobs: list[Job] = field(default_factory=list)
    taps: list[Tap] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    kills: list[Kill] = field(default_factory=list)
