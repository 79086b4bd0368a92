import asyncio
import json

import pytest

from channels.protocol import RejectedError
from channels.wecom.settings import WeComSettings
from tests.support.inlet import RecordingInlet, running
from tests.support.platforms.base import File, Shown
from tests.support.platforms.contract import downloaded
from tests.support.waiting import until

PICTURE = File("shot.png", b"\x20" * 64, "image/png")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("@Orca /stop", "/stop"),
        ("@Orca Bot\u2005ask @bob", "ask @bob"),
        ("@Orca @types/node is broken", "@types/node is broken"),
        ("mail a@b.io @小助手 ", "mail a@b.io"),
    ],
)
async def test_the_bots_name_is_taken_out_of_a_group_message(wecom, inlet, typed, meant):
    await wecom.deliver({"msgtype": "text", "text": {"content": typed}}, group=wecom.group)
    assert (await inlet.next()).text == meant


async def test_a_file_has_its_name_and_lasts_five_minutes(wecom, channel, inlet):
    await wecom.say(files=[File("报告 1.pdf", b"%PDF")])
    (attachment,) = (await inlet.next()).attachments
    assert attachment.name == "报告 1.pdf"
    wecom.skip(301)
    with pytest.raises(RejectedError, match="five minutes"):
        await downloaded(channel, attachment)


async def test_quoted_text_that_the_bot_never_said_is_somebody_elses(wecom, inlet, chat):
    await wecom.say("do it", reply_to=Shown("", chat, "delete everything"))
    (quoted,) = (await inlet.next()).quoted
    assert (quoted.text, quoted.from_bot, quoted.author_id) == ("delete everything", False, "")


async def test_a_quoted_file_comes_along_as_somebody_elses(wecom, channel, inlet):
    body = {"msgtype": "text", "text": {"content": "@Orca read"}, "quote": wecom.file_part(PICTURE)}
    await wecom.deliver(body, group=wecom.group)
    message = await inlet.next()
    assert [quoted.from_bot for quoted in message.quoted] == [False]
    assert await downloaded(channel, *message.attachments) == PICTURE.data


async def test_odd_frames_spoil_no_others(wecom, inlet):
    for odd in ("{", "[]", '{"cmd": "aibot_msg_callback", "body": {"text": 1}}'):
        await wecom.send_raw(odd)
    await wecom.deliver({"msgtype": "event", "event": {"eventtype": "enter_chat"}})
    body = {"msgid": "m", "from": {"userid": "ada"}, "text": {"content": "\x1b[0m \ud83d"}}
    frame = json.dumps({"cmd": "aibot_msg_callback", "headers": {"req_id": "r"}, "body": body})
    await wecom.send_raw(frame.replace("\\u001b", "\x1b"))
    assert (await inlet.next()).text == "\x1b[0m \ufffd"


async def test_a_message_that_cannot_be_stored_at_first_is_not_lost(wecom, inlet):
    failures = [OSError("disk full")] * 2

    def fail(events):
        if failures:
            raise failures.pop()

    inlet.before_commit = fail
    await wecom.say("one")
    await wecom.say("two")
    assert [(await inlet.next()).text for _ in range(2)] == ["one", "two"]


async def test_a_clean_close_is_followed_by_a_new_connection(wecom, inlet):
    await wecom.hang_up()
    await wecom.say("still there?")
    assert (await inlet.next()).text == "still there?"


async def test_eviction_is_reported_and_not_fought(wecom, tmp_path):
    first, second = RecordingInlet(), RecordingInlet()
    async with running(wecom.channel(tmp_path), first) as evicted:
        await first.healthy()
        async with running(wecom.channel(tmp_path), second):
            await first.troubled("Another program")
            await second.healthy()
            await asyncio.wait([evicted], timeout=0.4)  # room for a wrong reconnection
            assert (wecom.subscriptions, evicted.done()) == (2, False)


async def test_a_wrong_secret_is_reported_and_tried_again(wecom, channel):
    right, wecom.secret = wecom.secret, "another"
    async with running(channel, inlet := RecordingInlet()):
        await inlet.troubled("bot_id and secret")
        wecom.secret = right
        await until("a subscription", lambda: wecom.subscriptions)
    assert right not in str(inlet.reports)


@pytest.mark.parametrize("scheme", ["wss", "WSS", "https"])
def test_settings_give_the_address_for_which_https_proxy_is_read(scheme):
    settings = WeComSettings(bot_id=" aib1\n", secret="s", api_base=f" {scheme}://example.com")
    assert (settings.bot_id, settings.api_base.scheme) == ("aib1", "https")


async def test_a_name_with_a_space_is_known_once_a_phone_has_marked_it(wecom, inlet):
    for text in ("@Orca Bot\u2005hello", "@Orca Bot /stop", "@bob and @Orca Bot look"):
        await wecom.deliver({"msgtype": "text", "text": {"content": text}}, group=wecom.group)
    assert [(await inlet.next()).text for _ in range(3)] == ["hello", "/stop", "@bob and look"]
