"""Sessions as they are stored: all that is needed to carry one on after a restart."""

import time
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict, JsonValue, TypeAdapter
from sqlalchemy import func

from host_agent.api.events import SessionChanged
from host_agent.api.values import Mode
from host_agent.harnesses.protocol import Conversation
from host_agent.store import tables
from host_agent.store.transaction import Transaction
from storage.records import Records

T = TypeVar("T")

KEPT_SECONDS = 400 * 24 * 3600  # far longer than the gateway keeps one, and than a yearly job rests


class SessionRecord(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    project: str
    folder: Path
    harness: str
    mode: Mode
    model: str = ""
    effort: str = ""
    commands: tuple[str, ...] = ()  # the harness's own
    conversations: dict[str, Conversation] = {}  # by harness
    quoted_to: tuple[str, ...] = ()  # the harnesses whose conversation quotes other people
    always: tuple[str, ...] = ()  # the rules that Always has granted
    parent: str = ""  # the session that it works for, perhaps on another workstation
    label: str = ""  # its name there
    attributes: dict[str, JsonValue] = {}  # the features' own: see `Attribute`
    used: float = 0

    def described(self) -> SessionChanged:
        conversation = self.conversations.get(self.harness)
        facts = self.attributes | vars(self)
        command = conversation.terminal_command if conversation else ""
        own = {"setup": facts, "folder": str(self.folder), "terminal_command": command}
        return SessionChanged.model_validate(facts | own)

    def under(self, parent: str, label: str) -> "SessionRecord":
        return self.model_copy(update={"parent": parent, "label": label})

    def without_grants(self) -> "SessionRecord":
        return self.model_copy(update={"always": ()})

    def at(self, folder: Path) -> "SessionRecord":
        return self.model_copy(update={"folder": folder})


records = Records(SessionRecord, tables.metadata, "sessions", "used")
find, get, every = records.get, records.one, records.find


class Attribute(Generic[T]):
    """A value that a feature keeps on sessions, such as `Attribute("branch", str, "")`.

    The gateway is told of one that is named like a field of `Setup` or `SessionChanged`.
    A session is not forgotten while it has one that differs from the default.
    """

    def __init__(self, name: str, shape: type[T], default: T) -> None:
        self._name = name
        self._default = default
        self._adapter = TypeAdapter(shape)

    def of(self, session: SessionRecord) -> T:
        return self._adapter.validate_python(session.attributes.get(self._name, self._default))

    def on(self, session: SessionRecord, value: T) -> SessionRecord:
        """A copy that has the value, for a session that is still to be saved."""
        attributes = {name: kept for name, kept in session.attributes.items() if name != self._name}
        if value != self._default:
            attributes[self._name] = self._adapter.dump_python(value, mode="json")
        return session.model_copy(update={"attributes": attributes})

    def set(self, tx: Transaction, session: str, value: T) -> None:
        _change(tx, session, attributes=self.on(get(tx, session), value).attributes)

    def holders(self, tx: Transaction) -> list[SessionRecord]:
        """The sessions in which it differs from the default."""
        return every(tx, func.json_type(records.c.attributes, f"$.{self._name}").is_not(None))


# The programs that go on in it between turns, by name. Whoever starts one lists it here.
BACKGROUND = Attribute("terminals", tuple[str, ...], ())


def used_since(tx: Transaction, moment: float) -> list[SessionRecord]:
    return every(tx, records.c.used > moment)


def conversation_ids(tx: Transaction) -> set[str]:
    """Of the conversations that sessions write to."""
    return {each.id for one in every(tx) for each in one.conversations.values() if not each.fork}


def quotes_others(tx: Transaction, session: SessionRecord) -> bool:
    """Whether its conversation does, or that of a session which it takes its work from."""
    parent = find(tx, session.parent) if session.parent else None
    return session.harness in session.quoted_to or bool(parent and parent.quoted_to)


def save(tx: Transaction, record: SessionRecord) -> None:
    records.save(tx, record.model_copy(update={"used": time.time()}))
    tx.append(record.id, "", record.described())


def rename(tx: Transaction, session: str, label: str) -> None:
    _change(tx, session, label=label)


def move(tx: Transaction, session: str, folder: Path) -> None:
    _change(tx, session, folder=folder)


def set_mode(tx: Transaction, session: str, mode: Mode) -> None:
    _change(tx, session, mode=mode)


def use_agent_of(tx: Transaction, session: str, other: SessionRecord) -> None:
    _change(tx, session, harness=other.harness, model=other.model, effort=other.effort)


def note_commands(tx: Transaction, session: str, commands: tuple[str, ...]) -> None:
    _change(tx, session, commands=commands)


def remember(tx: Transaction, session: str, harness: str, conversation: Conversation) -> None:
    _change(tx, session, conversations=get(tx, session).conversations | {harness: conversation})


def note_quotation(tx: Transaction, session: str) -> None:
    record = get(tx, session)
    if record.harness not in record.quoted_to:
        records.amend(tx, session, quoted_to=(*record.quoted_to, record.harness))


def grant(tx: Transaction, session: str, rule: str) -> None:
    records.amend(tx, session, always=(*get(tx, session).always, rule))


def revoke(tx: Transaction, session: str, rule: str) -> None:
    """Takes one grant of it back. Someone else may have given another."""
    always = list(get(tx, session).always)
    if rule in always:
        always.remove(rule)
        records.amend(tx, session, always=tuple(always))


def touch(tx: Transaction, session: str) -> None:
    records.amend(tx, session, used=time.time())


def forget(tx: Transaction, now: float, *, but: set[str]) -> None:
    """Drop those that are long unused, unless a parent or a feature may need them."""
    column = records.c
    unused = column.used < now - KEPT_SECONDS, column.id.not_in(but)
    records.delete(tx, *unused, column.parent == "", column.attributes == {})


def _change(tx: Transaction, session: str, **fields: object) -> None:
    record = get(tx, session)
    if (changed := record.model_copy(update=fields)) != record:
        save(tx, changed)
