"""What every channel promises the gateway, through its SDK and against its platform's stand-in."""

import asyncio
import base64
from dataclasses import replace

import pytest

from cards.card import Button, Card
from cards.markdown import parse
from cards.pages import paginate
from cards.tree import Details, plain
from channels.protocol import (
    Address,
    Edit,
    GoneError,
    Press,
    RejectedError,
    ThrottledError,
    UnavailableError,
    Upload,
)
from tests.support.inlet import Pace, RecordingInlet, running
from tests.support.markdown import long_answer, words
from tests.support.platforms.base import File, platforms
from tests.support.waiting import until

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
FILES = [File("报告 1.bin", bytes(range(256)) * 999), File("shot.png", PNG, "image/png")]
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


def needs(*features):
    """Run a case on each platform that lacks none of these."""
    able = [platform for platform in platforms() if platform.lacks.isdisjoint(features)]
    return pytest.mark.parametrize("platform", able, indirect=True, ids=lambda p: p.kind)


@pytest.fixture
async def platform(request):
    async with request.param(time_scale=0.02) as platform:
        yield platform
    assert platform.refusals == []


@pytest.fixture
async def chat(platform, inlet):
    """A direct chat that the person has opened, as some platforms require."""
    await platform.say("hello")
    return (await inlet.next()).address


@pytest.fixture
def paced(platform, channel):
    rates = channel.capabilities.chat_rates + channel.capabilities.bot_rates
    return Pace(rates, platform.time_scale)


def notice(text):
    return Card(body=(plain(text),))


@needs()
async def test_capabilities_match_the_platform(platform, channel, inlet):
    for feature in ("buttons", "edits", "deletes"):
        assert getattr(channel.capabilities, feature) == (feature not in platform.lacks)


@needs()
async def test_a_prompt_arrives_as_typed_and_is_answered(platform, channel, inlet):
    said = await platform.say("fix a < b && 测试 🚀\nplease")
    message = await inlet.next()
    assert (message.id, message.address) == (said.id, said.address)
    assert (message.text, message.sender.id) == ("fix a < b && 测试 🚀\nplease", platform.user)
    assert message.direct
    assert message.addressed
    await channel.send(message.address, notice("List<T> & *done*"), "key")
    assert (await platform.sees("List<T> & *done*")).address == said.address


@needs()
async def test_a_users_id_addresses_their_direct_chat(platform, channel, chat):
    await channel.send(Address(platform.user), notice("psst"), "key")
    assert (await platform.sees("psst")).address.chat == chat.chat


@needs("receipts")
async def test_a_receipt_spends_no_send(platform, channel, inlet):
    said = await platform.say("hello")
    await inlet.next()
    await channel.acknowledge(said.address, said.id)
    assert await until("a receipt", lambda: platform.receipts)
    assert platform.shown == []


@needs("groups")
async def test_a_mention_in_a_group_addresses_the_bot(platform, inlet):
    await platform.say("fix it", group=platform.group, user=platform.other_user)
    message = await inlet.next()
    assert (message.text, message.sender.id) == ("fix it", platform.other_user)
    assert (message.address.chat, message.direct, message.addressed) == (
        platform.group,
        False,
        True,
    )


@needs("groups")
async def test_other_talk_in_a_group_does_not(platform, inlet):
    await platform.say("lunch?", group=platform.group, mention=False)
    await platform.say("fix it", group=platform.group)
    await until("the prompt", lambda: any(event.text == "fix it" for event in inlet.events))
    assert [event.text for event in inlet.events if event.addressed] == ["fix it"]


@needs("threads")
async def test_a_thread_is_answered_in_that_thread(platform, channel, inlet):
    await platform.say("fix it", group=platform.group, thread=platform.thread)
    await channel.send((await inlet.next()).address, notice("done"), "key")
    assert (await platform.sees("done")).address == Address(platform.group, platform.thread)


@needs("quotes")
async def test_a_quoted_message_comes_apart_from_the_prompt(platform, channel, inlet, chat):
    await channel.send(chat, notice("two tests fail"), "key")
    await platform.say("why?", reply_to=await platform.sees("two tests fail"))
    message = await inlet.next()
    assert (message.text, message.address) == ("why?", chat)
    assert [(q.text, q.from_bot) for q in message.quoted] == [("two tests fail", True)]


@needs("message edits")
async def test_each_edit_of_a_message_is_an_event_of_its_own(platform, inlet):
    said = await platform.say("one")
    await inlet.next()
    await platform.edit(said, "two")
    await platform.edit(said, "three")
    first, second = await inlet.next(), await inlet.next()
    assert isinstance(first, Edit)
    assert (first.message, first.text, second.text) == (said.id, "two", "three")
    assert first.id != second.id


