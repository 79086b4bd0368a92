"""The document tree as Block Kit. Pure.

Text goes only where Slack parses nothing (rich text, plain text and raw cells), never in mrkdwn.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from cards.text import bolded, merged, printable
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
from channels.slack.payloads import Json

MAX_INDENT = 8
MAX_URL = 3000
MAX_SUMMARY = 150
LINKABLE = re.compile(r"https?://[a-z0-9][!-~]*", re.ASCII | re.IGNORECASE)
# Slack leaves an address in rich text unlinked.
BARE_LINK = re.compile(r"(https?://[a-zA-Z0-9][\w#$%&+,./:;=?@~-]*[\w/=])", re.ASCII)


def plain_text(text: str, most: int) -> Json:
    """Shortened to `most` UTF-16 units."""
    units = printable(text).strip().encode("utf-16-le")
    if not 0 < len(units) <= 2 * most:
        units = units[: 2 * most - 2] + "…".encode("utf-16-le")
    return {"type": "plain_text", "text": units.decode("utf-16-le", "ignore"), "emoji": False}


def layout(body: Blocks) -> Iterator[Json]:
    """One of Slack's blocks for each of ours, since Slack puts space only between blocks."""
    for block in body:
        parts = _parts(block, depth=0, quoted=False)
        for rich, run in groupby(parts, lambda part: part["type"].startswith("rich_text_")):
            found = list(run)
            yield from [_rich(found)] if rich else found


def _parts(block: Block, depth: int, quoted: bool) -> Iterator[Json]:
    """Rich text's elements, and between them the blocks that cannot be nested in it."""
    match block:
        case Paragraph(spans) | Heading(spans):
            if elements := _inline(bolded(spans) if isinstance(block, Heading) else spans):
                kind = "rich_text_quote" if quoted else "rich_text_section"
                yield {"type": kind, "elements": elements}
        case Code(text):
            code = {"type": "rich_text_preformatted", "elements": _inline((Span(text),), False)}
            yield from [code | _border(quoted)] if text else ()
        case Quote(blocks):
            for inner in blocks:
                yield from _parts(inner, depth, quoted=True)
        case Items():
            yield from _items(block, depth, quoted)
        case Table():
            yield _table(block)
        case Details():
            yield from _details(block)
        case _:
            yield {"type": "divider"}


def _items(items: Items, depth: int, quoted: bool) -> Iterator[Json]:
    """An item holds one line. Whatever else it has interrupts the list, which then resumes."""
    start, lines = items.start, []
    shape: Json = {"type": "rich_text_list", "style": "bullet" if start is None else "ordered"}
    shape |= _border(quoted) | ({"indent": min(depth, MAX_INDENT)} if depth else {})
    for count, item in enumerate(items.items, 1):
        line, rest = (
            (item[0].spans, item[1:]) if item and isinstance(item[0], Paragraph) else ((), item)
        )
        lines.append(_section(line))
        if rest or count == len(items.items):
            offset = 0 if start is None else start - 1 + count - len(lines)
            yield shape | {"elements": lines} | ({"offset": offset} if offset > 0 else {})
            lines = []
        for block in rest:
            yield from _parts(block, depth + 1, quoted)


def _table(table: Table) -> Json:
    rows = (tuple(map(bolded, table.head)), *table.rows)
    width = max(1, *map(len, rows))
    return {
        "type": "table",
        "column_settings": [{"is_wrapped": True}] * width,
        "rows": [[_cell(cell) for cell in row + ((),) * (width - len(row))] for row in rows],
    }


def _cell(line: Line) -> Json:
    section = _section(line)
    match section["elements"]:
        case [{"type": "text", "text": text} as only] if "style" not in only:
            return {"type": "raw_text", "text": text}  # a third of the size
        case _:
            return _rich([section])


def _details(details: Details) -> Iterator[Json]:
    lines = (Span("\n".join(details.lines)),)
    title = plain_text(details.summary, MAX_SUMMARY)
    if title["text"] == details.summary and any(details.lines):
        folded = {"type": "container", "is_collapsible": True, "default_collapsed": True}
        yield folded | {"title": title, "child_blocks": [_rich([_section(lines)])]}
    else:
        yield from _parts(Quote((Heading((Span(details.summary),)), Paragraph(lines))), 0, False)


def _rich(elements: list[Json]) -> Json:
    return {"type": "rich_text", "elements": elements}


def _section(line: Line) -> Json:
    """Slack refuses an empty one."""
    return {"type": "rich_text_section", "elements": _inline(line) or _inline((Span(" "),))}


def _border(quoted: bool) -> Json:
    return {"border": 1} if quoted else {}


def _inline(line: Line, links: bool = True) -> list[Json]:
    spans = (part for span in merged(line) for part in (_linked(span) if links else (span,)))
    return [_element(span) for span in merged(spans)]


def _linked(span: Span) -> Iterator[Span]:
    if span.link and not (len(span.link) <= MAX_URL and LINKABLE.fullmatch(span.link)):
        yield replace(span, link="")
        yield Span("" if span.text == span.link else f" ({span.link})")
    elif span.link or span.code:
        yield span
    else:
        for index, text in enumerate(BARE_LINK.split(span.text)):
            yield replace(span, text=text, link=text if index % 2 and len(text) <= MAX_URL else "")


def _element(span: Span) -> Json:
    element: Json = {"type": "link", "url": span.link} if span.link else {"type": "text"}
    if span.text != span.link:
        element["text"] = printable(span.text)
    style = {name: True for name in ("bold", "italic", "strike", "code") if getattr(span, name)}
    return element | ({"style": style} if style else {})
