"""A card as a Slack message, an App Home or a dialog. Pure."""

import html
import json
from collections.abc import Iterator
from itertools import count

from cards.card import TONE_MARKS, Button, Card
from cards.pages import paginate
from cards.text import card_text
from cards.tree import Heading, Span, plain
from cards.wording import Words
from channels.slack.payloads import Json
from channels.slack.rich_text import layout, plain_text

MAX_BLOCKS = 50
MAX_HOME_BLOCKS = 100
# Slack refuses blocks from about 13,000 characters, by a measure that it does not publish. All of
# their JSON is counted here, which errs on the safe side of that and of a table's 10,000.
MAX_BYTES = 12_000
MAX_TABLE_BYTES = 10_000
MAX_ROWS, MAX_COLUMNS = 100, 20
ROW_BUTTONS = 25
MAX_LABEL = 75
MAX_FOOTER = 2000
MAX_QUESTION = 500
MAX_DIALOG_TITLE = 24
NOTIFICATION = 300
ANSWER = "answer"  # the id of the dialog, of its one block and of that block's field


def message(card: Card) -> Json:
    """The arguments that `chat.postMessage` and `chat.update` share."""
    summary = plain_text(card_text(card), NOTIFICATION)["text"]
    text = html.escape(summary, quote=False)  # a mention in it would ping, though it is not shown
    return {"blocks": blocks(card), "text": text, "parse": "none", "link_names": False}


def fits(card: Card) -> bool:
    rendered = blocks(card)
    tables = [block for block in rendered if block["type"] == "table"]
    return (
        len(rendered) <= MAX_BLOCKS
        and _size(rendered) <= MAX_BYTES
        and len(tables) <= 1
        and _size(tables) <= MAX_TABLE_BYTES
        and all(len(t["rows"]) <= MAX_ROWS and len(t["rows"][0]) <= MAX_COLUMNS for t in tables)
    )


def blocks(card: Card) -> list[Json]:
    title = Heading((Span(card.title and TONE_MARKS[card.tone] + card.title),))
    body = layout((title, *card.body, Heading((Span(card.status),))))
    return _named([*body, *_footer(card.footer), *_actions(card)]) or [*layout((plain("…"),))]


def home(card: Card) -> Json:
    shown = [block for page in paginate(card, fits) for block in blocks(page)]
    return {"type": "home", "blocks": _named(shown[:MAX_HOME_BLOCKS])}


def dialog(title: str, question: str, memo: str, words: Words) -> Json:
    """`memo` comes back with the answer."""
    field = {"type": "plain_text_input", "action_id": ANSWER, "multiline": True}
    label = plain_text(question, MAX_QUESTION)
    return {
        "type": "modal",
        "callback_id": ANSWER,
        "private_metadata": memo,
        "title": plain_text(title, MAX_DIALOG_TITLE),
        "submit": plain_text(words("slack.send"), MAX_DIALOG_TITLE),
        "close": plain_text(words("slack.cancel"), MAX_DIALOG_TITLE),
        "blocks": [
            {
                "type": "input",
                "block_id": ANSWER,
                "label": label,
                "element": field | {"focus_on_load": True},
            }
        ],
    }


def _named(rendered: list[Json]) -> list[Json]:
    """An edit folds an open container shut, unless the container keeps its id."""
    ids = (f"details{number}" for number in count())
    return [b | {"block_id": next(ids)} if b["type"] == "container" else b for b in rendered]


def _footer(text: str) -> Iterator[Json]:
    small = plain_text(text, MAX_FOOTER)
    if small["text"] == text:
        yield {"type": "context", "elements": [small]}
    else:
        yield from layout((plain(text),))


def _actions(card: Card) -> Iterator[Json]:
    for number, row in enumerate(card.buttons):
        buttons = [_button(button, f"{number}.{index}") for index, button in enumerate(row)]
        for start in range(0, len(buttons), ROW_BUTTONS):
            yield {"type": "actions", "elements": buttons[start : start + ROW_BUTTONS]}


def _button(button: Button, position: str) -> Json:
    """The value carries the question too, so that a dialog opens at once, even after a restart."""
    question = button.asks and plain_text(button.asks, MAX_QUESTION)["text"]
    element = {"type": "button", "action_id": position, "text": plain_text(button.label, MAX_LABEL)}
    optional = {"value": f"{button.id} {question}".rstrip(), "style": button.style}
    if button.style == "plain":
        del optional["style"]
    return element | {name: value for name, value in optional.items() if value}


def _size(rendered: list[Json]) -> int:
    return len(json.dumps(rendered, ensure_ascii=False, separators=(",", ":")).encode())