@needs("edits")
async def test_progress_is_edited_in_place(platform, channel, chat, paced):
    card = Card("Working", (Details("Tools", ("Read a.py",)),), kind="progress", tone="working")
    sent = await paced(channel.send(chat, card, "key"))
    for step in ("step 1", "step 2", "step 2", "step 3"):
        await paced(channel.edit(chat, sent, replace(card, footer=step)))
    assert platform.shown == [await platform.sees("step 3")]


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


@needs()
@pytest.mark.parametrize("file", FILES, ids=["document", "picture"])
async def test_files_travel_both_ways(platform, channel, inlet, file):
    await platform.say(files=[file])
    message = await inlet.next()
    (attachment,) = message.attachments
    assert b"".join([chunk async for chunk in channel.download(attachment)]) == file.data
    await channel.send_file(message.address, Upload(file.name, file.media_type, file.data), "key")
    (received,) = (await platform.sees()).files
    assert received.data == file.data
    assert received.name == file.name or file.data == PNG


@needs("redelivery")
async def test_a_redelivered_message_has_the_same_identity(platform, inlet):
    await platform.say("once")
    first = await inlet.next()
    await platform.redeliver()
    again = await inlet.next()
    assert (again.id, again.address) == (first.id, first.address)


@needs("acknowledgement")
async def test_a_message_is_stored_before_it_is_acknowledged(platform, channel):
    failing, working = RecordingInlet(), RecordingInlet()
    attempts = []

    def fail(events):
        if events:
            attempts.append(events)
            raise OSError("disk full")

    failing.before_commit = fail
    async with running(channel, failing) as task:
        await failing.healthy()
        await platform.say("precious")
        await until("an attempt to store", lambda: attempts)
        await asyncio.wait([task], timeout=0.3)  # room for a wrong acknowledgement to go out
    assert platform.unacknowledged() == 1
    working.notes = failing.notes
    async with running(channel, working):
        assert (await working.next()).text == "precious"
        await until("the acknowledgement", lambda: not platform.unacknowledged())


@needs("outages")
async def test_an_outage_is_reported_and_outlived(platform, channel, inlet, chat):
    platform.down = True
    await inlet.troubled()
    with pytest.raises(UnavailableError):
        await channel.send(chat, notice("late"), "key")
    platform.down = False
    await inlet.healthy()
    await channel.send(chat, notice("late"), "key")
    await platform.say("back")
    await until("the message", lambda: inlet.events[-1].text == "back")
    assert platform.shown == [await platform.sees("late")]


@needs("deafness")
async def test_a_deaf_connection_is_noticed_and_replaced(platform, inlet):
    await platform.deafen()
    await inlet.troubled()
    await inlet.healthy()
    await platform.say("anyone?")
    assert (await inlet.next()).text == "anyone?"


@needs("throttling")
async def test_throttling_says_how_long_to_wait(platform, channel, chat):
    platform.throttle(7)
    with pytest.raises(ThrottledError) as throttled:
        await channel.send(chat, notice("soon"), "key")
    assert (throttled.value.seconds, platform.shown) == (7, [])


@needs("rejections")
async def test_refused_content_is_not_taken_for_an_outage(platform, channel, chat):
    platform.rejects = lambda text: "forbidden" in text
    with pytest.raises(RejectedError):
        await channel.send(chat, notice("forbidden"), "key")


@needs()
async def test_agent_text_pings_nobody_and_makes_no_button(platform, channel, chat, paced):
    body = (*parse(f"{PINGS}\n\n> {PINGS}\n\n|a|\n|-|\n|{PINGS}|"), Details(PINGS, (PINGS,)))
    for number, page in enumerate(paginate(Card(PINGS, body, PINGS, PINGS), channel.fits)):
        await paced(channel.send(chat, page, f"key{number}"))
    await platform.sees("everyone")
    assert [(shown.live, shown.buttons) for shown in platform.shown] == [([], {})] * (number + 1)


@needs()
async def test_a_very_long_answer_arrives_whole(platform, channel, chat, paced):
    answer = long_answer()
    assert len(answer) > 50_000
    card = Card("Done", parse(answer), footer="The end", kind="result", tone="success")
    for number, page in enumerate(paginate(card, channel.fits)):
        await paced(channel.send(chat, page, f"key{number}"))
    await platform.sees("The end")
    text = "\n".join(shown.text for shown in platform.shown)
    assert words(text) == words(answer)
    for part in ("👩‍👩‍👧‍👦", "🚀", "注意", "不会丢失", "b & 1"):
        assert text.count(part) == answer.count(part)
