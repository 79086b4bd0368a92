"""What a workstation remembers between sessions: a project's notes, or a PowerContext scope."""

from typing import ClassVar, Literal

from host_agent.api.invokes import Guests, Order, Receipt, ReceiptT
from host_agent.api.values import Problem, Setup, Wire

LONGEST_NOTE = 2000  # characters, which always fit PowerContext's 8,192 bytes


class MemoryOrder(Order[ReceiptT]):
    guests: ClassVar[Guests] = "prompting"

    setup: Setup = Setup()  # as in `Prompt`


class Note(Wire):
    id: str
    text: str


class Notes(Receipt):
    notes: tuple[Note, ...] = ()
    more: str = ""  # the `page` that follows, if one does


class FindNotes(MemoryOrder[Notes]):
    """The best matches, or with no query a page of them all."""

    name = "memory.find"

    query: str = ""
    page: str = ""


class AddNote(MemoryOrder[Receipt]):
    """Needs the right to approve, since a note is read by turns that nobody watches."""

    name = "memory.add"
    keeps = True
    deed = "remembered"

    text: str


class Forgotten(Receipt):
    text: str = ""


class ForgetNote(MemoryOrder[Forgotten]):
    """Needs the right to approve."""

    name = "memory.forget"
    keeps = True
    deed = "forgot"

    note: str


class Scope(Wire):
    id: str
    title: str


class Scopes(Receipt):
    scopes: tuple[Scope, ...] = ()
    bound: str = ""


class ListScopes(MemoryOrder[Scopes]):
    name = "memory.scopes"
    guests = "never"


class Bound(Receipt):
    scope: Scope | None = None


class BindScope(MemoryOrder[Bound]):
    name = "memory.bind"
    guests = "never"
    keeps = True
    deed = "bound"

    scope: str  # its id or title; "" leaves the session with none, whatever the settings say


Result = Literal["done", "empty", "unbound", "credential", "too_long", "off", "guest", "failed"]


class Attempt(Wire):
    """How a recall or a capture went."""

    result: Result
    problem: Problem | None = None  # if it failed


class MemoryStatus(Receipt):
    backend: Literal["notes", "powercontext"] = "notes"
    where: str = ""  # the file or the server's address; only the owner is told
    notes: int = 0  # in the file
    scope: Scope | None = None
    problem: Problem | None = None  # why the memory cannot be used just now
    recall: Attempt | None = None  # for the session's latest prompt
    capture: Attempt | None = None


class ShowMemory(MemoryOrder[MemoryStatus]):
    name = "memory.status"
