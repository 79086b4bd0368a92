"""Journals who watches, and keeps a note of it so that a crash cannot leave a viewing open."""

from host_agent.api.desktop import Ending, WatchingBegan, WatchingEnded
from host_agent.api.values import Wire
from host_agent.store.facts import Fact, facts
from host_agent.store.transaction import Transaction

PREFIX = "watching:"


class Grant(Wire):
    """A person's permission for one viewing."""

    viewing: str
    person: str
    session: str
    lease_seconds: float = 0


def began(tx: Transaction, grant: Grant, control: bool) -> None:
    facts.add(tx, Fact(PREFIX + grant.viewing, grant.model_dump_json()))
    event = WatchingBegan(viewing=grant.viewing, person=grant.person, control=control)
    tx.append(grant.session, "", event)


def ended(tx: Transaction, grant: Grant, why: Ending, by: str = "", seconds: float = 0) -> None:
    facts.delete(tx, facts.key == PREFIX + grant.viewing)
    event = WatchingEnded(
        viewing=grant.viewing, person=grant.person, why=why, by=by, seconds=seconds
    )
    tx.append(grant.session, "", event)


def recover(tx: Transaction) -> None:
    for note in facts.find(tx, facts.keyed(PREFIX)):
        ended(tx, Grant.model_validate_json(note.value), "host_stopped")
