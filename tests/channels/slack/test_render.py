import pytest
from hypothesis import given, settings

from cards.card import Button, Card
from cards.markdown import parse
from cards.pages import paginate
from cards.tree import Details, plain
from channels.slack import render
from tests.support.markdown import nasty_markdown, words
from tests.support.platforms.slack_rules import RefusalError, read_message, read_view


def seen(card):
    return [read_message(render.message(page)) for page in paginate(card, render.fits)]


def kinds(card):
    return [block["type"] for block in render.blocks(card)]


@settings(max_examples=25)
@given(nasty_markdown())
def test_any_text_is_safe_in_every_other_part_of_a_card(text):
    button = Button(text, "id", asks=text)
    pages = seen(Card(text, (Details(text, (text,)),), text, text, ((button, button),)))
    assert not any(page.live for page in pages)
    assert sum(len(page.buttons) for page in pages) == 2


def test_an_approval_has_its_parts_in_order():
    buttons = ((Button("Allow", "a", "primary"), Button("Deny", "d")),)
    card = Card("Run it?", parse("```sh\nls\n```"), "Waiting", "laptop", buttons)
    assert kinds(card) == ["rich_text", "rich_text", "rich_text", "context", "actions"]
    (page,) = seen(card)
    assert page.lines == ["Run it?", "ls", "Waiting", "laptop"]
    assert [button.get("style") for button in page.buttons] == ["primary", None]


def test_numbering_goes_on_after_code_and_nested_lists():
    (page,) = seen(Card(body=parse("3. a\n   ```\n   x\n   ```\n4. b\n   - c\n5. d\n6. e")))
    assert page.lines == ["3. a", "x", "4. b", "  • c", "5. d", "6. e"]


def test_each_table_is_a_table_and_a_long_one_repeats_its_head():
    table = "|name|n|\n|-|-|\n" + "|a||\n" * 120 + "\n"
    pages = paginate(Card(body=parse(table * 2)), render.fits)
    assert [kinds(page) for page in pages] == [["table"]] * 4
    assert {read_message(render.message(page)).lines[0] for page in pages} == {"name"}


def test_a_table_too_wide_for_slack_keeps_its_cells():
    source = "".join(f"|w{n}w" for n in range(25)) + "|\n" + "|-" * 25 + "|\n|w99w|"
    assert words(" ".join(page.text for page in seen(Card(body=parse(source))))) == words(source)


def test_tool_activity_is_folded_away():
    (block,) = render.blocks(Card(body=(Details("2 tools", ("Read a", "Read b")),)))
    assert (block["title"]["text"], block["default_collapsed"]) == ("2 tools", True)


def test_a_bare_address_can_be_tapped_unless_it_is_code():
    (page,) = seen(Card(body=parse("(see https://a.example/x?y=1). `https://b.example`")))
    assert page.links == ["https://a.example/x?y=1"]


def test_the_notification_says_what_the_card_is_about_without_markup():
    text = render.message(Card("Done", (plain("<!here> & more"),), tone="success"))["text"]
    assert text == "Done\n\n&lt;!here&gt; &amp; more"


def test_many_buttons_are_all_there():
    row = tuple(Button(f"{n}", f"id{n}") for n in range(60))
    pages = seen(Card(buttons=(row,) * 3))
    assert [b["value"] for page in pages for b in page.buttons] == [b.id for b in row] * 3


def test_a_crowded_home_is_cut_to_what_slack_takes():
    assert len(read_view(render.home(Card("Orcalink", (plain("x"),) * 300))).lines) == 100


@pytest.mark.parametrize(
    "card",
    [
        Card(body=(plain("x"),) * 51),
        Card(body=(plain("x" * 13_000),)),
        Card(body=parse("|a|\n|-|\n\n" * 2)),
    ],
    ids=["blocks", "size", "tables"],
)
def test_what_slack_refuses_does_not_fit(card):
    assert not render.fits(card)
    with pytest.raises(RefusalError):
        read_message(render.message(card))


def test_a_container_keeps_its_id_as_the_card_around_it_changes():
    def ids(*body):
        return [b["block_id"] for b in render.blocks(Card(body=body)) if b["type"] == "container"]

    before = ids(Details("1 step", ("ls",)))
    assert before == ids(plain("so far"), Details("2 steps", ("ls", "cat"))) != []
