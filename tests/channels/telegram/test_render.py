import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cards.card import Button, Card
from cards.markdown import parse
from cards.tree import Code, Details, plain
from channels.telegram.render import fits, keyboard, render
from tests.support.platforms.telegram_rules import RefusalError, read_text


def rendered(markdown):
    return render(Card(body=parse(markdown)))


def test_a_card_is_laid_out_in_order():
    body = (Code("a < b", "py"), Details("Tools", ("ls", "pwd")))
    assert render(Card("Done", body, "Allowed", "3 s", tone="success")) == (
        '✅ <b>Done</b>\n\n<pre><code class="language-py">a &lt; b</code></pre>\n\n'
        "<blockquote expandable><b>Tools</b>\nls\npwd</blockquote>\n\n<b>Allowed</b>\n\n<i>3 s</i>"
    )


@pytest.mark.parametrize(
    ("markdown", "markup"),
    [
        ("|名称|n|\n|-|-|\n|a|10|", "<pre>名称  n\n----  --\na     10</pre>"),
        (f"|File|Why|\n|-|-|\n|a|{'x' * 40}|", f"<b>File: a</b>\nWhy: {'x' * 40}"),
        ("2. a\n   - b\n3. c", "2. a\n    • b\n3. c"),
        ("> a\n> > b", "<blockquote>a\n\n▎b</blockquote>"),
        ("/stop @ada /usr/bin a/b", "<code>/stop</code> <code>@ada</code> /usr/bin a/b"),
        ("[app](http://localhost:3000)", "app (http://localhost:3000)"),
        ("https://a.io/@b.", '<a href="https://a.io/@b">https://a.io/@b</a>.'),
        ("", "…"),
    ],
)
def test_markdown_is_set_for_a_phone(markdown, markup):
    assert rendered(markdown) == markup


@pytest.mark.parametrize(("unit", "most"), [("x", 4096), ("😀", 2048), ("<", 4096), ("`a` ", 100)])
def test_fits_agrees_with_telegram_at_the_limit(unit, most):
    assert fits(Card(body=parse(unit * most)))
    assert not fits(Card(body=parse(unit * (most + 1))))
    read_text(rendered(unit * most))
    with pytest.raises(RefusalError):
        read_text(rendered(unit * (most + 1)))


def test_a_long_row_of_buttons_wraps():
    card = Card(buttons=(tuple(Button(str(n), str(n)) for n in range(10)),))
    assert list(map(len, keyboard(card).inline_keyboard)) == [8, 2]


def test_the_stand_in_sees_what_is_live():
    markup = '@adal<b>ovelace</b> /stop tg://a <a href="tg://user?id=1">b</a> <code>/new</code>'
    assert read_text(markup)[2] == ["b", "@adalovelace", "/stop", "tg://a"]


@settings(max_examples=400)
@given(
    st.lists(
        st.sampled_from([*"@/_.:<>-中 \n\u202e\u030a\x01", "adalove", "tg://", "https://a.io"])
    )
)
def test_no_text_is_ever_live(parts):
    assert read_text(render(Card(body=(plain("".join(parts)),))))[2] == []
