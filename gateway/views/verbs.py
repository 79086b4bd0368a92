"""The card that asks what a few words after a command were meant as."""

from cards.card import Button, Card
from cards.tree import Quote, plain
from cards.wording import Words
from gateway.views.phrases import rows, shorten


def doubt_card(words: Words, command: str, text: str, guess: Button | None) -> Card:
    """Its last button runs `COMMAND_goal`."""
    as_goal = Button(words(f"{command}.as_goal"), f"{command}_goal {text}")
    return Card(
        body=(plain(words(f"{command}.unclear")), Quote((plain(shorten(text, 200)),))),
        footer=words(f"{command}.usage"),
        buttons=rows([guess, as_goal] if guess else [as_goal]),
    )
