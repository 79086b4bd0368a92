"""A card as the Markdown that WeCom and WeChat show. Pure.

Neither sets Chinese in italics, so there are none; a heading is a bold line, which suits a phone.
Their Markdown is not CommonMark: a backslash shows, and an underscore within a word vanishes. So
nothing is escaped, and whatever could be taken for markup is set as code.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

from cards.card import TONE_MARKS, Card
from cards.text import RULE, blocks_text, bolded, code_span, fence_for, marked, merged, printable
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

MARKUP = re.compile(r"[\\`*~|_]|<(?! )|\][(:]|&#?\w+;")
TOKEN = re.compile("([!-~]+ ?)")  # with the space after it, by which `<` is harmless
BLOCK_START = re.compile(r"(\d+[.)]|[+=-]+)(\s|$)|[#>]|:-|-[-: ]*$")
MARKUP_ACROSS = ("](", "]:", "![")  # one run's last character and the next one's first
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
        case Table() if any("|" in s.text for r in (block.head, *block.rows) for c in r for s in c):
            return _block(Code(blocks_text((block,))))  # only an escape could keep it in its cell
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
    return (indent or ("\xa0" if BLOCK_START.match(text) else "")) + text


def _row(cells: tuple[Line, ...]) -> str:
    texts = (_inline(cell).replace("\n", " ") for cell in cells)
    return f"| {' | '.join(texts)} |"


def _inline(spans: Line) -> str:
    parts = (part for span in merged(map(_one_style, spans)) for part in _exact(span))
    text = ""
    for span in merged(parts):
        run = "\n".join(line and _styled(line, span) for line in printable(span.text).split("\n"))
        text += ("\u200b" if text[-1:] + run[:1] in MARKUP_ACROSS else "") + run
    return text


def _one_style(span: Span) -> Span:
    """Markers that touch each other are read differently from one parser to the next."""
    if span.link:
        return Span(span.text, link=span.link)
    if span.code:
        return Span(span.text, code=True)
    return Span(span.text, bold=span.bold and not span.strike, strike=span.strike)


def _exact(span: Span) -> Iterator[Span]:
    """With each word that holds markup as code, or as a link if it is an address."""
    if span.link or span.code:
        yield span
        return
    for index, text in enumerate(ADDRESS.split(span.text)):
        if index % 2 and MARKUP.search(f"{text};"):  # it may end in the start of an entity
            yield Span(text, link=text)
            continue
        for token in TOKEN.split(text):
            word = token.rstrip(" .,") if MARKUP.search(token) else ""
            yield from (Span(word, code=True), replace(span, text=token[len(word) :]))


def _styled(text: str, style: Span) -> str:
    if style.link:
        label = code_span(text) if MARKUP.search(text) or re.search(r"[\[\]]", text) else text
        label = label.replace("]:", "]\u200b:")  # or the line would be a link's definition
        return f"[{label}]({quote(style.link, safe=':/?#!$&*+,;=%[]')})"
    if style.code:
        return code_span(text)
    marker = "**" if style.bold else "~~" if style.strike else ""
    if not (marker and (words := WORDS.search(text))):
        return text
    # A marker beside punctuation may not count, as in `**注意：**这里`, so it hugs the words.
    return marker.join((text[: words.start()], words[0], text[words.end() :]))
