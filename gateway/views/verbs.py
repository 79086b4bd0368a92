"""The card that asks what a few words after a command were meant as."""

from cards.card import Button, Card
from cards.tree import Quote, plain
from cards.wording import Words
from gateway.views.actions import ButtonAction
from gateway.views.phrases import rows, shorten


def doubt_card(
    words: Words, command: str, text: str, guess: Button | None, as_goal: ButtonAction
) -> Card:
    start = as_goal.button(words(f"{command}.as_goal"))
    return Card(
        body=(plain(words(f"{command}.unclear")), Quote((plain(shorten(text, 200)),))),
        footer=words(f"{command}.usage"),
        buttons=rows([guess, start] if guess else [start]),
    )
