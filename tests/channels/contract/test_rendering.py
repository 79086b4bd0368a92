"""Any Markdown, paged by each channel's measure and read by its platform's rules."""

import pytest
from hypothesis import given, settings

from cards.card import Card
from cards.markdown import parse
from cards.pages import paginate
from cards.tree import Details
from channels.feishu import render as feishu
from channels.slack import render as slack
from channels.telegram import render as telegram
from channels.wechat import render as wechat
from channels.wecom import render as wecom
from tests.support.markdown import nasty_markdown, words
from tests.support.platforms import (
    feishu_rules,
    slack_rules,
    telegram_rules,
    wechat_rules,
    wecom_rules,
)


def parts(reading):
    return reading.text, reading.links, [*reading.live, *reading.buttons]


# Each gives a page's text, its links and what is live in it, or raises the platform's refusal.
READERS = {
    feishu: lambda page: parts(feishu_rules.read_card(feishu.render(page))),
    slack: lambda page: parts(slack_rules.read_message(slack.message(page))),
    telegram: lambda page: telegram_rules.read_text(telegram.render(page)),
    wechat: lambda page: (*wechat_rules.read_text(wechat.render(page, last=True)), []),
    wecom: lambda page: wecom_rules.read_text(wecom.text(page)),
}


@pytest.mark.parametrize("render", READERS, ids=lambda render: render.__name__.split(".")[1])
@settings(max_examples=40)
@given(source=nasty_markdown())
def test_every_page_is_valid_pings_nobody_and_loses_no_text(render, source):
    note = source[:150]
    card = Card(f"T{note}", (*parse(source), Details(note, (note,))), note, note)
    texts, links, live = zip(*map(READERS[render], paginate(card, render.fits)), strict=True)
    assert not any(live)
    assert words(f"{texts} {links}") >= words(source)
    for char in "😀汉":
        assert "".join(texts).count(char) >= source.count(char)
