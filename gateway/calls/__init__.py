"""What a command is, and what it is handed when someone calls it."""

import inspect
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, TypeVar

from sqlalchemy.exc import OperationalError

from cards.card import Card
from cards.tree import Blocks
from cards.wording import Words, catalogue
from channels.protocol import Message
from gateway.delivery import bursts, desired, messages
from gateway.delivery.desired import Audience
from gateway.model import Host, Person, Place, RefusalError, Role, Session, new_id
from gateway.people import access, audit
from gateway.sessions import outbox, sessions
from gateway.store import tables
from gateway.store.rows import ChatMessage, Document
from gateway.store.transaction import Tx
from gateway.views.actions import ButtonAction
from gateway.views.phrases import dotted, notice, task_name, whereabouts
from gateway.views.status import session_facts
from host_agent.api.events import FeatureEvent
from host_agent.api.invokes import Order
from host_agent.api.values import File
from relay.identity import Peer
from storage.statements import savepoint

log = logging.getLogger(__name__)

T = TypeVar("T")
OrderT = TypeVar("OrderT", bound=Order[Any])
ActionT = TypeVar("ActionT", bound=ButtonAction)
EventT = TypeVar("EventT", bound=FeatureEvent)
OFFLINE_NOTICE_AFTER = 3.0  # seconds; a host that is only reconnecting needs no remark
CLOCK_SLACK = 1.5  # seconds: some platforms tell the time of a message in whole ones


@dataclass(frozen=True)
class GatewayInfo:
    """What commands may know of the running gateway."""

    handlers: "Handlers"
    troubles: Callable[[], Mapping[str, str]]  # by channel, or "relay"
    relay_url: str
    peer: Peer
    viewer_url: str
    channels: tuple[str, ...]


@dataclass(frozen=True)
class Call:
    """One person's message or press."""

    tx: Tx
    gateway: GatewayInfo
    person: Person
    place: Place
    bound: str | None = None  # the session of the card that was pressed or replied to
    origin: str = ""  # names the message or the button, which may make only one turn
    sent_at: float = 0
    skew: float = 0  # how far our clock is ahead of the platform's
    replied: ChatMessage | None = None
    message: Message | None = None  # that holds the command, if it was typed
    entered: str = ""  # in the dialog of a button that `asks`

    @property
    def words(self) -> Words:
        return self.person.words(self.place)

    def attempt(self, work: Callable[[], None]) -> None:
        """Do all of `work` or none of it; if none, tell the caller why."""
        try:
            with savepoint(self.tx.db):
                work()
        except RefusalError as refusal:
            said = notice(self.words(refusal.key, **refusal.values))
            if refusal.prompt is None:
                self.reply(said)
            else:
                to = Audience(self.place, self.words, self.bound, self.person.id)
                bursts.tell(self.tx, to, said, refusal.prompt)
        except OperationalError:  # the store's trouble: unacknowledged, the event comes again
            raise
        except Exception:
            log.exception("Could not handle something that %s asked for", self.person.id)
            self.say("chat.crashed")

    def reply(
        self,
        card: Card,
        session: Session | None = None,
        *,
        document: Document | None = None,
        file: File | None = None,
    ) -> None:
        """Answer the caller, who alone can press the card's buttons. They apply to `session`.

        A `file` is fetched from that session's workstation.
        """
        to = Audience(self.place, self.words, session.id if session else None, self.person.id)
        source = session.host if session and file else None
        if session and card.kind == "result" and not card.footer and self._may_read(session):
            card = replace(card, footer=task_name(session.title))
        desired.post(
            self.tx, to, card, document=document, file=file, fetch_from=source, about=self.bound
        )

    def reply_privately(self, card: Card, document: Document | None = None) -> None:
        self.answered_privately().reply(card, document=document)

    def answered_privately(self) -> "Call":
        """The same call, answered in the caller's direct chat. A group is told so."""
        if not self.place.direct:
            self.say("chat.sent_directly")
        return replace(self, place=self.person.in_private(self.place))

    def show_session(self, title_key: str, session: Session, more: Blocks = ()) -> None:
        facts = session_facts(self.words, session, self.host(session))
        self.within(session.id).reply(Card(self.words(title_key), facts + more))

    def say(self, key: str, /, **values: object) -> None:
        self.reply(notice(self.words(key, **values)))

    def session_here(self) -> Session | None:
        """The session that the call is in, whether or not the caller may use it."""
        if not self.bound:
            return sessions.current(self.tx, self.person, self.place)
        session = tables.sessions.get(self.tx, self.bound)
        if session and self.replied and not self._may_read(session):
            raise RefusalError("chat.task_elsewhere")
        return session

    def existing_session(self) -> Session | None:
        """The session that the call is in, if any. Refuses one that the caller may not use."""
        if session := self.session_here():
            access.require_use(self.tx, self.person, self.place, session)
        return session

    def require_session(self, refusal_key: str) -> Session:
        if not (session := self.existing_session()):
            raise RefusalError(refusal_key)
        return session

    def session_to_replace(self) -> Session | None:
        """The chat's current session. Refuses to let someone take over another's thread."""
        session = sessions.current(self.tx, self.person, self.place)
        if session and session.person != self.person.id:
            access.require_use(self.tx, self.person, self.place, session)
        return session

    def record(self, action: str, detail: str = "", on: Session | Host | None = None) -> None:
        audit.record(self.tx, self.person.id, self.place, action, detail, on)

    def session(self) -> Session:
        """The existing one, or else a new one."""
        return self.existing_session() or sessions.begin(self.tx, self.person, self.place)

    def host(self, session: Session) -> Host:
        return tables.hosts.one(self.tx, session.host)

    def whereabouts(self, session: Session) -> str:
        """A card's footer: the task, if the caller may know of it here, and where it runs."""
        task = sessions.task_of(self.tx, session)
        title = task.title if self._may_read(task) else ""
        return dotted(task_name(title), whereabouts(self.host(session), session))

    def addressed(self, order: OrderT, session: str) -> OrderT:
        return order.addressed(new_id(), self.person.actor(self.place), session)

    def order(self, order: Order[Any], to: Session | Host, *, in_line: bool = False) -> None:
        """Send an order to a workstation, or to a session's, now or when it is back."""
        host = to if isinstance(to, Host) else self.host(to)
        if host.owner != self.person.id and order.guests == "never":
            raise RefusalError("problem.not_owner", owner=host.owner)
        order = self.addressed(order, "" if to is host else to.id)
        outgoing = outbox.enqueue(self.tx, host.id, order, self.place, in_line=in_line)
        if not host.online:
            outbox.tell_delay(self.tx, outgoing, "chat.order_waits", OFFLINE_NOTICE_AFTER)

    def within(self, session: str | None) -> "Call":
        return replace(self, bound=session, replied=None)

    def had_seen(self, card: str, written: Message) -> bool:
        """Whether the card with this key was shown to the caller before they wrote."""
        if not (shown := messages.first_of(self.tx, card)):
            return False
        if self.replied and self.replied.desired_card == card:
            return True
        if written.last_seen is not None:
            last = messages.find(self.tx, self.place, written, written.last_seen)
            return last is not None and last.position >= shown.position
        return not written.sent_at or written.sent_at + self.skew > shown.at - CLOCK_SLACK

    def _may_read(self, session: Session) -> bool:
        return sessions.is_open_to(self.tx, self.person, self.place, session)


