import asyncio

import pytest

from cards.card import Button, Card
from cards.tree import plain
from channels.feishu.setup import register
from channels.protocol import Address, Quoted, Surroundings
from tests.support.inlet import RecordingInlet, running
from tests.support.platforms.base import File
from tests.support.platforms.contract import downloaded
from tests.support.platforms.feishu import APP_ID, BOT
from tests.support.waiting import until

DONE = Card("Done", (plain("a < b"),), buttons=((Button("Undo", "u"),),))


async def test_placeholders_become_names(platform, inlet):
    mentions = {"@_user_1": (BOT, "Orcalink"), "@_user_10": ("ou_9", "李雷")}
    text = "@_user_1 /share @_user_10 @_all @_user_2"
    await platform.write("text", {"text": text}, mentions, group=platform.group)
    assert (await inlet.next()).text == "/share @李雷 @all @_user_2"


async def test_mentioning_someone_else_does_not_address_the_bot(platform, inlet):
    mentions = {"@_user_1": ("ou_another_bot", "Orcalink")}
    await platform.write("text", {"text": "@_user_1 hi"}, mentions, group=platform.group)
    assert not (await inlet.next()).addressed


async def test_a_rich_text_post_is_read_as_text(platform, inlet):
    lines = [
        [{"tag": "at", "user_id": "@_user_1", "user_name": "Orcalink"}],
        [{"tag": "text", "text": "see "}, {"tag": "a", "text": "this", "href": "https://a.io"}],
        [{"tag": "code_block", "language": "GO", "text": "a := 1\n"}],
    ]
    mentions = {"@_user_1": (BOT, "Orcalink")}
    await platform.write("post", {"title": "", "content": lines}, mentions, group=platform.group)
    message = await inlet.next()
    assert (message.text, message.addressed) == (
        "see this (https://a.io)\n```go\na := 1\n```",
        True,
    )


async def test_quoting_someones_voice_hands_it_over_as_a_mere_file(platform, channel, inlet):
    note = File("v", b"OggS", "audio/ogg", voice=True)
    where = {"group": platform.group, "user": platform.other_user, "mention": False}
    await platform.say(
        "what is this?", group=platform.group, reply_to=await platform.say(files=[note], **where)
    )
    await inlet.next()
    message = await inlet.next()
    (file,) = message.attachments
    assert (file.voice, await downloaded(channel, file)) == (False, b"OggS")
    assert message.quoted == (Quoted("Name of ou_1002", "[voice.ogg]", platform.other_user),)


async def test_replying_to_a_card_addresses_the_bot(platform, channel, inlet):
    await channel.send(Address(platform.group), DONE, "key")
    card = await platform.sees("Done")
    await platform.say("why?", group=platform.group, reply_to=card, mention=False)
    message = await inlet.next()
    assert (message.addressed, message.reply_to) == (True, card.id)
    assert [(q.text, q.author_id) for q in message.quoted] == [("Done\na < b", APP_ID)]


async def test_a_forwarded_bundle_is_other_peoples_text(platform, inlet):
    platform.lookup_seconds = 0.05
    said = await platform.write("merge_forward", "Merged and Forwarded Message")
    platform.messages[platform.thread]["upper_message_id"] = said.id
    message = await inlet.next()
    assert (message.text, [q.text for q in message.quoted]) == ("", ["the build is red"])


async def test_a_slow_look_up_keeps_order_and_admits_its_failure(platform, tmp_path):
    platform.lookup_seconds, inlet = 60, RecordingInlet()
    async with running(platform.channel(tmp_path, lookup=0.2), inlet):
        await inlet.healthy()
        await platform.say("two", reply_to=await platform.say("one"))
        await platform.say("three")
        await until("the acknowledgements", lambda: not platform.unacknowledged())
    assert [event.text for event in inlet.events] == ["one", "two", "three"]
    assert "could not be read" in inlet.events[1].quoted[0].text


async def test_a_topics_earlier_messages_come_in_order(platform, channel, inlet):
    topic = {"group": platform.group, "thread": platform.thread}
    await platform.recall(await platform.say("oops", mention=False, **topic))
    for number in range(55):
        await platform.say(f"note {number}", mention=False, **topic)
    said = await platform.say("help", **topic)
    (message,) = await until("it", lambda: [e for e in inlet.events[2:] if e.id == said.id])
    texts = [quoted.text for quoted in await channel.earlier(message)]
    assert texts == ["the build is red", *(f"note {number}" for number in range(6, 55))]


async def test_a_forms_text_is_trimmed_and_its_press_answered_in_time(platform, channel, inlet):
    card = Card("Run it?", buttons=((Button("Deny", "d", asks="Why?"),),))
    await channel.send(Address(platform.user), card, "key")
    callback = await platform.press(await platform.sees("Run it?"), "d", text=" 太危险 ")
    press = await inlet.next()
    assert (press.button, press.text) == ("d", "太危险")
    assert await until("the answer", lambda: callback.code) == 200


async def test_an_event_split_over_frames_is_joined(platform, inlet):
    await platform.say("汉字" * 5000)
    assert (await inlet.next()).text == "汉字" * 5000


@pytest.mark.parametrize(
    "payload", [b"\xff", b"[]", b'{"header":{"event_id":"1","event_type":"new"},"event":{}}']
)
async def test_an_odd_event_is_acknowledged_and_passed_over(platform, inlet, payload):
    await platform.connection.sockets[0].send_bytes(b"no frame")
    await platform.connection.deliver(payload)
    await platform.say("next")
    assert (await inlet.next()).text == "next"
    await until("the acknowledgements", lambda: not platform.unacknowledged())


async def test_a_bundle_that_cannot_be_fetched_is_named_as_unread(platform, inlet):
    platform.withheld = {"im:message:readonly"}
    await platform.write("merge_forward", "Merged and Forwarded Message")
    assert (await inlet.next()).unread == ("forward",)


async def test_a_file_in_a_bundle_is_named_as_unread(platform, inlet):
    file = await platform.write("file", {"file_key": "f", "file_name": "a.csv"})
    await inlet.next()
    platform.lookup_seconds = 0.05
    said = await platform.write("merge_forward", "Merged and Forwarded Message")
    platform.messages[file.id]["upper_message_id"] = said.id
    message = await inlet.next()
    assert (message.quoted[0].text, message.unread) == ("[a.csv]", ("other",))


async def test_pictures_that_arrive_one_by_one_are_an_album(platform, inlet):
    for _ in range(2):
        await platform.say(files=[File("a.png", b"png", "image/png")])
    first, second = await inlet.next(), await inlet.next()
    assert first.album == second.album != ""


async def test_a_registered_app_gets_only_the_scopes_that_are_used(platform, tmp_path):
    lines = []
    around = Surroundings("feishu", tmp_path, (), lines.append)
    registering = asyncio.create_task(register({"api_base": platform.url}, around))
    platform.console.scan((await until("the code", lambda: lines))[0].splitlines()[-1])
    await registering
    assert (platform.console.unasked, platform.withheld) == ([], set())
