"""The invokes that run sessions. Other features keep theirs in modules beside this one."""

from typing import ClassVar, Generic, Literal, Self, TypeVar

from host_agent.api.events import Entry
from host_agent.api.values import (
    OLDEST_VERSION,
    VERSION,
    Actor,
    Excerpt,
    File,
    Model,
    Problem,
    Setup,
    Wire,
    Workstation,
)

JOURNAL_GREW = "journal.grew"  # the host's one push
ONLY_PROGRESS = b"progress"  # its body, if nothing else is new since the last one

ReplyT = TypeVar("ReplyT", bound=Wire)


class Invoke(Wire, Generic[ReplyT]):
    """A call to a host. `Invoke[Greeting]` is one whose `reply` is a `Greeting`."""

    name: ClassVar[str]
    reply: ClassVar[type[Wire]]

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: object) -> None:
        if given := cls.__pydantic_generic_metadata__["args"]:
            cls.reply = given[0]


class Versioned(Wire):
    """The part of the greeting that no version will change."""

    version: int = VERSION
    oldest_version: int = OLDEST_VERSION


class Greeting(Versioned):
    epoch: str
    workstation: Workstation
    unfinished: tuple[str, ...]  # the turns that are queued or running
    newest: int  # the journal's last number when `unfinished` was read


class Hello(Versioned, Invoke[Greeting]):
    """First on every link. An epoch other than the last one voids the open requests."""

    name = "host.hello"

    epoch: str


class Entries(Wire):
    entries: tuple[Entry, ...]
    more: bool


class ReadJournal(Invoke[Entries]):
    """Returns at once. It also confirms everything up to `after`, which the host may prune."""

    name = "journal.read"

    after: int


class Receipt(Wire):
    refusal: Problem | None = None


ReceiptT = TypeVar("ReceiptT", bound=Receipt)
Guests = Literal["never", "prompting", "checked"]
Choosing = Literal["model", "effort"]
Verdict = Literal["allow", "always", "deny", "answer"]


class Order(Invoke[ReceiptT]):
    """Something a person asked for, sent until confirmed. A repeated key repeats only the reply."""

    reply = Receipt
    # Whether others than the owner may send it: if they may prompt on the session's project, or
    # as its own handler checks.
    guests: ClassVar[Guests] = "never"
    keeps: ClassVar[bool] = False  # it is still meant, however long it had to wait
    only_ends: ClassVar[bool] = False  # it can start nothing, so it is safe to send at any time
    deed: ClassVar[str] = ""  # what the audit calls it, once it is confirmed

    # The gateway fills these in as it sends the order, and a host refuses one without them.
    key: str = ""
    actor: Actor = Actor(person="")
    session: str = ""

    def addressed(self, key: str, actor: Actor, session: str) -> Self:
        return self.model_copy(update={"key": key, "actor": actor, "session": session})


class Prompt(Order[Receipt]):
    """Queues a turn, whose id is the key."""

    name = "turn.prompt"
    guests = "prompting"

    text: str
    setup: Setup = Setup()  # used only if the host does not know the session yet
    shell: bool = False  # run the text as a shell command, whatever the session's harness
    slash: bool = False  # the text is one of the harness's own commands
    steers: bool = False  # join the running turn if the harness can, and else queue
    scheduled: bool = False  # a job's run, which nobody has just typed
    capped: bool = False  # other people had a hand in the text: it is held to `ask`
    resumes: str | None = None  # an interrupted turn to pick up, in place of the text
    # The turn whose prompt this is a late piece of. If that one has not acted yet, it takes this
    # text after `joint`, and these excerpts and files, and this turn ends as steered and silent.
    continues: str | None = None
    joint: str = "\n"
    excerpts: tuple[Excerpt, ...] = ()
    files: tuple[File, ...] = ()  # already transferred


class Reword(Order[Receipt]):
    """Changes a queued turn's text. Refused once it has started with another text."""

    name = "turn.reword"
    keeps = True
    guests = "prompting"

    turn: str
    text: str


class Stop(Order[Receipt]):
    """Ends these turns as stopped. One that has not arrived yet will never run."""

    name = "turn.stop"
    only_ends = True
    keeps = True
    guests = "checked"
    deed = "stopped"

    turns: tuple[str, ...]
    only_queued: bool = False  # refused, and nothing is stopped, if one has started


class Configure(Order[Receipt]):
    """Changes a session's setup, creating the session if need be. Its project never changes."""

    name = "session.configure"
    keeps = True
    guests = "prompting"
    deed = "configured"

    setup: Setup


class Models(Receipt):
    models: tuple[Model, ...] = ()


class ListModels(Order[Models]):
    """The models of the session's harness."""

    name = "session.models"
    guests = "prompting"

    setup: Setup = Setup()  # as in `Prompt`
    # What the gateway will do with the reply; the host ignores these.
    choosing: Choosing = "model"
    wanted: str = ""


class Decide(Order[Receipt]):
    """The first valid decision settles a request; later ones are refused as `already_settled`."""

    name = "request.decide"
    keeps = True
    guests = "checked"

    request: str
    verdict: Verdict
    for_project: bool = False  # an Always that the owner keeps for all of the project's sessions
    reason: str = ""
    answers: tuple[tuple[str, ...], ...] = ()  # for each question: choices' labels, or free text
