"""The gateway's vocabulary: people, workstations, sessions, turns and requests."""

import secrets
from dataclasses import dataclass, field, replace
from typing import Literal

from cards.wording import Language, Words
from host_agent.api.events import ApprovalAsked, QuestionsAsked, RequestSettled, Wait
from host_agent.api.values import Actor, Problem, Question, Setup, Workstation

Role = Literal["viewer", "member", "admin"]
ROLES: tuple[Role, ...] = ("viewer", "member", "admin")  # each may do what those before it may

# A turn goes from `sending` through `accepted`, `queued` and `running` to `ended`, and may skip any
# of the three. One that has been `sending` for too long is `held` until someone taps Run. One that
# is cancelled while sending is `withdrawn`, since its workstation may yet report that it ran.
Phase = Literal["sending", "held", "accepted", "queued", "running", "withdrawn", "ended"]
UNSENT: tuple[Phase, ...] = ("sending", "held")
ON_HOST: tuple[Phase, ...] = ("accepted", "queued", "running")
UNFINISHED = UNSENT + ON_HOST

Outdated = Literal["", "host", "gateway"]  # the side of a link that is too old for the other

CODE_ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"  # codes are typed, so none look alike


def new_code(length: int) -> str:
    return "".join(secrets.choice(CODE_ALPHABET) for _ in range(length))


def new_id() -> str:
    return secrets.token_hex(10)


class RefusalError(Exception):
    """What a person asked for cannot be done. They are told so, in the wording of `key`."""

    def __init__(self, key: str, /, **values: object) -> None:
        super().__init__(key)
        self.key = key
        self.values = values
        self.prompt: str | None = None  # the prompt that was refused, for the card to name


@dataclass(frozen=True)
class Place:
    """Where a message came from, and so where its answers go."""

    channel: str
    chat: str
    thread: str = ""
    direct: bool = True
    prefix: str = "/"  # how a command starts there
    edits: bool = field(default=True, compare=False)  # a card there can change once it is sent

    @property
    def chat_id(self) -> str:
        return f"{self.channel} {self.chat}"


@dataclass(frozen=True)
class Person:
    """Someone whom the gateway knows, under one name on all their accounts."""

    id: str
    role: Role
    language: Language | None = None  # None until they first write
    home: Place | None = None  # their direct chat, on the channel that they used last
    configured: str = ""  # their entry in the settings, as it was last applied
    timezone: str = ""  # if they chose one
    # unconfirmed: their access came back with a restore, and waits for an admin.
    # removed: the record stays, so that nobody else inherits the name.
    standing: Literal["active", "unconfirmed", "removed"] = "active"

    @property
    def removed(self) -> bool:
        return self.standing == "removed"

    def confirm(self) -> "Person":
        return replace(self, standing="active")

    def remove(self) -> "Person":
        return replace(self, standing="removed", home=None)

    def actor(self, place: Place) -> Actor:
        return Actor(person=self.id, chat="" if place.direct else place.chat_id)

    def in_private(self, place: Place) -> Place:
        """Where to answer what they said in `place`, if a group must not see it."""
        if place.direct:
            return place
        assert self.home, "whoever has written has a direct chat"
        return self.home

    def words(self, place: Place) -> Words:
        return Words(self.language or "en", place.prefix)


@dataclass(frozen=True)
class Account:
    id: str  # CHANNEL:USER_ID
    person: str


@dataclass(frozen=True)
class LinkCode:
    """A code that adds another account to a person."""

    id: str  # the hash of the code
    person: str
    expires_at: float


@dataclass(frozen=True)
class AccessRequest:
    """A stranger's request for access."""

    id: str  # their account
    name: str
    place: Place
    language: Language
    at: float
    answered: bool = False

    def card_key(self, admin: str) -> str:
        return f"knock:{self.id}:{self.at}:{admin}"


@dataclass(frozen=True)
class AuditEntry:
    id: str
    position: int
    at: float
    person: str
    action: str
    where: str  # the channel and chat
    host: str = ""
    project: str = ""
    detail: str = ""


@dataclass(frozen=True)
class Host:
    """A paired workstation."""

    id: str
    name: str
    owner: str
    certificate: str
    credential_hash: str
    paired_at: float
    local: bool = False  # it runs in the gateway's own process
    online: bool = False
    offer: Workstation | None = None
    offer_at: int = 0  # the journal's last number when that was made
    outdated: Outdated = ""
    epochs: str = ""  # of both stores, when `cursor` was counted
    cursor: int = 0  # the last journal entry that has become cards
    # unconfirmed: its access came back with a restore, and waits for an admin.
    standing: Literal["active", "unconfirmed", "revoked"] = "active"

    @property
    def revoked(self) -> bool:
        return self.standing == "revoked"

    def confirm(self) -> "Host":
        return replace(self, standing="active")

    def revoke(self) -> "Host":
        return replace(self, standing="revoked", online=False)


@dataclass(frozen=True)
class OpenInvite:
    """An invite to pair a workstation, until it is used or expires."""

    id: str  # the hash of its secret
    ticket_hash: str
    owner: str
    expires_at: float
    place: Place | None = None  # where to report its use


