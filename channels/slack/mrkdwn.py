"""A message's text as its sender meant it, without Slack's escapes and markup. Pure."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from channels.content import bare_command
from channels.slack.payloads import Json

MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
MENTION = re.compile(r"<@(\w+)(?:\|[^<>]*)?>")


def written(text: str, blocks: list[Json] | None, me: str, names: Mapping[str, str]) -> str:
    """The text as typed, less mentions of `me`. Others go by their `names`, where known."""
    text = re.sub(rf"<@{re.escape(me)}(?:\|[^<>]*)?>[:,，：]?[ \xa0]?", "", text)
    text = MARKUP.sub(lambda found: _spelled(found[1], found[2] or "", names), text)
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()
    for emoji in (part for part in _walk(blocks) if part.get("type") == "emoji"):
        text = text.replace(f":{emoji.get('name')}:", _emoji(emoji), 1)
    return bare_command(text)


def blocks_text(blocks: object) -> str:
    """What a bot's message shows, of which its `text` is only a summary."""
    match blocks:
        case list():
            return "\n".join(filter(None, map(blocks_text, blocks)))
        case {"type": "table", "rows": list(rows)}:
            return "\n".join(" | ".join(map(blocks_text, row)) for row in rows)
        case {
            "type": "rich_text_section" | "rich_text_quote" | "rich_text_preformatted",
            "elements": list(parts),
        }:
            return "".join(map(blocks_text, parts))
        case {"type": "link", "url": str(url), **more}:
            return _link(url, str(more.get("text", "")))
        case {"type": "mrkdwn", "text": str(text)}:
            return written(text, None, "", {})
        case {"text": str(text)}:
            return text
        case dict() if blocks.get("type") != "actions":
            return blocks_text(list(blocks.values()))
        case _:
            return ""


def spoken(captions: str) -> str:
    """The words of a WebVTT file."""
    cues = re.findall(r"-->.*\n((?:.+\n?)+)", captions.replace("\r\n", "\n"))
    return " ".join(line.removeprefix("- ") for cue in cues for line in cue.splitlines())


def _spelled(target: str, label: str, names: Mapping[str, str]) -> str:
    match target[0]:
        case "@":
            return f"@{names.get(target[1:]) or label or target[1:]}"
        case "#":
            return f"#{label or target[1:]}"
        case "!":
            return label or f"@{target[1:]}"
        case _:
            return _link(target, label)


def _link(url: str, label: str) -> str:
    """Slack also makes links of `setup.py` and `git@host.com`, typed without a scheme."""
    if url.startswith("tel:") or label in (url, re.sub(r"^(https?://|mailto:)", "", url)):
        return label or url
    return f"{label} ({url})" if label else url


def _emoji(element: Json) -> str:
    with suppress(KeyError, ValueError):  # a workspace's own has no code point
        return "".join(chr(int(point, 16)) for point in element["unicode"].split("-"))
    return f":{element.get('name')}:"


def _walk(node: object) -> Iterator[Json]:
    if isinstance(node, dict):
        yield node
        yield from _walk(node.get("elements"))
    elif isinstance(node, list):
        for child in node:
            yield from _walk(child)
