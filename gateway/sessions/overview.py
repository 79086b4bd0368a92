"""Everything of one person's that is running or waiting."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from cards.tree import Blocks
from cards.wording import Words
from gateway.model import Host, Person, Place, Turn
from gateway.people import access
from gateway.sessions import requests, turns
from gateway.sessions.sessions import task_of
from gateway.store import tables
from gateway.store.transaction import Tx
from gateway.views import status
from gateway.views.phrases import dotted


def running(tx: Tx, person: Person) -> list[Turn]:
    """A person's running turns, and those on their workstations."""
    c = tables.turns.c
    theirs = (c.person == person.id) | c.host.in_([host.id for host in access.owned(tx, person)])
    return _named(tx, turns.unfinished(tx, theirs, c.phase == "running"))


def everything(tx: Tx, person: Person, place: Place) -> Blocks:
    """Their own turns, those on their workstations, and whatever they were asked to approve."""
    words, unfinished = person.words(place), turns.unfinished(tx)
    mine = {host.id for host in access.owned(tx, person)}
    theirs = {turn.id: turn for turn in unfinished if turn.person == person.id or turn.host in mine}
    waiting = [
        request
        for request in requests.waiting(tx, *unfinished)
        if request.turn in theirs or person.id in dict(request.copies)
    ]
    usable = access.usable(tx, person, place)
    c = tables.sessions.c
    some = c.terminals < ()  # as JSON, any sort before none; `!=` could not use the index
    left = tables.sessions.find(tx, (c.person == person.id) | c.host.in_(mine), some)
    blocks = status.work(words, _named(tx, list(theirs.values())), waiting, left, person.id)
    blocks += workstations(tx, person, words, usable)
    if person.role == "admin":
        hosts = tables.hosts
        others = hosts.find(tx, hosts.c.owner != person.id, tables.PAIRED, by=(hosts.c.owner,))
        blocks += status.fleet(words, others, _load(tx))
    return blocks


def of_session(tx: Tx, person: Person, words: Words, session: str) -> Blocks:
    """The work of one session, and of the sessions that work for it."""
    c = tables.sessions.c
    family = tables.sessions.find(tx, (c.id == session) | (c.parent == session)) if session else []
    unfinished = turns.unfinished(tx, tables.turns.c.session.in_([each.id for each in family]))
    waiting, left = requests.waiting(tx, *unfinished), [each for each in family if each.terminals]
    return status.work(words, _named(tx, unfinished), waiting, left, person.id)


def workstations(tx: Tx, person: Person, words: Words, hosts: Sequence[Host]) -> Blocks:
    return status.workstations(words, hosts, _load(tx), person.id)


def _named(tx: Tx, listed: Sequence[Turn]) -> list[Turn]:
    """The turns, with their session's name as the text of any that a workstation began itself."""

    def name(turn: Turn) -> str:
        session = tables.sessions.one(tx, turn.session)
        return dotted(session.label, task_of(tx, session).title)

    return [turn if turn.text else replace(turn, text=name(turn)) for turn in listed]


def _load(tx: Tx) -> Counter[str]:
    return Counter(turn.host for turn in tables.turns.find(tx, tables.turns.c.phase == "running"))