@dataclass(frozen=True)
class Session:
    """A task: an agent's conversation in one project of one workstation."""

    id: str
    host: str
    person: str
    place: Place
    used_at: float
    chat_id: str  # of `place`, to search by
    title: str = ""
    setup: Setup = field(default_factory=Setup)  # as the host last reported it
    chosen: Setup = field(default_factory=Setup)  # what people picked: the next session keeps it
    folder: str = ""
    terminal_command: str = ""
    commands: tuple[str, ...] = ()  # the harness's own
    terminals: tuple[str, ...] = ()  # that its agent has left running
    quiet: bool = False
    parent: str = ""  # the session that the host made this one for
    label: str = ""  # its name there

    def setup_on(self, host: Host) -> Setup:
        """Its setup, with the workstation's defaults where it has none yet."""
        if not (offer := host.offer):
            return self.setup
        defaults = Setup(project=offer.projects[0], harness=offer.harnesses[0], mode=offer.mode)
        return defaults.model_copy(update=self.setup.model_dump(exclude_none=True))

    def is_shell_on(self, host: Host) -> bool:
        """Whether its harness runs a prompt as a command, with no agent to read it."""
        return host.offer is not None and self.setup_on(host).harness in host.offer.shells


@dataclass(frozen=True)
class Conversation:
    """A thread, a direct chat, or one person's share of a group, and its current session."""

    id: str
    session: str


@dataclass(frozen=True)
class Tool:
    call: str
    name: str
    summary: str
    ok: bool | None = None  # None while it runs


@dataclass(frozen=True)
class Activity:
    """The little of a running turn that its progress card shows."""

    text: str = ""
    tools: tuple[Tool, ...] = ()
    calls: int = 0
    asking: tuple[str, ...] = ()  # the open requests
    delay: Problem | None = None  # why nothing happens, such as the agent's own retries
    model: str = ""  # that answers in place of the one asked for
    wait: Wait | None = None  # for the provider, until the model answers again
    trying: bool = False  # that wait is over, and it may or may not

    @property
    def limit(self) -> Wait | None:
        return self.wait if self.wait and self.wait.at_limit else None


@dataclass(frozen=True)
class Turn:
    """A prompt, and the work that follows it."""

    id: str
    session: str
    host: str
    person: str
    place: Place
    created_at: float
    text: str = ""
    origin: str = ""  # the chat message that prompted it
    shell: bool = False
    phase: Phase = "sending"
    started_at: float | None = None
    activity: Activity = Activity()
    job: str = ""  # the id of what started it, if no person did
    silent: bool = False  # no progress is shown, nor a result that has nothing to say
    burst: str = ""  # names the turns that share a card, while they wait or once they are refused

    def accept(self) -> "Turn":
        return replace(self, phase="accepted")

    def queue(self) -> "Turn":
        return self if self.phase == "withdrawn" else replace(self, phase="queued")

    def start(self, now: float) -> "Turn":
        return replace(self, phase="running", started_at=now)

    def postpone(self, wait: Wait | None) -> "Turn":
        """Through an outage it still counts as running. At a limit, it is back in the queue."""
        if wait is None:
            return replace(self, activity=replace(self.activity, trying=bool(self.activity.wait)))
        turn = replace(self, activity=replace(self.activity, wait=wait, trying=False, delay=None))
        return turn.queue() if wait.at_limit else turn

    def stop_waiting(self) -> "Turn":
        return replace(self, activity=replace(self.activity, wait=None, trying=False))

    def hold(self) -> "Turn":
        return replace(self, phase="held")

    def release(self) -> "Turn":
        return replace(self, phase="sending")

    def withdraw(self) -> "Turn":
        return replace(self, phase="withdrawn")

    def end(self) -> "Turn":
        return replace(self.stop_waiting(), phase="ended")


@dataclass(frozen=True)
class Request:
    """An approval or a set of questions."""

    id: str  # the code that people type
    turn: str
    remote_id: str  # the workstation's id for it
    asked: ApprovalAsked | QuestionsAsked
    answers: tuple[tuple[str, ...], ...] = ()  # to the questions so far
    ticked: tuple[int, ...] = ()  # in the present question, if it takes several choices
    settled: RequestSettled | None = None
    given: tuple[tuple[str, ...], ...] = ()  # for each quorum, who has approved
    copies: tuple[tuple[str, Place], ...] = ()  # who else was sent its card, and where
    decided_in: tuple[tuple[str, Place], ...] = ()  # where each person pressed, for the audit
    in_doubt: bool = False  # it was voided here, though its host may have had a yes
    batch: str = ""  # the code of the earlier request whose card it shares
    late: bool = False  # it joined that card after the chat may have shown it

    @property
    def open_question(self) -> Question | None:
        questions = self.asked.questions if isinstance(self.asked, QuestionsAsked) else ()
        return next(iter(questions[len(self.answers) :]), None)

    def tick(self, choice: int) -> "Request":
        return replace(self, ticked=tuple(sorted(set(self.ticked) ^ {choice})))

    def answer(self, said: tuple[str, ...]) -> "Request":
        return replace(self, answers=(*self.answers, said), ticked=())

    def settle(self, settled: RequestSettled) -> "Request":
        return replace(self, settled=settled)

    def decided_by(self, person: str, place: Place) -> "Request":
        return replace(self, decided_in=tuple((dict(self.decided_in) | {person: place}).items()))
