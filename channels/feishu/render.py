"""A card as Feishu's card JSON, schema 2.0. Pure."""

from collections.abc import Iterator
from itertools import groupby

from cards.card import Button, Card
from cards.text import card_text
from cards.tree import Blocks, Details, Items, Paragraph, Quote, Rule, Span, Table
from channels.feishu.api import Json, dumps
from channels.feishu.markup import literal, markdown

MAX_BYTES = 20_000  # Feishu allows 30 KB, but measures after expanding the markup
MAX_ELEMENTS = 200
MAX_TABLES = 3  # documented as four or five, but the maker's own bot stops at three
MAX_TITLE = 100  # a header hides what exceeds four lines
LABEL_LENGTH = 100
COLOURS = {
    "neutral": "default",
    "working": "blue",
    "attention": "orange",
    "success": "green",
    "failure": "red",
}
STYLES = {"plain": "default", "primary": "primary_filled", "danger": "danger"}
ARROW = {"tag": "standard_icon", "token": "down-small-ccm_outlined", "size": "16px 16px"}


def render(card: Card) -> Json:
    elements = list(_body(card.body))
    if status := markdown((Paragraph((Span(card.status, bold=True),)),)):
        elements.append({"tag": "markdown", "content": status})
    if card.footer:
        elements.append(_small_print(card.footer))
    elements += _controls(card.buttons)
    if not elements and not card.title.strip():
        elements.append({"tag": "markdown", "content": "…"})
    preview = _label(card.title or card_text(card))  # for the chat list and notifications
    rendered: Json = {
        "schema": "2.0",
        "config": {"update_multi": True, "width_mode": "fill", "summary": {"content": preview}},
        "body": {"elements": [e | {"element_id": f"e{n}"} for n, e in enumerate(elements)]},
    }
    if card.title.strip():
        rendered["header"] = {"title": _plain(card.title), "template": COLOURS[card.tone]}
    return rendered


def fits(card: Card) -> bool:
    if len(card.title) > MAX_TITLE or _tables(card.body) > MAX_TABLES:
        return False
    text = dumps(render(card))  # it travels as a string inside more JSON
    return text.count('"tag":"') <= MAX_ELEMENTS and len(dumps(text).encode()) <= MAX_BYTES


def _tables(blocks: Blocks) -> int:
    count = 0
    for block in blocks:
        match block:
            case Table():
                count += 1
            case Quote(inner):
                count += _tables(inner)
            case Items(items):
                count += sum(map(_tables, items))
    return count


def _body(blocks: Blocks) -> Iterator[Json]:
    for apart, run in groupby(blocks, lambda block: isinstance(block, Details | Rule)):
        if apart:
            yield from (_panel(b) if isinstance(b, Details) else {"tag": "hr"} for b in run)
        elif text := markdown(tuple(run)):
            yield {"tag": "markdown", "content": text}


def _panel(details: Details) -> Json:
    if not any(details.lines):
        return _small_print(details.summary)
    arrow = {"icon": ARROW, "icon_position": "right", "icon_expanded_angle": -180}
    return {
        "tag": "collapsible_panel",
        "header": {"title": _plain(details.summary), **arrow},
        "border": {"color": "grey", "corner_radius": "5px"},
        "padding": "8px",
        "elements": [_small_print("\n".join(details.lines))],
    }


def _small_print(text: str) -> Json:
    return {"tag": "div", "text": _plain(text) | {"text_size": "notation", "text_color": "grey"}}


def _controls(rows: tuple[tuple[Button, ...], ...]) -> Iterator[Json]:
    for number, row in enumerate(rows):
        columns = [
            {"tag": "column", "width": "auto", "elements": [_button(button)]}
            for button in row
            if not button.asks
        ]
        if columns:
            yield {"tag": "column_set", "flex_mode": "flow", "columns": columns}
        yield from (_form(button, f"{number}_{n}") for n, button in enumerate(row) if button.asks)


def _form(button: Button, name: str) -> Json:
    """A field that is sent by its own button."""
    field = {"tag": "input", "name": f"text{name}", "required": True, "width": "fill"}
    field["placeholder"] = _plain(_label(button.asks))
    submit = _button(button) | {"name": f"send{name}_{button.id}", "form_action_type": "submit"}
    return {"tag": "form", "name": f"form{name}", "elements": [field, submit]}


def button_in(name: str) -> str:
    """The id in the name of a form's button. Some clients submit a form without its value."""
    return "".join(name.split("_", 2)[2:])


def _button(button: Button) -> Json:
    return {
        "tag": "button",
        "text": _plain(_label(button.label)),
        "type": STYLES[button.style],
        "behaviors": [{"type": "callback", "value": {"id": button.id}}],
    }


def _label(text: str) -> str:
    line = literal(" ".join(text.split()))
    return line if 0 < len(line) <= LABEL_LENGTH else line[: LABEL_LENGTH - 1] + "…"


def _plain(text: str) -> Json:
    return {"tag": "plain_text", "content": literal(text) or "…"}
