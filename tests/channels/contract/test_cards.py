"""What the bot shows, and what people do with it."""

from dataclasses import replace

import pytest

from cards.card import Button, Card
from cards.markdown import parse
from cards.pages import paginate
from cards.tree import Details
from cards.wording import Words
from channels.protocol import (
    GoneError,
    Press,
    RejectedError,
    Upload,
)
from gateway.delivery.adapt import adapt
from tests.support.markdown import long_answer, words
from tests.support.platforms.contract import needs, notice

APPROVAL = Card(
    "Run it?",
    parse("```sh\nrm -r build && make\n```"),
    buttons=((Button("Allow", "a" * 32, "primary"), Button("Deny", "d-_1", "danger")),),
    kind="request",
    tone="attention",
)
PINGS = (
    "@everyone @all @adalovelace @**ada**lovelace <!channel> <@U1001> <at id=all></at> /stop "
    '[a](tg://user?id=1001) tg://resolve?domain=a <tg-button data="a">Allow</tg-button>'
)


CHOICES = [Button(f"Plan {letter}", f"id{letter}") for letter in "ABCDEFGH"]
QUESTION = Card(
    "Which plan?",
    buttons=(*((choice,) for choice in CHOICES), (Button("Other", "own", asks="Your plan"),)),
    kind="request",
)


@pytest.fixture
def show(channel, chat, paced):
    """Sends a card as the gateway does: adapted to the declared capabilities, and in pages."""

    async def show(card):
        pages = paginate(adapt(card, channel.capabilities, Words("en")), channel.fits)
        for number, page in enumerate(pages):
            await paced(channel.send(chat, page, f"key{number}"))
        return pages

    return show


@needs()
async def test_capabilities_match_the_platform(platform, channel, inlet):
    can = channel.capabilities
    for feature in ("buttons", "edits", "deletes", "dialogs", "follows_threads"):
        assert getattr(can, feature) == (feature not in platform.lacks), feature
    assert (can.edits or can.streams) == ("live progress" not in platform.lacks)


@needs("live progress")
async def test_progress_changes_in_place_to_its_end(platform, channel, chat, paced):
    card = Card("Working", (Details("Tools", ("Read a.py",)),), kind="progress", tone="working")
    sent = await paced(channel.send(chat, card, "key"))
    for step in ("step 1", "step 2", "step 2", "step 3"):
        await paced(channel.edit(chat, sent, replace(card, footer=step)))
    assert platform.shown == [await platform.sees("step 3")]
    await paced(channel.edit(chat, sent, Card("Over", kind="progress")))
    assert platform.shown == [await platform.sees("Over")]


@needs("edits", "deletes")
async def test_a_deleted_card_is_gone(platform, channel, chat, paced):
    sent = await paced(channel.send(chat, notice("brief"), "key"))
    await paced(channel.delete(chat, sent))
    assert platform.shown == []
    with pytest.raises(GoneError):
        await paced(channel.edit(chat, sent, notice("again")))


@needs("buttons")
async def test_a_press_names_its_button_and_who_pressed(platform, channel, inlet, chat):
    await channel.send(chat, APPROVAL, "key")
    shown = await platform.sees("rm -r build && make")
    assert list(shown.buttons) == ["Allow", "Deny"]
    await platform.tap(shown, "Allow")
    press = await inlet.next()
    assert isinstance(press, Press)
    assert (press.button, press.sender.id, press.address) == ("a" * 32, platform.user, chat)


@needs("buttons", "edits")
async def test_a_settled_card_loses_its_buttons(platform, channel, chat, paced):
    sent = await paced(channel.send(chat, APPROVAL, "key"))
    await paced(channel.edit(chat, sent, replace(APPROVAL, status="Allowed by Ada", buttons=())))
    assert (await platform.sees("Allowed by Ada")).buttons == {}


@needs(without=["buttons"])
async def test_an_approval_spells_out_what_to_type(platform, show):
    await show(replace(APPROVAL, buttons=((Button("Allow", "a", typed="/approve K7"),),)))
    assert "/approve K7" in (await platform.sees("rm -r build && make")).text


@needs("buttons")
async def test_each_choice_of_a_question_is_a_button(platform, inlet, show):
    await show(QUESTION)
    for choice in CHOICES:
        await platform.tap(await platform.sees(button=choice.label), choice.label)
        assert (await inlet.next()).button == choice.id
    assert bool(platform.showing(button="Other")) == ("dialogs" not in platform.lacks)


@needs(without=["buttons"])
async def test_a_questions_choices_are_listed_to_be_typed(platform, show):
    await show(QUESTION)
    lines = (await platform.sees("Plan H")).text.splitlines()
    listed = [line[line.index("Plan ") :] for line in lines if "Plan " in line]
    assert listed == [choice.label for choice in CHOICES]


@needs("dialogs")
async def test_a_button_that_asks_brings_its_text_with_the_press(platform, inlet, chat, show):
    await show(QUESTION)
    await platform.tap_and_type(await platform.sees(button="Other"), "Other", "a < b，太危险")
    press = await inlet.next()
    assert (press.button, press.text, press.address) == ("own", "a < b，太危险", chat)


@needs("idempotent sends")
async def test_a_repeated_send_is_shown_once(platform, channel, chat, paced):
    upload = Upload("a.txt", "text/plain", b"a")
    cards = {await paced(channel.send(chat, notice("done"), "card")) for _ in range(2)}
    files = {await paced(channel.send_file(chat, upload, "file")) for _ in range(2)}
    assert [shown.id for shown in platform.shown] == [*cards, *files]


@needs("rejections")
async def test_refused_content_is_not_taken_for_an_outage(platform, channel, chat):
    platform.rejects = lambda text: "forbidden" in text
    with pytest.raises(RejectedError):
        await channel.send(chat, notice("forbidden"), "key")


@needs()
async def test_agent_text_pings_nobody_and_makes_no_button(platform, show):
    body = (*parse(f"{PINGS}\n\n> {PINGS}\n\n|a|\n|-|\n|{PINGS}|"), Details(PINGS, (PINGS,)))
    pages = await show(Card(PINGS, body, PINGS, PINGS))
    await platform.sees("everyone")
    assert [(shown.live, shown.buttons) for shown in platform.shown] == [([], {})] * len(pages)


@needs()
async def test_a_very_long_answer_arrives_whole(platform, show):
    answer = long_answer()
    assert len(answer) > 50_000
    card = Card("Done", parse(answer), footer="The end", kind="result", tone="success")
    await show(card)
    await platform.sees("The end")
    text = "\n".join(shown.text for shown in platform.shown)
    assert words(text) == words(answer)
    for part in ("👩‍👩‍👧‍👦", "🚀", "注意", "不会丢失", "b & 1"):
        assert text.count(part) == answer.count(part)
