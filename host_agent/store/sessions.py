"""Sessions as they are stored: all that is needed to carry one on after a restart."""

import time
from pathlib import Path

from pydantic import BaseModel, ConfigDict
from sqlalchemy import bindparam, delete, insert, select, update

from host_agent.api.events import SessionChanged
from host_agent.api.values import Mode, Setup
from host_agent.harnesses.protocol import Conversation
from host_agent.store.tables import sessions
from host_agent.store.transaction import Transaction

_FIND = select(sessions.c.record).where(sessions.c.id == bindparam("session"))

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
    branch: str = ""  # of its worktree; none in the project's own checkout
    target: str | None = None  # the branch that Merge goes into
    landed: bool | None = None  # the work in its worktree is merged or discarded
    commands: tuple[str, ...] = ()  # the harness's own
    terminals: tuple[str, ...] = ()  # the names of those that are running
    conversations: dict[str, Conversation] = {}  # by harness
    quoted_to: tuple[str, ...] = ()  # the harnesses whose conversation quotes other people
    always: tuple[str, ...] = ()
    parent: str = ""  # the session that it works for, whose mode and budget bound it
    label: str = ""  # its name there
    team: str = ""  # the latest that it leads or works in
    runs_on: str = ""  # the peer that plays its turns, which are only queued here
    led_from: str = ""  # the peer that has its parent
    plan: str = ""  # that it is drafting, or was made for
    delegating: bool = False  # others do its work, so any change of its own is asked about

    def described(self) -> SessionChanged:
        conversation = self.conversations.get(self.harness)
        return SessionChanged(
            setup=Setup.model_validate(self, from_attributes=True),
            folder=str(self.folder),
            commands=self.commands,
            terminals=self.terminals,
            parent=self.parent,
            label=self.label,
            terminal_command=conversation.terminal_command if conversation else "",
        )


def find(tx: Transaction, session: str) -> SessionRecord | None:
    record = tx.execute(_FIND, {"session": session}).scalar()
    return None if record is None else SessionRecord.model_validate(record)


def get(tx: Transaction, session: str) -> SessionRecord:
    record = find(tx, session)
    assert record, "a session is stored before its first turn, and kept long after its last"
    return record


def conversation_ids(tx: Transaction) -> set[str]:
    """Of the conversations that sessions write to."""
    records = map(SessionRecord.model_validate, tx.execute(select(sessions.c.record)).scalars())
    return {
        each.id for record in records for each in record.conversations.values() if not each.fork
    }


def with_terminals(tx: Transaction) -> list[str]:
    query = select(sessions.c.id).where(sessions.c.record["terminals"].as_string() != "[]")
    return list(tx.execute(query).scalars())


def save(tx: Transaction, record: SessionRecord) -> None:
    _write(tx, record)
    tx.append(record.id, "", record.described())


def change(tx: Transaction, /, session: str, **changes: object) -> SessionRecord:
    record = get(tx, session)
    if (changed := record.model_copy(update=changes)) != record:
        save(tx, changed)
    return changed


def remember(tx: Transaction, session: str, harness: str, conversation: Conversation) -> None:
    change(tx, session, conversations=get(tx, session).conversations | {harness: conversation})


def quotes_others(tx: Transaction, session: SessionRecord) -> bool:
    """Whether its conversation does, or that of a session which it takes its work from."""
    above = find(tx, session.parent) if session.parent else None
    return session.harness in session.quoted_to or bool(above and above.quoted_to)


def note_quotation(tx: Transaction, session: str) -> None:
    record = get(tx, session)
    if record.harness not in record.quoted_to:
        _write(tx, record.model_copy(update={"quoted_to": (*record.quoted_to, record.harness)}))


def grant(tx: Transaction, session: str, rule: str) -> None:
    record = get(tx, session)
    _write(tx, record.model_copy(update={"always": (*record.always, rule)}))


def touch(tx: Transaction, session: str) -> None:
    tx.execute(update(sessions).where(sessions.c.id == session), {"used": time.time()})


def forget(tx: Transaction, now: float, *, but: set[str]) -> None:
    """Drop those that are long unused, unless a worktree, a team or a plan may need them."""
    ties = ("branch", "parent", "team", "led_from", "plan")
    untied = (sessions.c.record[tie].as_string() == "" for tie in ties)
    unused = sessions.c.used < now - KEPT_SECONDS, sessions.c.id.not_in(but)
    tx.execute(delete(sessions).where(*unused, *untied))


def _write(tx: Transaction, record: SessionRecord) -> None:
    row = {"id": record.id, "record": record.model_dump(mode="json"), "used": time.time()}
    tx.execute(insert(sessions).prefix_with("OR REPLACE"), row)
