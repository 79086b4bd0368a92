"""The card on which an admin says who still has access after a restore."""

from collections.abc import Mapping, Sequence

from cards.card import Button, Card
from cards.tree import Items, plain
from cards.wording import Words
from gateway.model import Host, Person
from gateway.views.phrases import dotted, shorten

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
    choices = [(each.id, "person", each.id, "restore.remove") for each in people]
    choices += [(each.name, "host", each.id, "restore.revoke") for each in hosts]
    rows: list[tuple[Button, ...]] = [
        (
            Button(words("restore.keep", name=shorten(name, 20)), f"keep_{kind} {key}"),
            Button(words(drop, name=shorten(name, 20)), f"drop_{kind} {key}", "danger"),
        )
        for name, kind, key, drop in choices[:WITH_BUTTONS]
    ]
    if len(choices) > 1:
        rows.append((Button(words("restore.keep_all", n=len(choices)), "keep_all"),))
    body = plain(words("restore.why")), Items(tuple((plain(line),) for line in lines))
    return Card(title, body, buttons=tuple(rows), kind="request", tone="attention")
