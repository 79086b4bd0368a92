"""The document tree as plain text, for wherever markup cannot go."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from cards.card import Card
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

RULE = "――――――――"
UNSENDABLE = re.compile("[\0\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with plain line ends, less what UTF-8 or a database cannot carry."""
    return UNSENDABLE.sub("\ufffd", text).replace("\r\n", "\n").replace("\r", "\n")


def card_text(card: Card) -> str:
    """Everything but the buttons."""
    parts = (card.title, blocks_text(card.body), card.status, card.footer)
    return printable("\n\n".join(filter(None, parts)))


def blocks_text(blocks: Blocks) -> str:
    return printable("\n\n".join(filter(None, map(_block, blocks))))


def line_text(line: Line) -> str:
    """A link's address follows its text, once."""
    parts = []
    for index, span in enumerate(line, 1):
        parts.append(span.text)
        continues = index < len(line) and line[index].link == span.link
        if span.link not in ("", span.text) and not continues:
            parts.append(f" ({span.link})")
    return "".join(parts)


def merged(spans: Iterable[Span]) -> Line:
    """The spans without empty ones, and with neighbours of one style joined."""
    runs = groupby((span for span in spans if span.text), lambda span: replace(span, text=""))
    return tuple(replace(style, text="".join(span.text for span in run)) for style, run in runs)


def bolded(line: Line) -> Line:
    return tuple(replace(span, bold=True) for span in line)


def fence_for(code: str, least: int) -> str:
    """More backticks than any run in the code, so that none of those can close it."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def code_span(code: str) -> str:
    """The text as a Markdown code span, which takes one space off each end."""
    fence, gap = fence_for(code, 1), " " if code.strip() and code != code.strip("` ") else ""
    return fence + gap + code + gap + fence


def marked(items: Items) -> Iterator[tuple[str, Blocks]]:
    """Each item with its bullet or number."""
    for index, item in enumerate(items.items):
        yield "• " if items.start is None else f"{items.start + index}. ", item


def _block(block: Block) -> str:
    match block:
        case Paragraph(spans) | Heading(spans):
            return line_text(spans)
        case Code(text):
            return text
        case Quote(blocks):
            return "> " + blocks_text(blocks).replace("\n", "\n> ")
        case Items():
            return "\n".join(
                mark + "\n".join(map(_block, item)).replace("\n", "\n" + " " * len(mark))
                for mark, item in marked(block)
            )
        case Table(head, rows):
            return "\n".join(" | ".join(map(line_text, row)) for row in (head, *rows))
        case Details(summary, lines):
            return "\n".join(filter(None, (summary, *lines)))
        case _:
            return RULE
