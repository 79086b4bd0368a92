"""The content of a message of any type, as plain text and attachments. Pure."""

import html
import json
import mimetypes
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel

from cards.text import printable
from channels.protocol import Attachment

PLACEHOLDER = re.compile(r"(@_user_\d+|@_all\b)( ?)")


@dataclass(frozen=True)
class Content:
    text: str = ""
    attachments: tuple[Attachment, ...] = ()


class _Part(BaseModel):
    """A simple message's content, or one piece of a rich-text post."""

    tag: str = ""
    text: str = ""
    href: str = ""
    user_id: str = ""  # in fact a placeholder
    user_name: str = ""
    language: str = ""
    emoji_type: str = ""
    image_key: str = ""
    file_key: str = ""
    file_name: str = ""


class _Post(BaseModel):
    title: str | None = None
    content: list[list[_Part]]


def read_content(message: str, kind: str, content: str, names: Mapping[str, str]) -> Content:
    """`names` says what each mention's placeholder becomes. Raises `ValueError` if malformed."""
    match kind:
        case "text" | "image" | "file" | "audio" | "media":
            only = _Part.model_validate_json(content).model_copy(update={"tag": kind})
            title, lines = "", [[only]]
        case "post":
            post = _Post.model_validate_json(content)
            title, lines = post.title or "", post.content
        case "interactive":
            return Content(printable("\n".join(_card_texts(json.loads(content)))))
        case _:
            return Content()
    text = "\n".join([title, *("".join(_text(part, names) for part in line) for line in lines)])
    files = (_attachment(message, part) for line in lines for part in line)
    return Content(printable(_named(text, names)).strip(), tuple(filter(None, files)))


def _named(text: str, names: Mapping[str, str]) -> str:
    def name(found: re.Match[str]) -> str:
        known = "@all" if found[1] == "@_all" else names.get(found[1], found[1])
        return known and known + found[2]

    return PLACEHOLDER.sub(name, text)


def _text(part: _Part, names: Mapping[str, str]) -> str:
    match part.tag:
        case "a" if part.href not in ("", part.text):
            return f"{part.text} ({part.href})"
        case "at":
            return part.user_id if part.user_id in names else f"@{part.user_name}"
        case "code_block":
            return f"```{part.language.lower()}\n{part.text.rstrip()}\n```"
        case "emotion":
            return f"[{part.emoji_type}]"
        case "hr":
            return "---"
        case _:
            return part.text


def _attachment(message: str, part: _Part) -> Attachment | None:
    """The reference is the path that downloads it."""
    key, kind = (part.file_key, "file") if part.file_key else (part.image_key, "image")
    if not key:
        return None
    ref = f"im/v1/messages/{message}/resources/{quote(key, safe='')}?type={kind}"
    if part.tag == "audio":
        return Attachment(ref, "voice.ogg", "audio/ogg", voice=True)
    if kind == "image":  # Feishu tells neither its name nor its format
        return Attachment(ref, "image.jpg", "image/jpeg")
    name = printable(part.file_name) or ("video.mp4" if part.tag == "media" else "")
    return Attachment(ref, name, mimetypes.guess_type(name)[0] or "")


def _card_texts(node: Any) -> Iterator[str]:
    """What a card of any schema shows, less its controls."""
    if isinstance(node, list):
        for child in node:
            yield from _card_texts(child)
    elif isinstance(node, dict) and node.get("tag") not in ("button", "form"):
        for key in ("header", "title", "text", "content", "body", "elements", "columns"):
            child = node.get(key)
            if isinstance(child, str):
                yield html.unescape(child) if node.get("tag") == "markdown" else child
            else:
                yield from _card_texts(child)
