"""A card with buttons for a workstation's owner, as the owner and as a guest see it. Pure."""

from dataclasses import replace

from cards.card import Card
from cards.tree import plain
from cards.wording import Words
from gateway.views.actions import ActionButton, Withdraw, kind_of
from gateway.views.phrases import keeping


def topic_of(card: Card) -> str:
    return next((each.owner_topic for each in _owner_buttons(card)), "")


def owner_kinds(card: Card) -> list[str]:
    return [kind_of(each) for each in _owner_buttons(card)]


def without_owner_buttons(card: Card) -> Card:
    return keeping(card, lambda button: button not in _owner_buttons(card))


def guest_card(words: Words, card: Card, owner: str, *, withdrawable: bool) -> Card:
    what = " / ".join(each.label for each in _owner_buttons(card))
    status = words("handoff.asked", owner=owner, what=what)
    withdraw = (Withdraw(topic=topic_of(card)).button(words("handoff.withdraw")),)
    buttons = (*without_owner_buttons(card).buttons, *[withdraw] * withdrawable)
    return replace(card, status=status, buttons=buttons)


def owner_card(words: Words, card: Card, guest: str, *, withdrawable: bool) -> Card:
    decline = (Withdraw(topic=topic_of(card)).button(words("handoff.decline")),)
    return replace(
        card,
        body=(plain(words("handoff.for_guest", guest=guest)), *card.body),
        buttons=(*card.buttons, *[decline] * withdrawable),
        kind="request",
    )


def _owner_buttons(card: Card) -> list[ActionButton]:
    buttons = (each for row in card.buttons for each in row)
    return [each for each in buttons if isinstance(each, ActionButton) and each.owner_topic]
