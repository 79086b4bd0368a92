"""The document tree as a card's Markdown, in which text cannot become a tag or a style. Pure."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

from cards.text import RULE, code_span, fence_for, merged, printable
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

# Feishu documents numeric entities, not backslashes. `:DONE:` would be an emoji.
SPECIAL = re.compile(r"[&<>*_~`\[\]\\|#$]|!\Z|:(?=\w+:)")
OPENS_A_BLOCK = re.compile(r"\A(?:[-+=:]|\d+[.)](?!\S))")
ADDRESS = re.compile(r"(https?://[\w.-]*\w(?:[\w#$%&+,./:;=?@~-]*[\w/=])?)", re.ASCII)
MENTION = re.compile(r"<(?=\s*at\s)", re.IGNORECASE)
LANGUAGES = {
    "sh": "bash",
    "zsh": "bash",
    "py": "python",
    "js": "javascript",
    "jsx": "javascript",
    "ts": "typescript",
    "tsx": "typescript",
    "yml": "yaml",
    "md": "markdown",
    "rs": "rust",
    "c++": "cpp",
    "csharp": "c_sharp",
    "dockerfile": "docker_file",
}
LARGEST_NUMBER = 999_999_999  # that Markdown takes for a list's


def literal(text: str) -> str:
    """For where entities are not read. No tag should be either, but a mention is never risked."""
    return MENTION.sub("<\u2060", printable(text))


def markdown(blocks: Blocks) -> str:
    return "\n\n".join(filter(None, map(_block, blocks)))


def _block(block: Block) -> str:
    match block:
        case Paragraph(spans):
            return "\n".join(_lines(spans)).strip("\n")
        case Heading(spans, level):  # the first three levels dwarf the card's title
            return "#" * min(level + 3, 6) + " " + " ".join(_lines(spans))
        case Code(text, language):
            fence, name = fence_for(text, 3), LANGUAGES.get(language.lower(), language)
            name = name if re.fullmatch(r"\w+", name, re.ASCII) else ""
            return text and f"{fence}{name}\n{literal(text)}\n{fence}"
        case Quote(blocks):
            return _indent(markdown(blocks), "> ", "> ")
        case Items():
            return "\n".join(_items(block))
        case Table():
            return _table(block)
        case Details(summary, lines):
            return _block(Paragraph((Span(summary, bold=True), Span("\n" + "\n".join(lines)))))
        case _:
            return RULE


def _indent(text: str, first: str, others: str) -> str:
    return first + text.replace("\n", "\n" + others)


def _items(items: Items) -> Iterator[str]:
    for number, item in enumerate(items.items, items.start or 0):
        mark = "- " if items.start is None else f"{min(number, LARGEST_NUMBER)}. "
        yield _indent(markdown(item) or "&#160;", mark, " " * len(mark))


def _table(table: Table) -> str:
    def cell(line: Line) -> str:
        # A bar ends a cell even inside code, where it could not be an entity.
        spans = (replace(span, code=span.code and "|" not in span.text) for span in line)
        return "<br>".join(_lines(tuple(spans)))

    width = max(1, *map(len, (table.head, *table.rows)))
    rows = [[*map(cell, row), *[""] * (width - len(row))] for row in (table.head, *table.rows)]
    rows.insert(1, ["---"] * width)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _lines(spans: Line) -> Iterator[str]:
    """Styles are closed on each line, and no line starts anything but text."""
    lines: list[list[Span]] = [[]]
    for span in merged(map(_simplified, spans)):
        first, *rest = (replace(span, text=text) for text in printable(span.text).split("\n"))
        lines[-1].append(first)
        lines += [[part] for part in rest]
    for line in lines:
        text = OPENS_A_BLOCK.sub(_entity, _line(merged(line)).rstrip(" \t"))
        yield re.sub(r"\A[ \t]+", lambda found: "&#160;" * len(found[0]), text)


def _simplified(span: Span) -> Span:
    """Code takes no other style. A bracket in a link's code could make the line a definition."""
    if span.code and not (span.link and "]" in span.text):
        return Span(span.text, code=True, link=span.link)
    return replace(span, code=False)


def _line(spans: Line) -> str:
    """Emphasis only counts beside a space or next to its own letters, so it may get a space."""
    text, closing = "", ""
    for span in spans:
        marks = "**" * span.bold + "*" * span.italic + "~~" * span.strike
        core = span.text.strip() if marks else span.text
        if not marks or not core:
            piece, inner = _content(span, span.text), ""
        else:
            before, _, after = span.text.partition(core)
            inner = _content(span, core)
            piece = f"{before}{marks}{inner}{marks[::-1]}{after}"
            inner = f"~{inner}~" if span.strike and marks != "~~" else inner
        opening = inner[:1] if not piece[0].isspace() else ""
        if text and (_clashes(closing, piece[0]) or _clashes(opening, text[-1])):
            text += " "
        text, closing = text + piece, inner[-1:] if not piece[-1].isspace() else ""
    return text


def _clashes(inside: str, outside: str) -> bool:
    """Whether an emphasis mark between these two characters would be shown as it is."""
    if not inside or outside.isspace():
        return False
    return outside in "*~" or not (inside.isalnum() or unicodedata.category(outside)[0] == "P")


def _content(span: Span, text: str) -> str:
    if span.code:
        shown = code_span(literal(text))
        return _link(shown, span.link) if span.link else shown
    if span.link:
        return _link(_escape(text), span.link)
    # Entities would keep a bare address from being recognised.
    parts = enumerate(ADDRESS.split(text))
    return "".join(_link(_escape(part), part) if n % 2 else _escape(part) for n, part in parts)


def _link(shown: str, address: str) -> str:
    return f"[{shown}]({quote(printable(address), safe='%/:?#&=+@,;')})"


def _escape(text: str) -> str:
    return SPECIAL.sub(_entity, text)


def _entity(found: re.Match[str]) -> str:
    """The match, with its last character as an entity."""
    return f"{found[0][:-1]}&#{ord(found[0][-1])};"