Run = Callable[[Call, str], None]


@dataclass(frozen=True)
class Command:
    """Something that people can type. Help and menus list it with the wording `help.<name>`."""

    name: str
    run: Run
    area: str  # its heading in the help
    role: Role

    @property
    def takes_argument(self) -> bool:
        """Whether it reads what follows its name: if not, its parameter starts with `_`."""
        return not list(inspect.signature(self.run).parameters)[1].startswith("_")


@dataclass(frozen=True)
class ReplyTo:
    """What to tell the caller once a host has carried out an order."""

    order: type[Order[Any]]
    run: Callable[[Call, Any, Any], None]


@dataclass(frozen=True)
class OnEvent:
    """What follows from a feature's own event in a session."""

    event: type[FeatureEvent]
    run: Callable[[Tx, Session, Any], None]


@dataclass(frozen=True)
class OnPress:
    """What a button with this action does."""

    action: type[ButtonAction]
    run: Callable[[Call, Any], None]
    role: Role


@dataclass(frozen=True)
class OnStop:
    """Stops what a feature has running for a session, and says whether there was anything."""

    run: Callable[[Call, Session], bool]


@dataclass(frozen=True)
class Handlers:
    """All that the decorators below have declared in some modules."""

    commands: Mapping[str, Command]
    presses: Mapping[str, OnPress]  # by the action's kind
    replies: Mapping[str, ReplyTo]  # by the order's name
    events: Mapping[str, OnEvent]  # by the event's kind
    stops: Sequence[OnStop]

    @classmethod
    def of(cls, modules: Iterable[ModuleType]) -> "Handlers":
        members = [each for module in modules for each in vars(module).values()]

        def found(kind: type[T]) -> list[T]:
            return list(dict.fromkeys(each for each in members if isinstance(each, kind)))

        return cls(
            _by_name((each.name, each) for each in found(Command)),
            _by_name((each.action.kind, each) for each in found(OnPress)),
            _by_name((each.order.name, each) for each in found(ReplyTo)),
            _by_name((each.event.model_fields["kind"].default, each) for each in found(OnEvent)),
            found(OnStop),
        )

    @property
    def listed(self) -> list[Command]:
        """The commands, in the order of their summaries in the wording."""
        names = (key.removeprefix("help.") for key in catalogue() if key.startswith("help."))
        return [self.commands[name] for name in names if name in self.commands]


def _by_name(named: Iterable[tuple[str, T]]) -> dict[str, T]:
    found: dict[str, T] = {}
    for name, handler in named:
        if found.setdefault(name, handler) is not handler:
            raise ValueError(f"Two handlers are declared for {name!r}")
    return found


def on_press(
    action: type[ActionT], role: Role = "member"
) -> Callable[[Callable[[Call, ActionT], None]], OnPress]:
    return lambda run: OnPress(action, run, role)


def on_stop(run: Callable[[Call, Session], bool]) -> OnStop:
    return OnStop(run)


def on_event(event: type[EventT]) -> Callable[[Callable[[Tx, Session, EventT], None]], OnEvent]:
    return lambda run: OnEvent(event, run)


def command(name: str, area: str, role: Role = "member") -> Callable[[Run], Command]:
    return lambda run: Command(name, run, area, role)


def reply_to(order: type[OrderT]) -> Callable[[Callable[[Call, OrderT, Any], None]], ReplyTo]:
    return lambda run: ReplyTo(order, run)
