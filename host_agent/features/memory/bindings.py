"""The scope that the owner gave a session, and how its latest recall and capture went."""

from dataclasses import dataclass

from host_agent.api.memory import Attempt
from host_agent.store import sessions
from host_agent.store.tables import metadata
from host_agent.store.transaction import Transaction
from storage.records import Records


@dataclass(frozen=True)
class Binding:
    session: str
    scope: str | None = None  # "" is none at all; None leaves it to its parent or the settings
    recall: Attempt | None = None
    capture: Attempt | None = None


records = Records(
    Binding, metadata, "bindings", key="session", part_of={"session": sessions.records}
)


def of(tx: Transaction, session: str) -> Binding:
    return records.get(tx, session) or Binding(session)


def bind(tx: Transaction, session: str, scope: str) -> None:
    records.save(tx, Binding(session, scope))


def note_attempts(tx: Transaction, session: str, recall: Attempt, capture: Attempt | None) -> None:
    records.save(tx, Binding(session, of(tx, session).scope, recall, capture))
