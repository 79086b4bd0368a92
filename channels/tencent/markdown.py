"""A card as the Markdown that WeCom and WeChat show. Pure.

Neither sets Chinese in italics, so there are none; a heading is a bold line, which suits a phone.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

from cards.card import TONE_MARKS, Card
from cards.text import RULE, bolded, code_span, fence_for, marked, merged, printable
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
    plain,
)

# Only what could be markup is escaped. A run's last character may meet the next run's first.
MARKUP = re.compile(r"[\\`*~|<]|(?<![^\W_])_|_(?![^\W_])|\](?=[(:]|$)|&(?=#?\w+;)|!$")
BLOCK_START = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[#>+=-]|:-))")
ADDRESS = re.compile(r"(https?://[\w.~:/?#@!$&*+,;=%-]*[\w/=-])", re.ASCII)
WORDS = re.compile(r"[^\W_](?:.*[^\W_])?")


def markdown(card: Card) -> str:
    """Everything but the buttons."""
    title = (Heading((Span(TONE_MARKS[card.tone] + card.title),)),) if card.title else ()
    ending = Heading((Span(card.status),)), plain(card.footer)
    return _blocks((*title, *card.body, *ending)) or "…"


def _blocks(blocks: Blocks) -> str:
    return "\n\n".join(filter(None, map(_block, blocks)))


def _block(block: Block) -> str:
    match block:
        case Paragraph(spans):
            return _paragraph(spans)
        case Heading(spans):
            return _paragraph(bolded(spans))
        case Code(text, language):
            fence = fence_for(text, 3)
            return f"{fence}{language}\n{printable(text)}\n{fence}"
        case Quote(blocks):
            return "> " + _blocks(blocks).replace("\n", "\n> ")
        case Items():
            return "\n".join(
                mark.replace("•", "-") + _blocks(item).replace("\n", "\n" + " " * len(mark))
                for mark, item in marked(block)
            )
        case Table(head, rows):
            return "\n".join((_row(head), "|---" * len(head) + "|", *map(_row, rows)))
        case Details(summary, lines):
            spans = Span(summary, bold=True), *(Span(f"\n{line}") for line in lines)
            return _block(Quote((Paragraph(spans),)))
        case _:
            return RULE


def _paragraph(spans: Line) -> str:
    return "  \n".join(map(_not_a_block, _inline(spans).strip().split("\n")))


def _not_a_block(line: str) -> str:
    text = line.lstrip(" \t")
    indent = "\xa0" * (len(line) - len(text))  # spaces could start a code block
    return indent + text if indent else BLOCK_START.sub(r"\1\\", text)


def _row(cells: tuple[Line, ...]) -> str:
    texts = (_inline(cell, bar="\\|").replace("\n", " ") for cell in cells)
    return f"| {' | '.join(texts)} |"


def _inline(spans: Line, bar: str = "|") -> str:
    """`bar` is how code writes a vertical bar."""
    return "".join(
        "\n".join(line and _styled(line, span, bar) for line in printable(span.text).split("\n"))
        for span in merged(part for span in spans for part in _one_style(span))
    )


def _one_style(span: Span) -> Iterator[Span]:
    """Markers that touch each other are read differently from one parser to the next."""
    if span.link:
        yield Span(span.text, link=span.link)
    elif span.code:
        yield Span(span.text, code=True)
    else:
        style = Span("", bold=span.bold and not span.strike, strike=span.strike)
        for index, text in enumerate(ADDRESS.split(span.text)):
            escapes_would_break_it = index % 2 and MARKUP.search(text)
            yield Span(text, link=text) if escapes_would_break_it else replace(style, text=text)


def _styled(text: str, style: Span, bar: str) -> str:
    if style.link:
        label = re.sub(r"[\\`*~|<_&\[\]]", r"\\\g<0>", text)
        return f"[{label}]({quote(style.link, safe=':/?#!$&*+,;=%[]')})"
    if style.code:
        return code_span(text.replace("|", bar))
    marker = "**" if style.bold else "~~" if style.strike else ""
    if not (marker and (words := WORDS.search(text))):
        return _escaped(text)
    # A marker beside punctuation may not count, as in `**注意：**这里`, so it hugs the words.
    return marker.join(map(_escaped, (text[: words.start()], words[0], text[words.end() :])))


def _escaped(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", text)
