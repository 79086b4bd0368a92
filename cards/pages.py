"""Splitting a card into pages that each fit one message, by the channel's own measure."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from cards.card import Card
from cards.cuts import Accepts, Cut, Grain, cut, furthest, items_after
from cards.text import blocks_text, line_text, marked
from cards.tree import Block, Blocks, Heading, Items, Paragraph, Quote, Span, Table, plain

Fits = Callable[[Card], bool]


def paginate(card: Card, fits: Fits) -> list[Card]:
    """The title goes on the first page; status, footer and buttons on the last.

    A title, status or footer too long for a page becomes part of the body. Only a single
    character or button that `fits` refuses yields a page that does not fit: nothing is dropped.
    """
    if fits(card):
        return [card]
    blank = Card(kind=card.kind, tone=card.tone, aside=card.aside)
    title, body, ending = card.title, card.body, replace(card, title="", body=())
    if title and not fits(replace(blank, title=title)):
        title, body = "", (Heading((Span(title),)), *body)
    if ending != blank and not fits(ending):
        status = (Paragraph((Span(card.status, bold=True),)),) if card.status else ()
        body += status + ((plain(card.footer),) if card.footer else ())
        ending = replace(ending, status="", footer="")
    pages = []
    while title or body:
        page, body = _fill(replace(blank, title=title), body, fits)
        pages.append(page)
        title = ""
    if ending != blank:
        pages[-1:] = _finish(pages[-1] if pages else blank, ending, fits)
    return [page for page in pages if page != blank] or [blank]


def _fill(page: Card, blocks: Blocks, fits: Fits) -> tuple[Card, Blocks]:
    """Fill a page that has at most a title, and return it with the blocks left over."""

    def accepts(body: Blocks) -> bool:
        return fits(replace(page, body=body))

    def alone(body: Blocks) -> bool:
        return fits(replace(page, title="", body=body))

    while True:
        body, rest = _take(blocks, accepts, alone)
        if body or page.title or not rest:
            return replace(page, body=body), rest
        simpler = _simplify(blocks[0], accepts)
        if simpler == blocks[:1]:
            body, rest = cut(blocks[0], Grain.CODE_POINT, accepts) or (simpler, ())
            return replace(page, body=body), rest + blocks[1:]
        blocks = simpler + blocks[1:]


def _take(blocks: Blocks, accepts: Accepts, alone: Accepts) -> Cut:
    count = furthest(range(1, len(blocks) + 1), lambda n: accepts(blocks[:n]))
    whole, rest = blocks[:count], blocks[count:]
    if not rest:
        return whole, rest
    # A heading stays with what it heads, and a title is not left alone on its page.
    settled = count
    while settled and isinstance(blocks[settled - 1], Heading):
        settled -= 1
    grains: tuple[Grain, ...] = (Grain.LINE, Grain.WORD, Grain.GRAPHEME)
    if settled:
        grains = () if alone(blocks[settled : count + 1]) else (Grain.LINE,)
    for grain in grains:
        if parts := cut(rest[0], grain, lambda part: accepts(whole + part)):
            return whole + parts[0], parts[1] + rest[1:]
    if settled and (settled == count or accepts(blocks[:settled])):
        return blocks[:settled], blocks[settled:]
    return whole, rest


def _simplify(block: Block, accepts: Accepts) -> Blocks:
    """Give up some structure of a block whose very beginning does not fit an empty page."""
    match block:
        case Quote(blocks):
            return blocks
        case Items(items) if items:
            mark, item = next(marked(block))
            return (plain(mark), *item, *items_after(block, 1))
        case Table(head, rows) if rows and accepts((Table(head, ()),)):
            names = [f"{line_text(name)}: " for name in head] + [""] * len(rows[0])
            cells = rows[0] + ((),) * (len(head) - len(rows[0]))
            record = (
                Paragraph((Span(n, bold=True), *c)) for n, c in zip(names, cells, strict=False)
            )
            return (*record, *((Table(head, rows[1:]),) if rows[1:] else ()))
        case _:
            return (plain(blocks_text((block,))),)


def _finish(last: Card, ending: Card, fits: Fits) -> Iterator[Card]:
    """Put the ending on the last page, or on a new one with the block that it follows."""
    if fits(joined := replace(ending, title=last.title, body=last.body)):
        yield joined
        return
    before, after = replace(last, body=last.body[:-1]), replace(ending, body=last.body[-1:])
    if before.body and fits(before) and fits(after):
        yield from (before, after)
    elif fits(ending):
        yield from (last, ending)
    else:
        yield from (last, *_button_pages(ending, fits))


def _button_pages(ending: Card, fits: Fits) -> Iterator[Card]:
    page = replace(ending, buttons=())
    for row in ending.buttons:
        parts = [row] if fits(replace(ending, buttons=(row,))) else [(one,) for one in row]
        for part in parts:
            longer = replace(page, buttons=(*page.buttons, part))
            if page.buttons and not fits(longer):
                yield page
                longer = replace(page, buttons=(part,))
            page = longer
    yield page
