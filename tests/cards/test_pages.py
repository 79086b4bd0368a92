from collections import Counter
from dataclasses import replace
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cards.card import Button, Card
from cards.markdown import parse
from cards.pages import paginate
from cards.text import blocks_text, card_text
from cards.tree import Code, Details, Heading, Items, Paragraph, Span, Table, plain
from tests.support.markdown import long_answer, nasty_markdown, words

BUTTONS = ((Button("Allow", "a"), Button("Deny", "d")),)


def within(limit):
    return lambda card: len(card_text(card)) <= limit


def bodies(limit, *blocks):
    return [page.body for page in paginate(Card(body=blocks), within(limit))]


def lost(card, pages):
    shown = Counter("".join(map(card_text, pages)))
    return Counter(filter(str.isalnum, card_text(card))) - shown


def test_a_card_that_fits_is_measured_once():
    fits, card = Mock(return_value=True), Card("a", (plain("b"),))
    assert paginate(card, fits) == [card]
    assert fits.call_count == 1


def test_a_long_answer_takes_few_measurements():
    fits, source = Mock(side_effect=within(4000)), long_answer()
    pages = paginate(Card(body=parse(source)), fits)
    assert words(" ".join(map(card_text, pages))) == words(source)
    assert fits.call_count < 25 * len(pages) < 25 * 30


def test_blocks_stay_whole_and_a_heading_stays_with_its_text():
    first, heading, second = plain("a" * 20), Heading((Span("h"),)), plain("b\n" * 9 + "b")
    assert bodies(30, first, heading, second) == [(first,), (heading, second)]


def test_code_is_cut_between_lines_and_keeps_its_language():
    assert bodies(9, Code("a b\n  c d\n  e", "py")) == [
        (Code("a b\n  c d", "py"),),
        (Code("  e", "py"),),
    ]


def test_a_line_is_cut_between_words_and_keeps_its_style():
    assert bodies(9, *parse("**one two three**")) == [
        (Paragraph((Span(text, bold=True),)),) for text in ("one two ", "three")
    ]


@pytest.mark.parametrize("emoji", ["👩‍👩‍👧‍👦", "🇨🇳", "👍🏽", "1️⃣"])
def test_an_emoji_is_not_cut(emoji):
    assert {blocks_text(body).replace(emoji, "") for body in bodies(17, plain(emoji * 30))} == {""}


def test_a_table_keeps_its_head_even_around_a_huge_cell():
    (table,) = parse("|a|b|\n|-|-|\n" + "|1|2|\n" * 9 + f"|3|{'x' * 99}|\n" + "|1|2|\n" * 9)
    blocks = [block for body in bodies(30, table) for block in body]
    tables = [block for block in blocks if isinstance(block, Table)]
    assert {part.head for part in tables} == {table.head}
    assert sum(len(part.rows) for part in tables) == 18
    assert blocks_text(blocks).count("x") == 99


def test_a_list_keeps_its_numbers():
    items = Items(((plain("a"),), (plain("b " * 8),), (plain("c"),)), 5)
    text = " ".join(map(blocks_text, bodies(12, items)))
    assert text.split() == ["5.", "a", "6.", *"b" * 8, "7.", "c"]


@pytest.mark.parametrize(
    "card",
    [
        Card("x" * 99),
        Card(status="x" * 50, footer="x" * 49, buttons=BUTTONS),
        Card(body=(Paragraph((Span("ab", link="https://a.io/" + "x" * 99),)),)),
        Card(body=(Details("x" * 99, ("a", "b")),)),
        Card(body=parse(f"> - |{'x' * 99}|\n>   |-|\n>   |a|")),
        Card(body=(plain("x" * 99 + "\u0301" * 99),)),
    ],
)
def test_a_part_too_big_for_any_page_still_arrives(card):
    pages = paginate(card, within(20))
    assert all(map(within(20), pages))
    assert "".join(map(card_text, pages)).count("x") == 99
    assert pages[-1].buttons == card.buttons


def test_too_many_buttons_go_on_further_pages():
    card = Card("Pick", buttons=tuple((Button(str(n)),) for n in range(7)))
    pages = paginate(card, lambda page: len(page.buttons) <= 3)
    assert [len(page.buttons) for page in pages] == [0, 3, 3, 1]


def test_it_ends_even_if_nothing_fits():
    card = Card("t", parse("- > a\n\n---\n|b|\n|-|\n|c|"), "s", "f", BUTTONS)
    assert not lost(card, paginate(card, lambda _: False))


@settings(max_examples=60)
@given(nasty_markdown(), st.sampled_from([150, 700, 4000]))
def test_any_markdown_is_paged_without_loss(source, limit):
    card = Card("Title", parse(source), "Status", "Footer", BUTTONS, "result", "success")
    pages = paginate(card, within(limit))
    assert all(map(within(limit), pages))
    assert not lost(card, pages)
    frames = [Card(kind="result", tone="success")] * len(pages)
    frames[-1] = replace(card, title="", body=())
    frames[0] = replace(frames[0], title="Title")
    assert [replace(page, body=()) for page in pages] == frames


def test_every_page_of_a_card_that_stands_aside_does():
    pages = paginate(Card("Team", (plain("word " * 100),), aside=True), within(150))
    assert [page.aside for page in pages] == [True] * 4
