"""What Telegram makes of a message, and what it refuses. Its own TDLib reads the markup."""

import json
import re
from itertools import pairwise

import tdjson

LIVE = ("Mention", "MentionName", "BotCommand")
OPAQUE = ("Code", "Pre", "PreCode", "TextUrl")  # nothing is detected inside these
DETECTED = {"Mention": "mention", "BotCommand": "bot_command", "Url": "url"}


class RefusalError(Exception):
    def __init__(self, description, code=400, *, mistake=True, **parameters):
        super().__init__(f"Bad Request: {description}" if code == 400 else description)
        self.code = code
        self.mistake = mistake  # whether a well-behaved bot would have avoided it
        self.parameters = parameters


def require(condition, description, **details):
    if not condition:
        raise RefusalError(description, **details)


def _td(method, **fields):
    tdjson.td_execute(b'{"@type": "setLogVerbosityLevel", "new_verbosity_level": 0}')
    answer = json.loads(tdjson.td_execute(json.dumps({"@type": method, **fields}).encode()))
    require(answer["@type"] != "error", f"can't parse entities: {answer.get('message')}")
    return answer


def _kind(entity):
    return entity["type"]["@type"].removeprefix("textEntityType")


def _range(entity):
    return entity["offset"], entity["offset"] + entity["length"]


def units(text):
    return len(text.encode("utf-16-le")) // 2


def detected(text):
    """The entities that Telegram adds to what a person types, in the Bot API's form."""
    return [
        {"type": DETECTED[_kind(entity)], "offset": entity["offset"], "length": entity["length"]}
        for entity in _td("getTextEntities", text=text)["entities"]
        if _kind(entity) in DETECTED
    ]


def read_text(markup, parse_mode="HTML"):
    """Return the text, the hidden links and the live parts of a bot's message."""
    require(len(markup.encode()) <= 32768, "text is too long")
    require(parse_mode in ("HTML", None), "unsupported parse_mode")
    parsed = {"text": markup, "entities": []}
    if parse_mode:
        parsed = _td("parseTextEntities", text=markup, parse_mode={"@type": "textParseModeHTML"})
    text, entities = re.sub("[\r\u2028-\u202e]", "", parsed["text"]), parsed["entities"]
    require(text.strip(), "message text is empty")
    require(units(text) <= 4096, "message is too long")
    require(len(entities) <= 100, "ENTITIES_TOO_LONG")
    quotes = sorted(_range(entity) for entity in entities if "BlockQuote" in _kind(entity))
    require(all(a[1] <= b[0] for a, b in pairwise(quotes)), "quotes cannot be nested")
    links = [entity["type"]["url"] for entity in entities if _kind(entity) == "TextUrl"]
    live = [link for link in links if not link.lower().startswith("http")]
    return text.strip(), links, live + list(_live(text, entities))


def _live(text, given):
    opaque = [_range(entity) for entity in given if _kind(entity) in OPAQUE]
    for entity in given + _td("getTextEntities", text=text)["entities"]:
        start, end = _range(entity)
        part = text.encode("utf-16-le")[2 * start : 2 * end].decode("utf-16-le", "replace")
        app_link = _kind(entity) == "Url" and re.match("(tg|ton):", part, re.IGNORECASE)
        if (_kind(entity) in LIVE or app_link) and not any(
            a < end and start < b for a, b in opaque
        ):
            yield part


def read_keyboard(markup):
    rows = json.loads(markup)["inline_keyboard"] if markup else []
    buttons = [button for row in rows for button in row]
    require(len(buttons) <= 100 and all(len(row) <= 8 for row in rows), "REPLY_MARKUP_TOO_LONG")
    for button in buttons:
        require(button["text"].strip(), "text buttons need a label")
        require(1 <= len(button.get("callback_data", "").encode()) <= 64, "BUTTON_DATA_INVALID")
        require(button.get("style") in (None, "primary", "success", "danger"), "invalid style")
    return {button["text"]: button["callback_data"] for button in buttons}
