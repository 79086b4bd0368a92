"""Markdown into the document tree."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from markdown_it.common.normalize_url import normalizeLink
from markdown_it.token import Token

from cards.dialect import Dialect
from cards.text import merged, printable
from cards.tree import (
    Block,
    Blocks,
    Code,
    Heading,
    Items,
    Line,
    Paragraph,
    Quote,
    Rule,
    Span,
    Table,
    plain,
)

WEB_ADDRESS = re.compile(r"https?://[^\s/?#]\S{0,2000}", re.IGNORECASE | re.ASCII)
LANGUAGE = re.compile(r"[\w+#.-]{1,32}(?=\s|$)", re.ASCII)


def parse(markdown: str) -> Blocks:
    """Markdown as blocks. Any text is valid: what is not understood stays as it was written."""
    return tuple(_blocks(iter(_dialect().parse(printable(markdown.removeprefix("\ufeff"))))))


@cache
def _dialect() -> Dialect:
    return Dialect()


def _blocks(tokens: Iterator[Token]) -> Iterator[Block]:
    """Read up to the token that closes the enclosing block."""
    for token in tokens:
        if token.nesting < 0:
            return
        if token.nesting > 0:
            yield _container(token, tokens)
        elif token.type == "table":
            yield _table(token.meta["rows"])
        elif token.type == "hr":
            yield Rule()
        else:
            yield from _code(token)


def _container(opening: Token, tokens: Iterator[Token]) -> Block:
    if opening.type == "blockquote_open":
        return Quote(tuple(_blocks(tokens)))
    if opening.type in ("bullet_list_open", "ordered_list_open"):
        items = []
        while next(tokens).type == "list_item_open":
            items.append(tuple(_blocks(tokens)))
        start = int(opening.attrs.get("start", 1)) if opening.tag == "ol" else None
        return Items(tuple(items), start)
    inline, _closing = next(tokens), next(tokens)
    spans = _line(inline)
    return Paragraph(spans) if opening.tag == "p" else Heading(spans, int(opening.tag[1]))


def _code(token: Token) -> Iterator[Block]:
    info = token.info.strip()
    language = found[0] if (found := LANGUAGE.match(info)) else ""
    if caption := info.removeprefix(language).strip():
        yield plain(caption)
    yield Code(token.content.removesuffix("\n"), language)


def _table(rows: list[list[str]]) -> Table:
    width = len(rows[0])

    def row(cells: list[str]) -> tuple[Line, ...]:
        # Surplus cells mostly come of a `|` in the last one.
        cells = [*cells[: width - 1], "|".join(cells[width - 1 :])]
        lines = tuple(_line(_dialect().parseInline(cell.strip())[0]) for cell in cells)
        return lines + ((),) * (width - len(lines))

    return Table(row(rows[0]), tuple(row(cells) for cells in rows[1:]))


def _line(inline: Token) -> Line:
    return merged(_spans(inline.children or ()))


def _spans(tokens: Iterable[Token]) -> Iterator[Span]:
    depth: Counter[str] = Counter()
    links: list[tuple[Token, str]] = []
    previous = ""
    for token in tokens:
        depth[token.tag] += token.nesting
        address = links[-1][1] if links else ""
        style = Span("", depth["strong"] > 0, depth["em"] > 0, depth["s"] > 0, link=address)
        if token.type == "link_open":
            links.append((token, _web_address(str(token.attrs["href"]))))
        elif token.type == "link_close":
            link, _ = links.pop()
            shown = link.markup == "autolink" or (address and previous != "link_open")
            target = "" if shown else str(link.attrs["href"])
            yield replace(style, text=_aside(target, link), link="")
        elif token.type == "image":
            yield replace(style, text=token.content + _aside(str(token.attrs["src"]), token))
        elif token.type in ("softbreak", "hardbreak"):
            yield replace(style, text="\n")
        elif not token.nesting:
            yield replace(style, text=token.content, code=token.type == "code_inline")
        previous = token.type


def _web_address(target: str) -> str:
    return normalizeLink(target) if WEB_ADDRESS.fullmatch(target) else ""


def _aside(target: str, token: Token) -> str:
    """What a reader could not otherwise see of a link or image."""
    hidden = f"{target} {token.attrs.get('title', '')}".strip()
    return f" ({hidden})" if hidden else ""
