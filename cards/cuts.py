"""Cutting a block in two well-formed parts, of which the first is as long as will fit."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from enum import Enum, auto
from itertools import accumulate, islice

from wcwidth import iter_graphemes

from cards.tree import Block, Blocks, Code, Details, Heading, Items, Line, Paragraph, Quote, Table

Accepts = Callable[[Blocks], bool]
Cut = tuple[Blocks, Blocks]


class Grain(Enum):
    """Where text may be cut, best first."""

    LINE = auto()
    WORD = auto()
    GRAPHEME = auto()
    CODE_POINT = auto()


def furthest(places: Iterable[int], accepts: Callable[[int], bool]) -> int:
    """The last accepted of some rising places, or 0. The cost depends on the answer alone."""
    remaining, best, stride = iter(places), 0, 1
    while batch := list(islice(remaining, stride)):
        if not accepts(batch[-1]):
            count = bisect_left(batch, True, hi=len(batch) - 1, key=lambda at: not accepts(at))
            return batch[count - 1] if count else best
        best, stride = batch[-1], stride * 4
    return best


def cut(block: Block, grain: Grain, accepts: Accepts) -> Cut | None:
    """Cut a block that is too long. None if no part of it is accepted."""
    match block:
        case Paragraph(spans) | Heading(spans):
            text = "".join(span.text for span in spans)
            return _cut_text(
                text, grain, accepts, lambda a, b: replace(block, spans=_slice(spans, a, b))
            )
        case Code(text):
            return _cut_text(text, grain, accepts, lambda a, b: replace(block, text=text[a:b]))
        case Details(summary, lines):
            text = "\n".join(lines)
            return _cut_text(
                text, grain, accepts, lambda a, b: Details(summary, tuple(text[a:b].split("\n")))
            )
        case Table(head, rows):
            count = furthest(range(1, len(rows)), lambda n: accepts((Table(head, rows[:n]),)))
            return ((Table(head, rows[:count]),), (Table(head, rows[count:]),)) if count else None
        case Quote(blocks):
            parts = _cut_blocks(blocks, grain, lambda part: accepts((Quote(part),)))
            return parts and ((Quote(parts[0]),), (Quote(parts[1]),))
        case Items():
            return _cut_items(block, grain, accepts)
        case _:
            return None


def items_after(block: Items, count: int) -> Blocks:
    start = None if block.start is None else block.start + count
    return (Items(block.items[count:], start),) if block.items[count:] else ()


def _cut_items(block: Items, grain: Grain, accepts: Accepts) -> Cut | None:
    def listed(*items: Blocks) -> Blocks:
        return (Items(items, block.start),)

    items = block.items
    if count := furthest(range(1, len(items)), lambda n: accepts(listed(*items[:n]))):
        return listed(*items[:count]), items_after(block, count)
    parts = _cut_blocks(items[0] if items else (), grain, lambda part: accepts(listed(part)))
    # The rest of the item goes on outside the list, so that its number is not shown twice.
    return parts and (listed(parts[0]), parts[1] + items_after(block, 1))


def _cut_blocks(blocks: Blocks, grain: Grain, accepts: Accepts) -> Cut | None:
    if count := furthest(range(1, len(blocks)), lambda n: accepts(blocks[:n])):
        return blocks[:count], blocks[count:]
    parts = cut(blocks[0], grain, accepts) if blocks else None
    return parts and (parts[0], parts[1] + blocks[1:])


def _cut_text(
    text: str, grain: Grain, accepts: Accepts, part: Callable[[int, int], Block]
) -> Cut | None:
    places = (at for at in _places(text, grain) if 0 < at < len(text))
    if end := furthest(places, lambda at: accepts((part(0, at),))):
        return (part(0, end),), (part(end + (grain is Grain.LINE), len(text)),)
    return None


def _places(text: str, grain: Grain) -> Iterator[int]:
    match grain:
        case Grain.LINE:
            return (found.start() for found in re.finditer(r"\n(?!\Z)", text))
        case Grain.WORD:
            return (found.end() for found in re.finditer(r"[\s，。；！？、]+", text))
        case Grain.GRAPHEME:
            return accumulate(map(len, iter_graphemes(text)))
        case Grain.CODE_POINT:
            return iter(range(len(text)))


def _slice(spans: Line, start: int, end: int) -> Line:
    kept, offset = [], 0
    for span in spans:
        if offset >= end:
            break
        if text := span.text[max(start - offset, 0) : end - offset]:
            kept.append(span if text == span.text else replace(span, text=text))
        offset += len(span.text)
    return tuple(kept)
