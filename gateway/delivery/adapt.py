"""Fits a card to what a channel declares it can do. Pure."""

from dataclasses import replace

from cards.card import Button, Card
from cards.tree import Block, Items, Paragraph, Span, plain
from cards.wording import Words
from channels.protocol import Capabilities


def adapt(card: Card, can: Capabilities, words: Words) -> Card:
    if not can.buttons:
        return replace(card, body=(*card.body, *_spelled_out(card, words)), buttons=())
    if can.dialogs:
        return card
    rows = (tuple(button for button in row if not button.asks) for row in card.buttons)
    return replace(card, buttons=tuple(filter(None, rows)))


def numbered(card: Card) -> list[Button]:
    """The buttons that are picked by their number where there are no buttons."""
    buttons = [button for row in card.buttons for button in row if not button.asks]
    return [] if any(button.typed for button in buttons) else buttons


def _spelled_out(card: Card, words: Words) -> list[Block]:
    # A question's choices are typed as numbers, and its body already lists them.
    blocks: list[Block] = [
        Paragraph((Span(words("chat.to_do", label=button.label)), Span(button.typed, code=True)))
        for row in card.buttons
        for button in row
        if button.typed and not button.typed.isdigit()
    ]
    if choices := numbered(card):
        blocks.append(Items(tuple((plain(button.label),) for button in choices), start=1))
        blocks.append(plain(words("chat.reply_with_number")))
    return blocks
