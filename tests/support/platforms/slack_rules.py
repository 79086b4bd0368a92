"""What Slack accepts as Block Kit, and what a person then sees of it."""

import json
import re
from dataclasses import dataclass, field

from slack_sdk.errors import SlackObjectFormationError
from slack_sdk.models.blocks import Block

PING = re.compile(r"<[!@#][^<>]*>")
BARE_PING = re.compile(r"(?<!\w)[@#]\w+")
STYLES = {"bold", "italic", "strike", "code"}


class RefusalError(Exception):
    """`mistake` is false for what the bot could not have known."""

    def __init__(self, code, detail="", *, mistake=True, status=200, **more):
        super().__init__(f"{code} {detail}".strip())
        self.code, self.mistake, self.status, self.more = code, mistake, status, more


def require(condition, code, detail="", **how):
    if not condition:
        raise RefusalError(code, detail, **how)


def valid(condition, detail):
    require(condition, "invalid_blocks", detail)


def units(text):
    return len(text.encode("utf-16-le")) // 2  # a lone surrogate fails here


@dataclass
class Reading:
    lines: list = field(default_factory=list)
    links: list = field(default_factory=list)
    live: list = field(default_factory=list)
    buttons: list = field(default_factory=list)  # the elements themselves
    ids: list = field(default_factory=list)

    @property
    def text(self):
        return "\n".join(self.lines)

    def block(self, block):
        valid(hasattr(self, f"_{block['type']}"), f"unsupported block {block['type']}")
        if name := block.get("block_id"):
            valid(name not in self.ids and len(name) <= 255, "block_id is too long or repeated")
            self.ids.append(name)
        getattr(self, f"_{block['type']}")(block)

    def worded(self, text, most, markup=False):
        valid(0 < units(text["text"]) <= most, f"text must have 1 to {most} characters")
        if text["type"] != "plain_text":
            valid(markup and text["type"] == "mrkdwn", "must be plain_text")
            self.live += PING.findall(text["text"])
            self.live += [] if text.get("verbatim") else BARE_PING.findall(text["text"])
        return text["text"]

    def _divider(self, _):
        self.lines.append("―")

    def _header(self, block):
        self.lines.append(self.worded(block["text"], 150))

    def _section(self, block):
        self.lines.append(self.worded(block["text"], 3000, markup=True))

    def _context(self, block):
        valid(0 < len(block["elements"]) <= 10, "a context has 1 to 10 elements")
        self.lines += [self.worded(each, 2000, markup=True) for each in block["elements"]]

    def _input(self, block):
        self.lines.append(self.worded(block["label"], 2000))

    def _container(self, block):
        valid(0 < len(block["child_blocks"]) <= 10, "a container has 1 to 10 blocks")
        valid("block_id" in block, "without an id, each edit would fold it shut")
        self.lines.append(self.worded(block["title"], 150))
        for child in block["child_blocks"]:
            self.block(child)

    def _actions(self, block):
        ids = [button["action_id"] for button in block["elements"]]
        valid(0 < len(ids) <= 25, "an actions block has 1 to 25 elements")
        valid(len(set(ids)) == len(ids), "action_id already exists")
        for button in block["elements"]:
            self.worded(button["text"], 75)
            valid(0 < len(button["action_id"]) <= 255, "action_id's length")
            valid(0 < units(button.get("value", " ")) <= 2000, "value's length")
            valid(button.get("style", "primary") in ("primary", "danger"), "a button's style")
            self.buttons.append(button)

    def _table(self, block):
        rows, start = block["rows"], len(self.lines)
        valid(0 < len(rows) <= 100, "a table has 1 to 100 rows")
        valid(all(0 < len(row) == len(rows[0]) <= 20 for row in rows), "1 to 20 even columns")
        for cell in (cell for row in rows for cell in row):
            if cell["type"] == "raw_text":
                valid(cell["text"], "an empty cell")
                self.lines.append(cell["text"])
            else:
                self._rich_text(cell)
        valid(sum(map(units, self.lines[start:])) <= 10_000, "a table has 10,000 characters")

    def _rich_text(self, block):
        valid(block["type"] == "rich_text" and block["elements"], "empty rich text")
        for part in block["elements"]:
            valid(part.get("border", 0) in (0, 1), "border")
            if part["type"] == "rich_text_list":
                valid(part["style"] in ("bullet", "ordered") and part["elements"], "a list")
                valid(0 <= part.get("indent", 0) <= 8 and part.get("offset", 0) >= 0, "indent")
                for number, item in enumerate(part["elements"], part.get("offset", 0) + 1):
                    valid(item["type"] == "rich_text_section", "a list holds only sections")
                    mark = "• " if part["style"] == "bullet" else f"{number}. "
                    self.lines.append("  " * part.get("indent", 0) + mark + self._line(item))
            else:
                valid(re.fullmatch("rich_text_(section|quote|preformatted)", part["type"]), "type")
                self.lines.append(self._line(part))

    def _line(self, part):
        valid(part["elements"], "an empty section")
        return "".join(map(self._leaf, part["elements"]))

    def _leaf(self, leaf):
        valid(leaf.get("style", {}).keys() <= STYLES, "a style")
        if leaf["type"] in ("user", "usergroup", "channel", "broadcast"):
            self.live.append(leaf["type"])
            return "@"
        if leaf["type"] == "link":
            valid(re.fullmatch(r"https?://\S+", leaf["url"]) and len(leaf["url"]) <= 3000, "url")
            self.links.append(leaf["url"])
        text = leaf.get("text", leaf.get("url"))
        valid(leaf["type"] in ("text", "link") and text and units(text), "empty text")
        return text


def read_blocks(blocks, most=50):
    valid(0 < len(blocks) <= most, f"1 to {most} blocks")
    reading = Reading()
    for block in blocks:
        reading.block(block)
        try:
            Block.parse(block).to_dict()  # the SDK's own validators, as a second opinion
        except SlackObjectFormationError as failure:
            valid(False, str(failure))
    return reading


def read_message(asked):
    """Of the arguments to `chat.postMessage` or `chat.update`."""
    blocks, text = asked["blocks"], asked.get("text", "")
    reading = read_blocks(blocks)
    size = len(json.dumps(blocks, ensure_ascii=False, separators=(",", ":")))
    require(size <= 13_000, "msg_blocks_too_long")
    require(sum(block["type"] == "table" for block in blocks) <= 1, "only_one_table_allowed")
    require(text, "no_text", "a notification would be blank")
    require(len(text.encode()) <= 4000, "msg_too_long")
    reading.live += PING.findall(text)
    if asked.get("link_names") or asked.get("parse") == "full":
        reading.live += BARE_PING.findall(text)
    return reading


def read_view(view):
    reading = read_blocks(view["blocks"], most=100)
    if view["type"] == "modal":
        for part in ("title", "submit", "close"):
            reading.worded(view[part], 24)
        valid(len(view.get("private_metadata", "")) <= 3000, "private_metadata's length")
    return reading
