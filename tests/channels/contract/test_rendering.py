"""Any Markdown, paged by each channel's measure and read by its platform's rules."""

from hypothesis import given, settings

from cards.card import Card
from cards.markdown import parse
from cards.pages import paginate
from cards.tree import Details
from tests.support.markdown import nasty_markdown, words
from tests.support.platforms.contract import needs


@needs("servers")
@settings(max_examples=40)
@given(source=nasty_markdown())
def test_every_page_is_valid_pings_nobody_and_loses_no_text(platform, channel, source):
    note = source[:150]
    card = Card(f"T{note}", (*parse(source), Details(note, (note,))), note, note)
    texts, links, live = zip(*map(platform.read, paginate(card, channel.fits)), strict=True)
    assert not any(live)
    assert words(f"{texts} {links}") >= words(source)
    for char in "😀汉":
        assert "".join(texts).count(char) >= source.count(char)
