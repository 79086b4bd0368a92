"""What WeCom accepts in Markdown and template cards, and what in them would ping someone."""

import re

from tests.support.platforms.wechat_rules import read_markdown, require

INVALID = 40058  # stands for every mistake that has no well-known code
PINGS = re.compile(r"<@[\w.@-]+>|@all|@所有人", re.IGNORECASE)


def read_text(markdown):
    """The text, its links and its pings."""
    require(0 < len(markdown.encode()) <= 20480, INVALID, "content length")
    return *read_markdown(markdown, INVALID), PINGS.findall(markdown)


def read_template(card):
    """The text, the buttons and the pings. Whatever a phone would cut short is refused."""
    require(card["card_type"] == "button_interaction", INVALID, "card type")
    require(re.fullmatch(r"[\w@-]{1,128}", card["task_id"], re.ASCII), 42014, "task id")
    title, buttons = card["main_title"], card["button_list"]
    keys = {button["key"] for button in buttons}
    require(title["title"], INVALID, "no title")
    require(1 <= len(keys) == len(buttons) <= 6, INVALID, "number of buttons, or a repeated key")
    require(all(0 < len(key.encode()) <= 1024 for key in keys), INVALID, "key length")
    texts = [(title["title"], 26), (title.get("desc", ""), 30), (card["sub_title_text"], 112)]
    labels = [(button["text"], 10) for button in buttons]
    for text, most in texts + labels:
        require(len(text) <= most, INVALID, f"{text!r} would be cut short")
    text = "\n".join(text for text, _ in texts if text)
    pings = PINGS.findall(" ".join(text for text, _ in texts + labels))
    return text, {button["text"]: button["key"] for button in buttons}, pings
