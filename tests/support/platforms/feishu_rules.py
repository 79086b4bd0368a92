"""What Feishu accepts as a card of schema 2.0, and what a person then sees of it."""

import json
import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

MAX_BYTES = 30_000
# For each tag: the properties it needs, and the others that it may have.
PROPERTIES = {
    "markdown": ("content", "text_size text_align icon"),
    "div": ("text", "width icon"),
    "plain_text": ("content", "text_size text_color text_align lines"),
    "standard_icon": ("token", "color size"),
    "hr": ("", ""),
    "collapsible_panel": ("header elements", "expanded border padding background_color"),
    "column_set": ("columns", "flex_mode horizontal_spacing horizontal_align"),
    "column": ("elements", "width weight vertical_align"),
    "form": ("name elements", "direction padding"),
    "input": ("name", "required width placeholder label max_length input_type rows"),
    "button": ("text behaviors", "type size width name form_action_type"),
}
COLOURS = {"default", "blue", "wathet", "green", "yellow", "orange", "red", "purple", "grey"}
BUTTON_TYPES = {"default", "primary", "danger", "text", "primary_filled", "danger_filled"}
CONFIG = "update_multi width_mode summary streaming_mode streaming_config enable_forward"
COMMONMARK = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
COMMONMARK.disable("html_block")


class RefusalError(Exception):
    def __init__(self, code, message, status=400):
        super().__init__(f"{code} {message}")
        self.code, self.message, self.status = code, message, status


def require(condition, message, code=230099):
    if not condition:
        raise RefusalError(code, message)


@dataclass
class Reading:
    parts: list[str] = field(default_factory=list)
    buttons: dict[str, str] = field(default_factory=dict)
    forms: dict[str, tuple] = field(default_factory=dict)  # by button: its input's name and its own
    links: list[str] = field(default_factory=list)
    live: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    elements: int = 0
    tables: int = 0

    @property
    def text(self):
        return "\n".join(self.parts).strip()


def read_card(card):
    compact = json.dumps(card, ensure_ascii=False, separators=(",", ":"))
    require(len(json.dumps(compact, ensure_ascii=False).encode()) <= MAX_BYTES, "too long", 230025)
    _only(card, "schema body", "config header")
    require(card["schema"] == "2.0", "only schema 2.0")
    _only(card.get("config", {}), "", CONFIG)
    require(card.get("config", {}).get("update_multi", True), "update_multi is false")
    # Whether Feishu sees a mention in code or plain text is not known, so assume that it does.
    reading = Reading(live=re.findall(r"<at\s[^>]*>", compact, re.IGNORECASE))
    if header := card.get("header"):
        _only(header, "title", "template subtitle")
        require(header.get("template", "default") in COLOURS, "unknown template")
        _element(header["title"], reading, None)
    _only(card["body"], "elements", "direction padding")
    for element in card["body"]["elements"]:
        _element(element, reading, None)
    require(reading.elements <= 200, "element exceeds the limit")
    require(reading.tables <= 3, "card table number over limit")
    require(len(set(reading.names)) == len(reading.names), "duplicate name or element_id")
    return reading


def _only(node, needed, optional):
    require(set(needed.split()) <= set(node), f"{needed} required in {list(node)}")
    unknown = set(node) - {*needed.split(), *optional.split()}
    require(not unknown, f"unknown property {unknown}")


def _element(node, reading, form):
    require(node.get("tag") in PROPERTIES, f"unknown tag {node.get('tag')}")
    needed, optional = PROPERTIES[node["tag"]]
    _only(node, needed, f"{optional} tag element_id margin")
    require(re.fullmatch(r"[a-zA-Z]\w{0,19}", node.get("element_id", "a")), "bad element_id")
    reading.elements += 1
    reading.names += [node[key] for key in ("name", "element_id") if key in node]
    children = [*node.get("elements", ()), *node.get("columns", ())]
    match node["tag"]:
        case "markdown":
            _markdown(node["content"], reading)
        case "plain_text":
            reading.parts.append(node["content"])
        case "div":
            children = [node["text"]]
        case "collapsible_panel":
            _only(node["header"], "title", "icon icon_position icon_expanded_angle")
            children[:0] = [node["header"][k] for k in ("title", "icon") if k in node["header"]]
        case "form":
            require(not form and '"submit"' in json.dumps(node), "nested form, or no submit")
            form = node
        case "input":
            reading.elements += 1
            require(len(node["placeholder"]["content"]) <= 100, "placeholder too long")
        case "button":
            _button(node, reading, form)
    for child in children:
        _element(child, reading, form)


def _button(node, reading, form):
    label, (behavior,) = node["text"]["content"], node["behaviors"]
    require(0 < len(label) <= 100 and node["type"] in BUTTON_TYPES, "bad label or type")
    require(behavior["type"] == "callback" and isinstance(behavior["value"], dict), "bad behavior")
    require(bool(form) == ("name" in node and "form_action_type" in node), "bad form button")
    reading.elements += 1
    reading.buttons[label] = behavior["value"]["id"]
    if form:
        reading.forms[behavior["value"]["id"]] = form["elements"][0]["name"], node["name"]


def _markdown(content, reading):
    require(content.strip(), "empty markdown")
    for token in COMMONMARK.parse(content):
        reading.tables += token.type == "table_open"
        if token.type in ("fence", "code_block"):
            reading.parts.append((token.info + "\n" + token.content).strip("\n"))
        elif token.type == "inline":
            reading.parts.append("".join(_inline(child, reading) for child in token.children))


def _inline(token, reading):
    require(token.type != "image", "invalid image keys")
    if token.type == "link_open":
        require(re.match("https?://", token.attrs["href"], re.IGNORECASE), "invalid href")
        reading.links.append(token.attrs["href"])
    if token.type == "html_inline" and token.content != "<br>":
        reading.live.append(token.content)
    return "\n" if token.type in ("softbreak", "hardbreak", "html_inline") else token.content
