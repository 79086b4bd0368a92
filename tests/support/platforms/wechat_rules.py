"""What a person sees of the Markdown sent to WeChat or WeCom.

It is read as CommonMark, except that a backslash escapes nothing and an underscore outside code
is always markup.
"""

from markdown_it import MarkdownIt

from channels.protocol import Surroundings

PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
PARSER.disable("escape")


class RefusalError(Exception):
    def __init__(self, code, why):
        super().__init__(why)
        self.code = code


def require(condition, code, why):
    if not condition:
        raise RefusalError(code, why)


def read_markdown(markdown, code):
    """The text and the links. Images and HTML would vanish, and so are refused with `code`."""
    lines, links = [], []
    for block in PARSER.parse(markdown):
        tokens = block.children if block.type == "inline" else [block]
        for token in tokens:
            require(token.type not in ("image", "html_inline", "html_block"), code, token.type)
            links += [token.attrs["href"]] if token.type == "link_open" else []
        if block.content:
            lines.append("".join(map(_shown, tokens)))
    return "\n".join(lines), links


def _shown(token):
    if token.type == "text":
        return token.content.replace("_", "")
    return "\n" if "break" in token.type else token.content


def read_text(markdown):
    """As WeChat takes it."""
    require(0 < len(markdown.encode("utf-16-le")) <= 8000, -3, "text length")
    return read_markdown(markdown, -3)


def surroundings(platform, folder, announce=print):
    return Surroundings(platform.kind, folder, [platform.user], announce)
