"""Runs of text as Telegram HTML, in which nothing is live but web links. Pure."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from cards.text import merged, printable
from cards.tree import Line, Span

# Telegram finds these in any text outside code and links, whatever its style.
LIVE = re.compile(
    r"(?<!\w)@\w+|(?<![\w/<>])/\w++(?!/)(?:@\w+)?|(?:tg|ton|tonsite)://[!-~]*",
    re.ASCII | re.IGNORECASE,
)
# It quietly unlinks an address that it dislikes, such as http://localhost.
LINKABLE = r"https?://(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24}(?::[1-9]\d{0,3})?(?:[/?#][!-~]*)?"
ADDRESS = re.compile(LINKABLE, re.ASCII | re.IGNORECASE)
ADDRESS_OR_LIVE = re.compile(rf"({LINKABLE})(?<![.,;:)])|{LIVE.pattern}", LIVE.flags)
# It also removes these before it looks, which would join up what they had kept apart.
REMOVED = re.compile("[\x01-\x08\x0b-\x1f\u030a\u0333\u033f\u2028-\u202e]")


def escape(text: str) -> str:
    return html.escape(REMOVED.sub("\ufffd", printable(text)), quote=False)


def inline(line: Line) -> str:
    return "".join(map(_tagged, _disarmed(merged(_with_addresses(line)))))


def _with_addresses(line: Line) -> Iterator[Span]:
    for link, run in groupby(line, lambda span: span.link):
        spans = list(run)
        if not link or ADDRESS.fullmatch(link):
            yield from spans
            continue
        yield from (replace(span, link="") for span in spans)
        if "".join(span.text for span in spans) != link:
            yield Span(f" ({link})")


def _disarmed(spans: Line) -> Iterator[Span]:
    """Set whatever would be live as code, which leaves it exact for copying."""
    text = "".join(span.text for span in spans)
    marks: list[str | None] = [None] * len(text)  # "" for code, or the address to link to
    for found in ADDRESS_OR_LIVE.finditer(text):
        if not found[1] or LIVE.search(found[1]):
            marks[found.start() : found.end()] = [found[1] or ""] * len(found[0])
    start = 0
    for span in spans:
        end = start + len(span.text)
        own = [None] * len(span.text) if span.code or span.link else marks[start:end]
        for mark, run in groupby(own):
            stop = start + len(list(run))
            part = replace(span, text=text[start:stop])
            yield part if mark is None else replace(part, code=not mark, link=mark)
            start = stop


def _tagged(span: Span) -> str:
    text = escape(span.text)
    if span.code and not span.link:  # code can be neither styled nor a link
        return f"<code>{text}</code>"
    for tag, wanted in (("b", span.bold), ("i", span.italic), ("s", span.strike)):
        if wanted:
            text = f"<{tag}>{text}</{tag}>"
    return f'<a href="{html.escape(span.link)}">{text}</a>' if span.link else text
