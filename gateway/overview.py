"""Everything of one person's that is running or waiting."""

from cards.tree import Blocks
from cards.wording import Words
from gateway import requests, sessions, turns
from gateway.model import Person
from gateway.store import tables
from gateway.store.records import Condition
from gateway.store.transaction import Tx
from gateway.views import status


def everything(tx: Tx, person: Person, words: Words) -> Blocks:
    mine = work(tx, words, tables.turns.c.person == person.id)
    return (*mine, *status.workstations(words, sessions.owned(tx, person)))


def work(tx: Tx, words: Words, which: Condition) -> Blocks:
    unfinished = turns.unfinished(tx, which)
    return status.work(words, unfinished, requests.waiting(tx, *unfinished))
