import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cards.card import Button, Card
from cards.markdown import parse
from cards.pages import paginate
from cards.text import line_text
from cards.tree import Code, Details, Paragraph, Span, Table, plain
from channels.tencent.markdown import markdown
from channels.wecom.render import fits, template, text
from tests.support.markdown import nasty_markdown, words
from tests.support.platforms.wechat_rules import RefusalError
from tests.support.platforms.wecom_rules import read_template, read_text

BITS = [*"\\`*_~|<>[]()!#&;:-+=.1a中 \t\n@", "```", "amp", "all", "https://a.io/_b", "<@bob>"]
texts = st.lists(st.sampled_from(BITS), max_size=8).map("".join)
spans = st.builds(Span, texts, *[st.booleans()] * 4)


def test_a_card_is_laid_out_in_order():
    body = (Code("a < b", "py"), Details("Tools", ("ls", "pwd")))
    assert markdown(Card("Done", body, "Allowed", "3 s", tone="success")) == (
        "✅ **Done**\n\n```py\na < b\n```\n\n> **Tools**  \n> ls  \n> pwd\n\n**Allowed**\n\n3 s"
    )


@pytest.mark.parametrize(
    ("source", "written"),
    [
        ("**注意：**这里 *斜体*", "**注意**：这里 斜体"),
        ("snake_case & [x] List<T>", "`snake_case` & [x] `List<T>`"),
        ("|a|b|\n|-|-|\n|`x\\|y`|1|", "```\na | b\nx|y | 1\n```"),
        ("2. a\n   - b\n3. c", "2. a\n   \n   - b\n3. c"),
        ("https://a.io/#-_b", "[`https://a.io/#-_b`](https://a.io/#-_b)"),
        ("Done! a < b, 改 a_b 吧", "Done! a < b, 改 `a_b` 吧"),
        ("[a\\]:](https://a.io)", "[`a]\u200b:`](https://a.io)"),
        ("", "…"),
    ],
)
def test_only_what_could_be_markup_is_set_as_code(source, written):
    assert markdown(Card(body=parse(source))) == written


@settings(max_examples=600)
@given(st.lists(spans, max_size=4).map(tuple), st.booleans())
def test_any_text_in_any_style_reads_as_it_was_written(line, in_table):
    line = (*line, Span("."))
    seen, _, live = read_text(
        text(Card(body=(Table((line,), ()) if in_table else Paragraph(line),)))
    )
    assert "".join(seen.replace("\u200b", "").split()) == "".join(line_text(line).split())
    assert live == []


@pytest.mark.parametrize(("unit", "most"), [("x", 20480), ("汉", 6826)])
def test_fits_agrees_with_wecom_at_the_limit(unit, most):
    longest, longer = (Card(body=(plain(unit * n),)) for n in (most, most + 1))
    assert (fits(longest), fits(longer)) == (True, False)
    read_text(text(longest))
    with pytest.raises(RefusalError):
        read_text(text(longer))


def test_the_stand_in_sees_what_would_ping():
    assert read_text("`<@bob>` @all")[2] == ["<@bob>", "@all"]


@settings(max_examples=20)
@given(nasty_markdown(), st.sampled_from([2, 14]), st.sampled_from(["", " <@bob> at length"]))
def test_any_card_with_buttons_keeps_them_all_and_its_text(source, count, label):
    buttons = tuple((Button(f"b{n}{label}", f"id{n}"),) for n in range(count))
    pages = paginate(Card("Title", parse(source), footer="Footer", buttons=buttons), fits)
    markdowns = [read_text(text(page)) for page in pages if text(page)]
    cards = [read_template(card) for page in pages if (card := template(page, "task"))]
    assert not any(live for *_, live in markdowns + cards)
    assert words(f"{markdowns} {cards}") >= words(source)
    keys = [key for _, labels, _ in cards for key in labels.values()]
    assert keys == [f"id{n}" for n in range(count)]


def test_a_long_label_leaves_the_verdicts_beside_it_as_they_are():
    allow = Button("Allow", "a", typed="/approve K7QM4")
    keep = Button("Always for this project", "k", typed="/approve K7QM4 project")
    card = Card("Run this command?", buttons=((allow,), (keep,)))
    assert [each["text"] for each in template(card, "t")["button_list"]] == ["Allow", "A. Always…"]
    assert "Always for this project" in text(card)
