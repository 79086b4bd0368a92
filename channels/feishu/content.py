"""The content of a message of any type, as plain text and attachments. Pure."""

import html
import json
import mimetypes
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import BaseModel, model_validator

from cards.text import printable
from channels.content import UNKNOWN, Content, described, joined, location, or_else
from channels.protocol import Attachment, Unread

PLACEHOLDER = re.compile(r"(@_user_\d+|@_all\b)( ?)")
# These hold only a key or an id, which a bot can neither download nor look up.
UNREAD: dict[str, Unread] = {
    "sticker": "sticker",
    "folder": "folder",
    "share_user": "contact",
    "share_chat": "contact",
}
EVENTS = ("calendar", "general_calendar", "share_calendar_event", "video_chat")
CARD_PARTS = (
    *("header", "title", "subtitle", "text", "content"),
    *("body", "elements", "columns", "fields"),
)


class _Sparse(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}


class _Part(_Sparse):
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
    is_folder: bool = False
    style: Annotated[list[str], or_else(list)] = []


_AnyPart = Annotated[_Part, or_else(_Part)]


class _Post(_Sparse):
    title: str = ""
    content: list[Annotated[list[_AnyPart], or_else(lambda: [_Part()])]] = []
    files: list[_AnyPart] = []  # how a file with a caption, or several files, arrive


def read_content(message: str, kind: str, content: str, names: Mapping[str, str]) -> Content:
    """`names` says what each mention's placeholder becomes."""
    if kind in ("merge_forward", "system"):  # what a bundle holds has to be fetched
        return Content()
    if kind in UNREAD:
        return Content(unread=(UNREAD[kind],))
    try:
        read = _read(message, kind, json.loads(content, strict=False), names)
    except (ValueError, TypeError, AttributeError, OverflowError, OSError, RecursionError):
        return UNKNOWN
    return replace(read, text=printable(_named(read.text, names)).strip())


def _read(message: str, kind: str, body: dict[str, Any], names: Mapping[str, str]) -> Content:
    match kind:
        case "text" | "image" | "file" | "audio" | "media":
            return _part(message, _Part.model_validate(body | {"tag": kind}), names)
        case "post":
            return _post(message, body, names)
        case "interactive":
            card = joined(_card_parts(body))
            return replace(card, shared=True) if card.text else Content(unread=("card",))
        case "location":
            return location(body.get("latitude"), body.get("longitude"), body.get("name"))
        case "vote":
            options = (f"- {option}" for option in body.get("options") or ())
            return described("Poll", (body.get("topic"), *options), "poll")
        case "todo":
            summary = _post(message, body["summary"], names).text if body.get("summary") else ""
            return described("Task", (summary.strip(), _time("Due", body.get("due_time"))), "card")
        case _ if kind in EVENTS:
            times = _time("Starts", body.get("start_time")), _time("Ends", body.get("end_time"))
            return described("Event", (body.get("summary") or body.get("topic"), *times), "card")
        case _:
            return UNKNOWN


def _post(message: str, body: dict[str, Any], names: Mapping[str, str]) -> Content:
    # It may be wrapped in a locale, such as `zh_cn`. Several locales say the same.
    locales = (each for each in body.values() if isinstance(each, dict) and "content" in each)
    post = _Post.model_validate(body if "content" in body else body | next(locales, {}))
    lines = [joined((_styled(message, part, names) for part in line), "") for line in post.content]
    whole = joined((*lines, *(_part(message, file, names) for file in post.files)))
    text = "\n".join((post.title, *(line.text for line in lines)))  # with its empty lines
    return replace(whole, text=text) if text.strip() or whole != Content() else UNKNOWN


def _named(text: str, names: Mapping[str, str]) -> str:
    def name(found: re.Match[str]) -> str:
        known = "@all" if found[1] == "@_all" else names.get(found[1], found[1])
        return known and known + found[2]

    return PLACEHOLDER.sub(name, text)


def _styled(message: str, part: _Part, names: Mapping[str, str]) -> Content:
    """Only a strike changes the meaning of a text, so only that is spelled out."""
    content = _part(message, part, names)
    struck = content.text.strip() and "lineThrough" in part.style
    return replace(content, text=f"~~{content.text}~~") if struck else content


def _part(message: str, part: _Part, names: Mapping[str, str]) -> Content:
    if part.is_folder or part.tag == "folder":
        return Content(unread=("folder",))
    if part.file_key or part.image_key:
        return Content(attachments=(_attachment(message, part),))
    match part.tag:
        case "a" if part.href not in ("", part.text):
            return Content(f"{part.text} ({part.href})")
        case "at":
            return Content(part.user_id if part.user_id in names else f"@{part.user_name}")
        case "code_block":
            return Content(f"```{part.language.lower()}\n{part.text.rstrip()}\n```")
        case "emotion":
            return Content(f"[{part.emoji_type}]")
        case "hr":
            return Content("---")
        case _:
            return Content(part.text) if "text" in part.model_fields_set else UNKNOWN


def _attachment(message: str, part: _Part) -> Attachment:
    """The reference is the path that downloads it."""
    key, kind = (part.file_key, "file") if part.file_key else (part.image_key, "image")
    ref = f"im/v1/messages/{message}/resources/{quote(key, safe='')}?type={kind}"
    if part.tag == "audio":
        return Attachment(ref, "voice.ogg", "audio/ogg", voice=True)
    if kind == "image":  # Feishu tells neither its name nor its format
        return Attachment(ref, "image.jpg", "image/jpeg")
    name = printable(part.file_name) or ("video.mp4" if part.tag == "media" else "")
    return Attachment(ref, name, mimetypes.guess_type(name)[0] or "")


def _time(label: str, milliseconds: str | None) -> str:
    if not (seconds := int(milliseconds or 0) // 1000):
        return ""
    return f"{label}: {datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"


def _card_parts(node: Any) -> Iterator[Content]:
    """What a card of any schema shows, less its controls."""
    match node:
        case list():
            for child in node:
                yield from _card_parts(child)
        case {"tag": "button" | "form"}:
            pass
        case {"tag": "img" | "img_combination" | "chart"}:  # none can be downloaded from a card
            yield UNKNOWN
        case {"tag": "a", "text": str(text), "href": str(href)}:
            yield Content(f"{text} ({href})")
        case {"tag": "table", "columns": list(columns), "rows": list(rows)}:
            head = [column.get("display_name") or column.get("name") for column in columns]
            cells = ([row.get(column.get("name"), "") for column in columns] for row in rows)
            yield from (Content(" | ".join(map(str, line))) for line in (head, *cells))
        case dict():
            for child in map(node.get, CARD_PARTS):
                if isinstance(child, str):
                    yield Content(html.unescape(child) if node.get("tag") == "markdown" else child)
                else:
                    yield from _card_parts(child)
