import pytest

from cards.card import Card
from cards.tree import plain
from channels.wechat.render import render
from tests.support.platforms.wechat_rules import RefusalError, read_text


def test_the_stand_in_refuses_what_wechat_would_not_show():
    for markdown in ("😀" * 2001, "![a](b)", "List<T>"):
        with pytest.raises(RefusalError):
            read_text(markdown)


def test_a_sentences_punctuation_is_not_copied_with_an_identifier():
    card = Card(body=(plain("See a_b.py, then c_d.py."),))
    assert render(card, last=False) == "See `a_b.py`, then `c_d.py`."
