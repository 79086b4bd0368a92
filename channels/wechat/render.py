"""A card as the text of one WeChat message. Pure."""

from cards.card import Card
from cards.wording import LANGUAGES, Words
from channels.tencent.markdown import markdown

LONGEST = 4000  # UTF-16 units


def render(card: Card, *, last: bool) -> str:
    return f"{markdown(card)}\n\n{write_again()}" if last else markdown(card)


def fits(card: Card) -> bool:
    """Whether it fits one message, even as the last that can be sent."""
    return len(render(card, last=True).encode("utf-16-le")) <= 2 * LONGEST


def write_again() -> str:
    """A request to write again, in every language, since WeChat does not tell the reader's."""
    return "  \n".join(Words(language)("wechat.write_again") for language in LANGUAGES)
