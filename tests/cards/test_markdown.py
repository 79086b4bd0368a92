import sys

import pytest
from hypothesis import given

from cards.card import Button, Card
from cards.markdown import parse
from cards.text import blocks_text, card_text
from cards.tree import Code, Details, Heading, Items, Paragraph, Quote, Rule, Span, Table, plain
from tests.support.markdown import nasty_markdown, words


def test_each_kind_of_block_is_recognised():
    source = "## a\n\n3. b\n4. c\n\n> d\n\n---\n```py\ne\n```\n|f|\n|-|\n|g|\nh"
    assert parse(source) == (
        Heading((Span("a"),), 2),
        Items(((plain("b"),), (plain("c"),)), 3),
        Quote((plain("d"),)),
        Rule(),
        Code("e", "py"),
        Table(((Span("f"),),), (((Span("g"),),),)),
        plain("h"),
    )


@pytest.mark.parametrize(
    ("source", "spans"),
    [
        ("**注意：**这里", [Span("注意：", bold=True), Span("这里")]),
        (
            "是**“甲”**和~~乙。~~了",
            [
                Span("是"),
                Span("“甲”", bold=True),
                Span("和"),
                Span("乙。", strike=True),
                Span("了"),
            ],
        ),
        ("***a `b`***", [Span("a ", True, True), Span("b", True, True, code=True)]),
        ("[a](https://example.com/é)", [Span("a", link="https://example.com/%C3%A9")]),
        ("[a](src/a.py) [b](tg://user?id=1)", [Span("a (src/a.py) b (tg://user?id=1)")]),
        ("![a](https://example.com/a.png)", [Span("a (https://example.com/a.png)")]),
        ("List<T> <b>a</b> __init__.py", [Span("List<T> <b>a</b> __init__.py")]),
        ("\ufeffa\r\nb\0\ud800", [Span("a\nb\ufffd\ufffd")]),
    ],
)
def test_inline_markup_becomes_flat_spans(source, spans):
    assert parse(source) == (Paragraph(tuple(spans)),)


def test_surplus_cells_join_the_last_and_missing_ones_are_empty():
    (table,) = parse("|a|b|\n|-|-|\n|c|`d|e`|\n|f|")
    assert table.rows == (((Span("c"),), (Span("d|e", code=True),)), ((Span("f"),), ()))


def test_short_lines_under_a_wide_head_are_not_padded_into_rows():
    table, rest = parse("|a" * 50 + "\n" + "|-" * 50 + "\n" + "|b\n" * 2)
    assert (table.rows, rest) == ((), plain("|b\n|b"))


@pytest.mark.parametrize("marker", ["> ", "- ", "1. > ", "**a *b ", "![", "[a]("])
def test_deep_nesting_keeps_its_text(marker):
    text = blocks_text(parse(marker * 500 + "deep\n\nafter"))
    assert "deep" in text
    assert text.endswith("after")


def steps_to_parse(source):
    steps = 0

    def count(*_):
        nonlocal steps
        steps += 1

    sys.setprofile(count)
    try:
        parse(source)
    finally:
        sys.setprofile(None)
    return steps


@pytest.mark.parametrize(
    "unit",
    [
        "[",
        "![",
        "[a](",
        "*a _b ",
        "a* ",
        "<a",
        "`a``",
        "> # a\nb\n",
        "- > a\nb\n",
        "[a]: <\n",
        "|a|\n|-|\n",
        "中**：",
    ],
)
def test_the_work_grows_in_step_with_hostile_input(unit):
    assert steps_to_parse(unit * 600) < 3 * steps_to_parse(unit * 300)


@given(nasty_markdown())
def test_no_text_is_lost_and_all_of_it_can_be_encoded(source):
    text = blocks_text(parse(source))
    assert words(text) >= words(source)
    assert b"\0" not in text.encode()


def test_a_card_reads_as_plain_text_without_its_buttons():
    body = (*parse("1. [a](https://example.com)\n   - b\n\n> c"), Details("Tools", ("ls",)))
    card = Card("Title", body, "Allowed", "3 s", ((Button("Stop"),),))
    assert card_text(card) == (
        "Title\n\n1. a (https://example.com)\n   • b\n\n> c\n\nTools\nls\n\nAllowed\n\n3 s"
    )
