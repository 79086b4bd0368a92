"""The document tree that every channel renders. Text in it is always literal, never markup."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field


@dataclass(frozen=True)
class Span:
    """A run of text in one style. Styles do not nest, so a line can be cut anywhere."""

    text: str  # may hold line breaks
    bold: bool = False
    italic: bool = False
    strike: bool = False
    code: bool = False
    link: str = ""  # an http or https address


Line = tuple[Span, ...]


@dataclass(frozen=True)
class Paragraph:
    spans: Line
    node: Literal["paragraph"] = "paragraph"


@dataclass(frozen=True)
class Heading:
    spans: Line
    level: int = 1
    node: Literal["heading"] = "heading"


@dataclass(frozen=True)
class Code:
    text: str
    language: str = ""
    node: Literal["code"] = "code"


@dataclass(frozen=True)
class Quote:
    blocks: Blocks
    node: Literal["quote"] = "quote"


@dataclass(frozen=True)
class Items:
    items: tuple[Blocks, ...]
    start: int | None = None  # the first number, or None for bullets
    node: Literal["items"] = "items"


@dataclass(frozen=True)
class Table:
    head: tuple[Line, ...]
    rows: tuple[tuple[Line, ...], ...]
    node: Literal["table"] = "table"


@dataclass(frozen=True)
class Rule:
    node: Literal["rule"] = "rule"


@dataclass(frozen=True)
class Details:
    """Secondary lines, such as tool activity, folded away where the platform can."""

    summary: str
    lines: tuple[str, ...]
    node: Literal["details"] = "details"


Block = Annotated[
    Paragraph | Heading | Code | Quote | Items | Table | Rule | Details,
    Field(discriminator="node"),
]
Blocks = tuple[Block, ...]


def plain(text: str) -> Paragraph:
    return Paragraph((Span(text),))
