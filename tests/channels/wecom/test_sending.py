from dataclasses import replace

import pytest

from cards.card import Button, Card
from cards.tree import Code
from channels.protocol import Address, HeldError, ThrottledError, UnavailableError, Upload
from tests.support.inlet import RecordingInlet, running
from tests.support.platforms.base import File
from tests.support.waiting import until

COMMAND = "make " + "target " * 40
BUTTONS = ((Button("Allow", "yes"), Button("Deny", "no")),)
APPROVAL = Card("Run it?", (Code(COMMAND),), footer="code K7", buttons=BUTTONS, kind="request")
OVER = Card("Over", kind="progress")


def working(step):
    return Card(step, kind="progress", tone="working")


def streams(wecom):
    return [(stream.shown.text, stream.finished) for stream in wecom.streams.values()]


async def test_a_long_command_is_shown_whole_before_its_buttons(wecom, channel, chat):
    await channel.send(chat, APPROVAL, "key")
    text, buttons = wecom.shown
    assert COMMAND in text.text
    assert (buttons.text, list(buttons.buttons)) == ("Run it?\ncode K7", ["Allow", "Deny"])


async def test_long_labels_are_spelled_out_and_lettered(wecom, channel, chat):
    choices = (Button("Use the database as it is", "a"), Button("Use the database anew", "b"))
    await channel.send(chat, Card("Which?", buttons=(choices,), kind="request"), "key")
    assert "B. Use the database anew" in wecom.shown[0].text
    assert wecom.shown[1].buttons == {"A. Use th…": "a", "B. Use th…": "b"}


async def test_a_click_is_shown_on_its_card_even_after_a_restart(wecom, tmp_path):
    inlet = RecordingInlet()
    async with running(channel := wecom.channel(tmp_path), inlet):
        await wecom.say("go", group=wecom.group)
        await channel.send((await inlet.next()).address, APPROVAL, "key")
    async with running(wecom.channel(tmp_path), inlet):
        await until("a new connection", lambda: wecom.subscriptions == 2)
        await wecom.tap(wecom.shown[-1], "Deny", user=wecom.other_user)
        press = await inlet.next()
        assert (press.button, press.sender.id, press.address.chat) == ("no", "bob", wecom.group)
        await wecom.sees("👉 Deny", button="Allow")


async def test_a_retry_repeats_neither_the_text_nor_the_buttons(wecom, channel, inlet, chat):
    wecom.unanswered = lambda body: body["msgtype"] == "template_card"
    with pytest.raises(UnavailableError):
        await channel.send(chat, APPROVAL, "key")
    wecom.unanswered = lambda body: False
    await inlet.troubled()
    await inlet.healthy()
    await channel.send(chat, APPROVAL, "key")
    assert len(wecom.shown) == 2
    await channel.send(chat, APPROVAL, "another")
    assert len(wecom.shown) == 4


async def test_the_first_notice_replies_and_the_rest_is_pushed(wecom, channel, chat):
    for card in (Card("result", kind="result"), Card("one"), Card("two")):
        await channel.send(chat, card, card.title)
    assert (len(wecom.shown), streams(wecom)) == (3, [("one", True)])


async def test_a_notice_is_pushed_once_its_request_has_expired(wecom, channel, chat):
    wecom.skip(25 * 3600)
    await channel.send(chat, Card("late"), "key")
    assert (wecom.shown[0].text, streams(wecom)) == ("late", [])


async def test_a_card_is_held_for_someone_who_never_wrote(wecom, channel, inlet):
    with pytest.raises(HeldError):
        await channel.send(Address(wecom.other_user), Card("psst"), "key")


async def test_the_same_code_means_throttling_once_they_have(wecom, channel, chat):
    wecom.fails = lambda body: 846607
    with pytest.raises(ThrottledError):
        await channel.send(chat, replace(APPROVAL, buttons=()), "key")


async def test_a_send_before_the_start_is_to_be_tried_again(wecom, channel):
    with pytest.raises(UnavailableError):
        await channel.send(Address(wecom.user), Card("early"), "key")


async def test_a_large_file_goes_up_in_chunks(wecom, channel, chat):
    data = bytes(range(251)) * 5000
    await channel.send_file(chat, Upload("big.bin", "", data), "key")
    assert wecom.shown[0].files == [File("big.bin", data)]


@pytest.mark.parametrize("tone", ["neutral", "success", "failure"])
async def test_a_stream_is_finished_however_the_work_ends(wecom, channel, chat, tone):
    sent = await channel.send(chat, working("one"), "key")
    assert streams(wecom) == [("⏳ one", False)]
    await channel.edit(chat, sent, replace(OVER, tone=tone))
    assert [(text[-4:], finished) for text, finished in streams(wecom)] == [("Over", True)]


async def test_progress_moves_to_a_new_stream_before_the_old_one_expires(wecom, tmp_path):
    async with running(channel := wecom.channel(tmp_path, stream=0), inlet := RecordingInlet()):
        chat = (await wecom.say("go")).address
        await inlet.next()
        await channel.edit(chat, await channel.send(chat, working("one"), "key"), working("two"))
    assert streams(wecom) == [("⬇️", True), ("⏳ two", False)]


async def test_progress_survives_a_stream_that_did_expire(wecom, channel, chat):
    sent = await channel.send(chat, working("one"), "key")
    wecom.skip(361)
    await channel.edit(chat, sent, working("two"))
    await channel.edit(chat, sent, OVER)
    assert streams(wecom) == [("⏳ one", False), ("Over", True)]


async def test_progress_from_before_a_restart_goes_on_in_a_new_stream(wecom, channel, chat):
    await channel.edit(chat, "unknown", working("two"))
    assert streams(wecom) == [("⏳ two", False)]


async def test_progress_with_nothing_to_reply_to_is_pushed_sparingly(wecom, channel, chat):
    wecom.skip(25 * 3600)
    sent = await channel.send(chat, working("one"), "key")
    for card in (working("two"), OVER):
        await channel.edit(chat, sent, card)
    assert [shown.text for shown in wecom.shown] == ["⏳ one"]
