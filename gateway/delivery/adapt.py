"""Fits a card to what a channel declares it can do. Pure."""

from dataclasses import replace

from cards.card import Button, Card
from cards.tree import Block, Paragraph, Span, plain
from cards.wording import Words
from channels.protocol import Capabilities
from gateway.views.phrases import keeping, listed

PICK = "pick"  # the command that presses a button by the start of its id
PICK_LENGTH = 5


def adapt(card: Card, can: Capabilities, words: Words) -> Card:
    if not can.buttons:
        return replace(card, body=(*card.body, *_spelled_out(card, words)), buttons=())
    return card if can.dialogs else keeping(card, lambda each: bool(each.typed or not each.asks))


def numbered(card: Card) -> list[Button]:
    """The buttons that a bare number picks: only a list of choices has them.

    An answer may end on a numbered list of its own, and a reply to that must press nothing.
    """
    buttons = [button for row in card.buttons for button in row if not button.asks]
    is_list = card.kind != "result" and len(buttons) > 1 and not any(b.typed for b in buttons)
    return buttons if is_list else []


def _spelled_out(card: Card, words: Words) -> list[Block]:
    if choices := numbered(card):
        return [
            listed((each.label for each in choices), start=1),
            plain(words("chat.reply_with_number")),
        ]
    buttons = [button for row in card.buttons for button in row if not button.asks]
    if any(button.typed.isdigit() for button in buttons):
        return []  # a question's body already lists its choices
    return [_how_to_press(button, words) for button in buttons]


def _how_to_press(button: Button, words: Words) -> Paragraph:
    line = button.typed or f"{words.prefix}{PICK} {button.id[:PICK_LENGTH]}"
    return Paragraph((Span(words("chat.to_do", label=button.label)), Span(line, code=True)))
