"""The scope that the owner gave a session, and how its latest recall and capture went."""

from pydantic import BaseModel
from sqlalchemy import JSON, Column, Table, Text, delete, insert, select

from host_agent.api.memory import Attempt
from host_agent.store import sessions
from host_agent.store.tables import metadata
from host_agent.store.transaction import Transaction

bindings = Table(
    "bindings",
    metadata,
    Column("session", Text, primary_key=True),
    Column("record", JSON, nullable=False),
)


class Binding(BaseModel):
    scope: str | None = None  # "" is none at all; None leaves it to its parent or the settings
    recall: Attempt | None = None
    capture: Attempt | None = None


def of(tx: Transaction, session: str) -> Binding:
    record = tx.execute(select(bindings.c.record).where(bindings.c.session == session)).scalar()
    return Binding.model_validate(record or {})


def change(tx: Transaction, /, session: str, **changes: object) -> None:
    record = of(tx, session).model_copy(update=changes).model_dump(mode="json")
    tx.execute(insert(bindings).prefix_with("OR REPLACE"), {"session": session, "record": record})


def prune(tx: Transaction) -> None:
    tx.execute(delete(bindings).where(bindings.c.session.not_in(select(sessions.records.key))))
