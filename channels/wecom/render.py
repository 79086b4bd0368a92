"""A card as WeCom's Markdown and, if it has buttons, a template card. Pure."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cards.card import TONE_MARKS, Button, Card
from cards.text import card_text, printable
from cards.tree import plain
from channels.tencent.markdown import markdown

LONGEST = 20_480  # UTF-8 bytes
# Past these many characters, a template card may cut its text short.
TITLE, TEXT, LABEL = 26, 112, 10
MOST_LINES = 4
LETTERS = "ABCDEF"  # one for each button that a template card can have
STYLES = {"primary": 1, "plain": 2, "danger": 3}
PING = re.compile("(?<=<)@(?!\u200b)|@(?=all|所有人)", re.IGNORECASE)

Template = dict[str, Any]


def fits(card: Card) -> bool:
    return len(_buttons(card)) <= len(LETTERS) and len(text(card).encode()) <= LONGEST


def text(card: Card) -> str:
    """The card's Markdown, which is empty if the template card says it all."""
    if _is_small(card):
        return ""
    if letters := _letters(_buttons(card)):
        key = "\n".join(letter + button.label for button, letter in letters.items())
        card = replace(card, body=(*card.body, plain(key)))
    return _quiet(markdown(card))


def template(card: Card, task: str) -> Template | None:
    if not (buttons := _buttons(card)):
        return None
    letters = _letters(buttons)
    # After Markdown, the title and the footer say what the buttons belong to.
    said = _own_text(card) if _is_small(card) else _short(card.footer, TEXT)
    return {
        "card_type": "button_interaction",
        "task_id": task,
        "main_title": {"title": _short(_title(card), TITLE)},
        "sub_title_text": said,
        "button_list": [
            {
                "text": _short(letters.get(button, "") + button.label, LABEL),
                "style": STYLES[button.style],
                "key": button.id,
            }
            for button in buttons[: len(LETTERS)]
        ],
    }


def pressed(shown: Template, key: str) -> Template:
    """The buttons stay: the press may be refused, or be one of several choices."""
    label = "".join(button["text"] for button in shown["button_list"] if button["key"] == key)
    return shown | {"main_title": shown["main_title"] | {"desc": f"👉 {label}"}}


def _buttons(card: Card) -> list[Button]:
    return [button for row in card.buttons for button in row]


def _letters(buttons: Sequence[Button]) -> dict[Button, str]:
    """If a label is too long, a key explains them all, save for short verdicts such as Allow."""
    long = [button for button in buttons if len(_quiet(button.label)) > LABEL]
    keyed = (
        [button for button in buttons if button in long or not _is_command(button)] if long else []
    )
    return {button: f"{letter}. " for letter, button in zip(LETTERS, keyed, strict=False)}


def _is_small(card: Card) -> bool:
    if not (buttons := _buttons(card)) or _letters(buttons):
        return False
    said = _own_text(card)
    return len(_title(card)) <= TITLE and len(said) <= TEXT and said.count("\n") < MOST_LINES


def _title(card: Card) -> str:
    return _quiet(TONE_MARKS[card.tone] + card.title) if card.title else "👇"


def _own_text(card: Card) -> str:
    return _quiet(card_text(replace(card, title="")))


def _short(text: str, most: int) -> str:
    text = _quiet(text)
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _quiet(text: str) -> str:
    """Also within code, since nothing says that WeCom looks for mentions only outside it."""
    return PING.sub("@\u200b", printable(text))


def _is_command(button: Button) -> bool:
    return bool(button.typed) and not button.typed.isdigit()
