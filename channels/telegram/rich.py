"""A rich message as Markdown. It came with Bot API 10.1, so the library leaves it as JSON. Pure."""

from dataclasses import replace

from telegram import User

from cards.text import code_span, fence_for
from channels.content import UNKNOWN, Content, bare_command, joined, location
from channels.telegram.media import DEFAULTS, attachments


def read_rich(rich: object, me: User | None) -> Content:
    """What a rich message holds, less mentions of `me`."""
    match rich:
        case {"blocks": list(blocks)}:
            content = _Reader(me).blocks(blocks)
            return replace(content, text=bare_command(content.text.strip()))
        case _:
            return UNKNOWN


def rich_mentions(node: object, me: User) -> bool:
    if isinstance(node, dict):
        return _is_mention(node, me) or rich_mentions(list(node.values()), me)
    return isinstance(node, list) and any(rich_mentions(child, me) for child in node)


def _is_mention(node: object, me: User) -> bool:
    match node:
        case {"type": "mention", "username": str(name)}:
            return name.lstrip("@").lower() == (me.username or "").lower()
        case {"type": "text_mention", "user": {"id": me.id}}:
            return True
        case _:
            return False


class _Reader:
    def __init__(self, me: User | None) -> None:
        self._me = me

    def blocks(self, blocks: list[object], separator: str = "\n\n") -> Content:
        return joined(map(self._captioned, blocks), separator)

    def _captioned(self, block: object) -> Content:
        if not isinstance(block, dict):
            return UNKNOWN
        try:
            body = self._block(block)
        except (AttributeError, KeyError, TypeError):  # the other blocks can still be read
            body = UNKNOWN
        caption = block.get("caption")
        credit = caption.get("credit") if isinstance(caption, dict) else block.get("credit")
        return joined((self._text(block.get("summary")), body, *map(self._text, (caption, credit))))

    def _block(self, block: dict[str, object]) -> Content:
        match block:
            case {"type": "heading", "text": text, "size": int(size)}:
                return _around("#" * min(size, 6) + " ", self._text(text))
            case {"type": "pre", "text": text}:
                code = self._text(text)
                fence = fence_for(code.text, 3)
                return _around(f"{fence}{block.get('language') or ''}\n", code, f"\n{fence}")
            case {"type": "list", "items": list(items)}:
                return joined(map(self._item, items))
            case {"type": "table", "cells": list(rows)}:
                lines = [self._row(row) for row in rows]
                rule = [Content("|---" * len(row) + "|") for row in rows[:1]]
                return joined((*lines[:1], *rule, *lines[1:]))
            case {"type": "blockquote", "blocks": list(blocks)}:
                return _indented("> ", self.blocks(blocks), "> ")
            case {"type": "expandable_blockquote" | "pullquote", "text": text}:
                return _indented("> ", self._text(text), "> ")
            case {"blocks": list(blocks)}:
                return self.blocks(blocks)
            case _:
                return self._leaf(block)

    def _leaf(self, block: dict[str, object]) -> Content:
        match block:
            case {"type": "divider"}:
                return Content("---")
            case {"type": "map", "location": {"latitude": latitude, "longitude": longitude}}:
                return location(latitude, longitude)
            case {"type": "buttons", "buttons": list(buttons)}:
                return joined(map(self._text, buttons), " | ")
            case {"type": str(kind)} if kind in DEFAULTS:
                files = attachments(block)
                return Content(attachments=files) if files else UNKNOWN
            case _:
                return self._text(block)

    def _item(self, item: dict[str, object]) -> Content:
        label = str(item.get("label", ""))
        mark = f"{label.rstrip('.)')}. " if label[:1].isalnum() else "- "
        box = ("[x] " if item.get("is_checked") else "[ ] ") if item.get("has_checkbox") else ""
        blocks = item["blocks"]
        inner = self.blocks(blocks, "\n") if isinstance(blocks, list) else UNKNOWN
        return _indented(mark + box, inner, " " * len(mark))

    def _row(self, row: list[dict[str, object]]) -> Content:
        cells = [self._text(cell.get("text")) for cell in row]
        texts = (cell.text.replace("|", "\\|").replace("\n", " ") for cell in cells)
        return replace(joined(cells), text=f"| {' | '.join(texts)} |")

    def _text(self, node: object) -> Content:
        if self._me and _is_mention(node, self._me):
            return Content()
        match node:
            case None | {"type": "anchor"}:
                return Content()
            case str(text) | {"alternative_text": str(text)}:
                return Content(text)
            case list():
                return joined(map(self._text, node), "")
            case _:
                return self._styled(node)

    def _styled(self, node: object) -> Content:
        """As with entities, only a style that changes the meaning is spelled out."""
        match node:
            case {"type": "code", "text": inner}:
                code = self._text(inner)
                return replace(code, text=code.text and code_span(code.text))
            case {"type": "strikethrough", "text": inner}:
                return _around("~~", self._text(inner), "~~")
            case {"type": "superscript" | "subscript" as kind, "text": inner}:
                return _around("^(" if kind == "superscript" else "_(", self._text(inner), ")")
            case {"expression": str(expression)}:
                return Content(f"${expression}$")
            case {"text": inner, "url": str(url)} if inner != url:
                return _around("", self._text(inner), f" ({url})")
            case {"text": inner} | {"button": inner}:
                return self._text(inner)
            case _:
                return UNKNOWN


def _around(before: str, content: Content, after: str = "") -> Content:
    return replace(content, text=before + content.text + after)


def _indented(first: str, content: Content, others: str) -> Content:
    return replace(content, text=first + content.text.replace("\n", "\n" + others))
