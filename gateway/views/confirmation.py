"""The card on which an admin says who still has access after a restore."""

from collections.abc import Mapping, Sequence

from cards.card import Button, Card
from cards.tree import plain
from cards.wording import Words
from gateway.model import Host, Person
from gateway.views.actions import ConfirmAccess
from gateway.views.phrases import dotted, listed, shorten

WITH_BUTTONS = 6  # the next ones get theirs as these are settled


def confirmation_card(
    words: Words,
    people: Sequence[Person],
    accounts: Mapping[str, Sequence[str]],
    hosts: Sequence[Host],
) -> Card:
    title = words("restore.title")
    if not people and not hosts:
        return Card(title, status=words("restore.settled"), kind="request", tone="success")
    lines = [dotted(each.id, each.role, *accounts[each.id]) for each in people]
    lines += [words("restore.workstation", host=each.name, owner=each.owner) for each in hosts]
    rows = [_choice(words, each.id, "restore.remove", people=(each.id,)) for each in people]
    rows += [_choice(words, each.name, "restore.revoke", hosts=(each.id,)) for each in hosts]
    del rows[WITH_BUTTONS:]
    if len(lines) > 1:
        names, ids = tuple(each.id for each in people), tuple(each.id for each in hosts)
        keep_all = ConfirmAccess(keep=True, people=names, hosts=ids)
        rows.append((keep_all.button(words("restore.keep_all", n=len(lines))),))
    body = plain(words("restore.why")), listed(lines)
    return Card(title, body, buttons=tuple(rows), kind="request", tone="attention")


def _choice(words: Words, name: str, drop: str, **whose: tuple[str]) -> tuple[Button, ...]:
    name = shorten(name, 20)
    return (
        ConfirmAccess(keep=True, **whose).button(words("restore.keep", name=name)),
        ConfirmAccess(keep=False, **whose).button(words(drop, name=name), "danger"),
    )
