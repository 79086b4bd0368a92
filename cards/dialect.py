"""The Markdown that agents write: markdown-it, amended so that it drops no text and stays quick."""

import re
from collections.abc import Callable
from unicodedata import east_asian_width

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_inline import StateInline, emphasis, strikethrough

# A quote takes one level and a list two. Deeper markers stay as text, whereas markdown-it's own
# limit would discard what follows them.
MAX_LEVEL = 10
DUNDER = re.compile(r"__[a-z]{1,32}__")

InlineRule = Callable[[StateInline, bool], bool]


class Dialect(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("commonmark", {"html": False})
        self.enable(["table", "strikethrough"])
        self.disable("reference")  # a definition would vanish, used or not
        blocks, inline = self.block.ruler, self.inline.ruler
        blocks.at("table", _table, {"alt": ["paragraph"]})
        blocks.at("blockquote", _quote, {"alt": ["paragraph", "blockquote", "list"]})
        blocks.at("list", _list, {"alt": ["paragraph", "blockquote"]})
        inline.at("emphasis", _cjk_friendly(emphasis.tokenize))
        inline.at("strikethrough", _cjk_friendly(strikethrough.tokenize))
        inline.before("emphasis", "dunder", _dunder)

    def validateLink(self, url: str) -> bool:
        return True  # judged when the tree is built

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


def _list(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return (silent or state.level < MAX_LEVEL) and rules_block.list_block(state, start, end, silent)


def _quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A quote ends with its markers: looking for lazy continuations takes quadratic time."""
    found = rules_block.blockquote(state, start, end, True)
    if silent or not found:
        return found
    if state.level >= MAX_LEVEL:
        return False
    stop = start + 1
    while stop < end and _inside(state, stop) and getLine(state, stop).startswith(">"):
        stop += 1
    outer, state.lineMax = state.lineMax, stop
    rules_block.blockquote(state, start, stop, False)
    state.lineMax = outer
    return True


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Push one token with every row's cells: the standard rule drops those beyond the head's."""
    if not rules_block.table(state, start, end, True):
        return False
    if not silent:
        stop, width = start + 2, len(_cells(state, start))
        while stop < end and _is_row(state, stop, end, width):
            stop += 1
        rows = [_cells(state, line) for line in (start, *range(start + 2, stop))]
        state.push("table", "table", 0).meta = {"rows": rows}
        state.line = stop
    return True


def _inside(state: StateBlock, line: int) -> bool:
    return state.sCount[line] >= state.blkIndent


def _is_row(state: StateBlock, line: int, end: int, width: int) -> bool:
    """A line far shorter than the head is no row: padding it would multiply the input."""
    others = state.md.block.ruler.getRules("blockquote")
    return (
        _inside(state, line)
        and 4 * getLine(state, line).count("|") >= width
        and not any(rule(state, line, end, True) for rule in others)
    )


def _cells(state: StateBlock, line: int) -> list[str]:
    cells = escapedSplit(getLine(state, line).strip().removeprefix("|"))
    return cells if cells[-1] else cells[:-1]


def _cjk_friendly(rule: InlineRule) -> InlineRule:
    """CommonMark wants a space beside `：**`, which Chinese and Japanese do not write."""

    def amended(state: StateInline, silent: bool) -> bool:
        start, known = state.pos, len(state.delimiters)
        if not rule(state, silent):
            return False
        before = state.src[start - 1] if start else " "
        after = state.src[state.pos] if state.pos < state.posMax else " "
        if state.src[start] != "_" and any(east_asian_width(c) in "WF" for c in (before, after)):
            for delimiter in state.delimiters[known:]:
                delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
        return True

    return amended


def _dunder(state: StateInline, silent: bool) -> bool:
    """From a coding agent, `__init__.py` is a name and not a bold word."""
    name = DUNDER.match(state.src, state.pos, state.posMax)
    if name:
        if not silent:
            state.push("text", "", 0).content = name[0]
        state.pos = name.end()
    return bool(name)
