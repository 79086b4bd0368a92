"""Journals who watches, and keeps a note of it so that a crash cannot leave a viewing open."""

from host_agent.api.desktop import Ending, WatchingBegan, WatchingEnded
from host_agent.api.values import Wire
from host_agent.store.facts import Fact, facts
from host_agent.store.transaction import Transaction

PREFIX = "watching:"


class Leave(Wire):
    """A person's leave to watch."""

    viewing: str
    person: str
    session: str
    lease_seconds: float = 0


def began(tx: Transaction, leave: Leave, control: bool) -> None:
    facts.add(tx, Fact(PREFIX + leave.viewing, leave.model_dump_json()))
    event = WatchingBegan(viewing=leave.viewing, person=leave.person, control=control)
    tx.append(leave.session, "", event)


def ended(tx: Transaction, leave: Leave, why: Ending, by: str = "", seconds: float = 0) -> None:
    facts.delete(tx, facts.key == PREFIX + leave.viewing)
    event = WatchingEnded(
        viewing=leave.viewing, person=leave.person, why=why, by=by, seconds=seconds
    )
    tx.append(leave.session, "", event)


def recover(tx: Transaction) -> None:
    for note in facts.find(tx, facts.keyed(PREFIX)):
        ended(tx, Leave.model_validate_json(note.value), "host_stopped")
