import pytest
from hypothesis import given, settings

from cards.card import Card
from cards.markdown import parse
from cards.pages import paginate
from channels.wechat.render import fits, render
from tests.support.markdown import nasty_markdown, words
from tests.support.platforms.wechat_rules import RefusalError, read_text


def test_the_stand_in_refuses_what_wechat_would_not_show():
    for markdown in ("😀" * 2001, "![a](b)", "List<T>"):
        with pytest.raises(RefusalError):
            read_text(markdown)


@settings(max_examples=60)
@given(nasty_markdown())
def test_every_page_is_accepted_even_as_the_last_send_and_nothing_is_lost(markdown):
    pages = paginate(Card("Title", parse(markdown), footer="Footer"), fits)
    seen = [read_text(render(page, last=True)) for page in pages]
    assert words(" ".join(f"{text} {' '.join(links)}" for text, links in seen)) >= words(markdown)
    for char in "😀汉":
        assert str(seen).count(char) >= markdown.count(char)
