"""Everything of one person's that is running or waiting."""

from collections import Counter
from collections.abc import Sequence

from cards.tree import Blocks
from cards.wording import Words
from gateway import access, requests, turns
from gateway.model import Host, Person, Place, Turn
from gateway.store import tables
from gateway.store.transaction import Tx
from gateway.views import status


def owned(tx: Tx, person: Person) -> list[Host]:
    hosts = tables.hosts
    return hosts.find(tx, hosts.c.owner == person.id, ~hosts.c.revoked, by=(hosts.c.name,))


def running(tx: Tx, person: Person) -> list[Turn]:
    """Their own turns, and those on their workstations."""
    c = tables.turns.c
    theirs = (c.person == person.id) | c.host.in_([host.id for host in owned(tx, person)])
    return turns.unfinished(tx, theirs, c.phase == "running")


def everything(tx: Tx, person: Person, place: Place) -> Blocks:
    """Their own turns, those on their workstations, and whatever they were asked to approve."""
    words, unfinished = person.words(place), turns.unfinished(tx)
    mine = {host.id for host in owned(tx, person)}
    theirs = {turn.id: turn for turn in unfinished if turn.person == person.id or turn.host in mine}
    waiting = [
        request
        for request in requests.waiting(tx, *unfinished)
        if request.turn in theirs or person.id in dict(request.copies)
    ]
    usable = access.usable(tx, person, place)
    blocks = status.work(words, list(theirs.values()), waiting, person.id)
    blocks += workstations(tx, person, words, usable)
    if person.role == "admin":
        hosts = tables.hosts
        others = hosts.find(tx, hosts.c.owner != person.id, ~hosts.c.revoked, by=(hosts.c.owner,))
        blocks += status.fleet(words, others, _load(tx))
    return blocks


def of_session(tx: Tx, person: Person, words: Words, session: str) -> Blocks:
    unfinished = turns.unfinished(tx, tables.turns.c.session == session)
    return status.work(words, unfinished, requests.waiting(tx, *unfinished), person.id)


def workstations(tx: Tx, person: Person, words: Words, hosts: Sequence[Host]) -> Blocks:
    return status.workstations(words, hosts, _load(tx), person.id)


def _load(tx: Tx) -> Counter[str]:
    return Counter(turn.host for turn in tables.turns.find(tx, tables.turns.c.phase == "running"))
