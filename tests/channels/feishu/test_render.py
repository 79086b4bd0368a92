import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cards.card import Button, Card
from cards.markdown import parse
from cards.pages import paginate
from cards.tree import Code, Details, Items, Paragraph, Quote, Rule, Span, Table, plain
from channels.feishu.markup import markdown
from channels.feishu.render import fits, render
from tests.support.platforms.feishu_rules import RefusalError, read_card

TABLE = "|a|\n|-|\n|b|\n\n"


def seen(card):
    return read_card(render(card))


def test_a_card_is_laid_out_in_order():
    body = (Code("a < b", "py"), Rule(), Details("Tools", ("ls", "pwd")))
    buttons = ((Button("Allow", "a", "primary"),), (Button("Deny", "d", asks="Why?"),))
    card = render(Card("Run it?", body, "Allowed", "3 s", buttons, tone="attention"))
    tags = [element["tag"] for element in card["body"]["elements"]]
    assert tags == ["markdown", "hr", "collapsible_panel", "markdown", "div", "column_set", "form"]
    assert (card["header"]["template"], card["config"]["summary"]["content"]) == (
        "orange",
        "Run it?",
    )
    assert read_card(card).text == "Run it?\npython\na < b\nTools\nls\npwd\nAllowed\n3 s"


@pytest.mark.parametrize(
    ("source", "markup"),
    [
        ("# Plan", "#### Plan"),
        ("**注意：**这里 **粗**体", "**注意：** 这里 **粗**体"),
        ("List<T> a_b :DONE: 10:30", "List&#60;T&#62; a&#95;b &#58;DONE: 10:30"),
        ("2. a\n   - b\n3. c", "2. a\n   \n   - b\n3. c"),
        ("see https://a.io/b_c.", "see [https://a.io/b&#95;c](https://a.io/b_c)."),
        ("at https://a.io.", "at [https://a.io](https://a.io)."),
        ("|a|b|\n|-|-|\n|`x\\|y`|", "| a | b |\n| --- | --- |\n| x&#124;y |  |"),
        ("````\n```\n````", "````\n```\n````"),
        ("1\\. a\n\\- b\n3.14", "1&#46; a\n&#45; b\n3.14"),
    ],
)
def test_markdown_is_written_in_feishus_dialect(source, markup):
    assert markdown(parse(source)) == markup


@pytest.mark.parametrize(
    "card",
    [
        Card(body=parse(TABLE * 3 + "> |a|\n> |-|\n> |b|")),
        Card(body=(Rule(),) * 201),
        Card(body=(plain("汉" * 10_000),)),
        Card(buttons=(tuple(Button("b", str(n)) for n in range(67)),)),
    ],
    ids=["tables", "elements", "bytes", "buttons"],
)
def test_what_feishu_would_refuse_is_split(card):
    with pytest.raises(RefusalError):
        seen(card)
    pages = paginate(card, fits)
    assert len(pages) > 1
    assert all(seen(page).elements for page in pages)


@pytest.mark.parametrize("card", [Card(), Card(" ", (plain(" "), Code(""), Details("", ())), " ")])
def test_a_blank_card_is_still_a_card(card):
    assert seen(card).text == "…"


PIECES = [*"a1.)-+=:#>*_~`[]()!|\\&$，字😀 \t\n", "<b>", "&lt;", "```", "    ", "https://a.io/_"]
texts = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
flags = [st.sampled_from([False, False, True])] * 4
lines = st.lists(st.builds(Span, texts, *flags, st.sampled_from(["", "", "https://a.io/(b)"])))


@settings(max_examples=400)
@given(lines.map(tuple), st.integers(0, 3))
def test_text_is_shown_as_it_is_in_any_style_and_place(line, place):
    paragraph = (Paragraph(line),)
    body = (paragraph[0], Quote(paragraph), Items((paragraph,), 9), Table((line,), ()))[place]
    reading = seen(Card("T", (body,)))
    assert "".join(reading.text.split()) == "".join(f"T{''.join(s.text for s in line)}".split())
    assert reading.live == []
