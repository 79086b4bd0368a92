"""Journals who watches, and keeps a note of it so that a crash cannot leave a viewing open."""

from sqlalchemy import delete, insert, select

from host_agent.api.desktop import Ending, WatchingBegan, WatchingEnded
from host_agent.api.values import Wire
from host_agent.store.tables import facts
from host_agent.store.transaction import Transaction

PREFIX = "watching:"


class Leave(Wire):
    """A person's leave to watch."""

    viewing: str
    person: str
    session: str
    lease_seconds: float = 0


def began(tx: Transaction, leave: Leave, control: bool) -> None:
    tx.execute(insert(facts), {"name": PREFIX + leave.viewing, "value": leave.model_dump_json()})
    event = WatchingBegan(viewing=leave.viewing, person=leave.person, control=control)
    tx.append(leave.session, "", event)


def ended(tx: Transaction, leave: Leave, why: Ending, by: str = "", seconds: float = 0) -> None:
    tx.execute(delete(facts).where(facts.c.name == PREFIX + leave.viewing))
    event = WatchingEnded(
        viewing=leave.viewing, person=leave.person, why=why, by=by, seconds=seconds
    )
    tx.append(leave.session, "", event)


def recover(tx: Transaction) -> None:
    for note in tx.execute(select(facts.c.value).where(facts.c.name.startswith(PREFIX))).all():
        ended(tx, Leave.model_validate_json(note.value), "host_stopped")
