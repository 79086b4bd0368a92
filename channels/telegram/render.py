"""A card as Telegram HTML and a keyboard, laid out for a phone. Pure."""

import html
import re
from itertools import zip_longest

from telegram import InlineKeyboardButton, InlineKeyboardMarkup
from wcwidth import wcswidth

from cards.card import TONE_MARKS, Button, Card
from cards.text import RULE, bolded, card_text, line_text, marked, printable
from cards.tree import (
    Block,
    Blocks,
    Code,
    Details,
    Heading,
    Items,
    Line,
    Paragraph,
    Quote,
    Span,
    Table,
)
from channels.telegram.inline import escape, inline

MAX_UNITS = 4096  # UTF-16, once the markup is parsed
MAX_MARKUP_BYTES = 32768
MAX_ENTITIES = 100
MAX_BUTTONS = 100
ROW_BUTTONS = 8
LABEL_LENGTH = 64
PHONE_COLUMNS = 34  # of monospaced text, before it wraps


def render(card: Card) -> str:
    parts = (
        card.title and inline((Span(TONE_MARKS[card.tone]), Span(card.title, bold=True))),
        _blocks(card.body, quoted=False),
        inline((Span(card.status, bold=True),)),
        inline((Span(card.footer, italic=True),)),
    )
    markup = "\n\n".join(filter(None, parts))
    return markup if re.search(r"[^\s\u200b-\u200f\ufeff]", _visible(markup)) else "…"


def fits(card: Card) -> bool:
    if len(card_text(card)) > 2 * MAX_UNITS:  # spares rendering the rest of a long answer
        return False
    markup = render(card)
    return (
        len(markup.encode()) <= MAX_MARKUP_BYTES
        and markup.count("</") <= MAX_ENTITIES
        and len(_visible(markup).encode("utf-16-le")) <= 2 * MAX_UNITS
        and sum(map(len, card.buttons)) <= MAX_BUTTONS
    )


def keyboard(card: Card) -> InlineKeyboardMarkup | None:
    rows = [
        [_button(button) for button in row[start : start + ROW_BUTTONS]]
        for row in card.buttons
        for start in range(0, len(row), ROW_BUTTONS)
    ]
    return InlineKeyboardMarkup(rows) if rows else None


def _button(button: Button) -> InlineKeyboardButton:
    label = printable(button.label).strip()
    if not label or len(label) > LABEL_LENGTH:
        label = label[: LABEL_LENGTH - 1] + "…"
    style = None if button.style == "plain" else button.style
    return InlineKeyboardButton(label, callback_data=button.id, style=style)


def _visible(markup: str) -> str:
    return html.unescape(re.sub("<[^>]*>", "", markup))


def _blocks(blocks: Blocks, quoted: bool) -> str:
    return "\n\n".join(filter(None, (_block(block, quoted) for block in blocks)))


def _block(block: Block, quoted: bool) -> str:
    match block:
        case Paragraph(spans):
            return inline(spans)
        case Heading(spans):
            return inline(bolded(spans))
        case Code(text, language):
            return _pre(text, language)
        case Quote(blocks):
            return _quote(_blocks(blocks, quoted=True), "blockquote", quoted)
        case Items():
            return _items(block, quoted)
        case Table():
            return _grid(block) or _records(block)
        case Details(summary, lines):
            text = inline((Span(summary, bold=True), Span("\n" + "\n".join(lines))))
            return _quote(text.strip("\n"), "blockquote expandable", quoted)
        case _:
            return RULE


def _pre(text: str, language: str = "") -> str:
    if text and language:
        name = escape(language).replace('"', "")
        return f'<pre><code class="language-{name}">{escape(text)}</code></pre>'
    return text and f"<pre>{escape(text)}</pre>"


def _quote(markup: str, opening: str, quoted: bool) -> str:
    """Quotes cannot nest, so an inner one only gets a bar."""
    return markup and (f"▎{markup}" if quoted else f"<{opening}>{markup}</blockquote>")


def _items(items: Items, quoted: bool, indent: str = "") -> str:
    def part(block: Block) -> str:
        if isinstance(block, Items):
            return _items(block, quoted, indent + "    ")
        return _block(block, quoted)

    return "\n".join(indent + mark + "\n".join(map(part, item)) for mark, item in marked(items))


def _grid(table: Table) -> str:
    """Aligned columns, or nothing if they would wrap."""
    rows = [[line_text(cell) for cell in row] for row in (table.head, *table.rows)]
    widths = [max(map(wcswidth, column)) for column in zip_longest(*rows, fillvalue="")]
    if sum(widths) + 2 * (len(widths) - 1) > PHONE_COLUMNS:
        return ""
    rows.insert(1, ["-" * width for width in widths])
    padded = (
        (cell + " " * (width - wcswidth(cell)) for cell, width in zip(row, widths, strict=False))
        for row in rows
    )
    return _pre("\n".join("  ".join(row).rstrip() for row in padded))


def _records(table: Table) -> str:
    """A paragraph for each row, with a line for each cell."""

    def record(row: tuple[Line, ...]) -> str:
        pairs = zip_longest(table.head, row, fillvalue=())
        lines = [(*name, Span(": " if name and cell else ""), *cell) for name, cell in pairs]
        return "\n".join(inline(line if n else bolded(line)) for n, line in enumerate(lines))

    return "\n\n".join(map(record, table.rows or ((),)))
