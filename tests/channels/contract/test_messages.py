"""What people write, say and attach."""

import base64

import pytest

from channels.protocol import (
    Address,
    Edit,
    Recall,
    Upload,
)
from tests.support.platforms.base import File
from tests.support.platforms.contract import downloaded, needs, notice
from tests.support.waiting import until

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
FILES = [File("报告 1.bin", bytes(range(256)) * 999), File("shot.png", PNG, "image/png")]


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


@needs("follows_threads")
async def test_a_follow_up_in_the_bots_thread_arrives_without_a_mention(platform, channel, inlet):
    said = await platform.say("fix it", group=platform.group)
    first = await inlet.next()
    await channel.send(first.address, notice("done"), "key")
    assert (await platform.sees("done")).address == Address(platform.group, said.id)
    await platform.say("and test", group=platform.group, thread=said.id, mention=False)
    second = await inlet.next()
    assert (second.address, second.addressed, second.quoted) == (first.address, False, ())
    await platform.say("another job", group=platform.group)
    assert (await inlet.next()).address != first.address


@needs("history")
async def test_a_threads_earlier_messages_come_with_their_authors(platform, channel, inlet):
    others = {"group": platform.group, "user": platform.other_user, "mention": False}
    first = await platform.say("CI is red", **others)
    await platform.say("a < b fails", thread=first.id, **others)
    await platform.say("fix it", group=platform.group, thread=first.id)
    await platform.say("later", thread=first.id, **others)
    (call,) = await until("the call", lambda: [e for e in inlet.events if e.addressed])
    assert [(q.text, q.author_id, q.from_bot) for q in await channel.earlier(call)] == [
        ("CI is red", platform.other_user, False),
        ("a < b fails", platform.other_user, False),
    ]


@needs()
async def test_a_message_that_starts_a_conversation_has_none_before_it(platform, channel, inlet):
    await platform.say("fix it", **{} if "groups" in platform.lacks else {"group": platform.group})
    assert not await channel.earlier(await inlet.next())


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


@needs("recalls")
async def test_a_recall_names_its_message(platform, inlet):
    said = await platform.say("oops")
    await inlet.next()
    await platform.recall(said)
    assert await inlet.next() == Recall(said.id, said.address)


@needs()
@pytest.mark.parametrize("file", FILES, ids=["document", "picture"])
async def test_files_travel_both_ways(platform, channel, inlet, file):
    await platform.say(files=[file])
    message = await inlet.next()
    (attachment,) = message.attachments
    assert await downloaded(channel, attachment) == file.data
    await channel.send_file(message.address, Upload(file.name, file.media_type, file.data), "key")
    (received,) = (await platform.sees()).files
    assert received.data == file.data
    assert received.name == file.name or file.data == PNG


@needs()
async def test_pictures_sent_together_stay_together(platform, channel, inlet):
    pictures = [File("shot.png", PNG + bytes([number]), "image/png") for number in range(2)]
    await platform.say("compare", files=pictures)

    def attachments():
        return [each for message in inlet.events for each in message.attachments]

    await until("both pictures", lambda: len(attachments()) == 2)
    assert [await downloaded(channel, each) for each in attachments()] == [p.data for p in pictures]
    assert len({message.album or message.id for message in inlet.events}) == 1
    assert "".join(message.text for message in inlet.events) == "compare"


@needs("transcripts")
async def test_a_voice_note_comes_with_the_platforms_transcript(platform, inlet):
    await platform.speak("跑一下测试")
    message = await inlet.next()
    assert message.text == ""
    assert [(each.voice, each.transcript) for each in message.attachments] == [(True, "跑一下测试")]


@needs("voice", without=["transcripts"])
async def test_a_voice_note_without_one_can_be_fetched_to_transcribe(platform, channel, inlet):
    await platform.speak("run the tests")
    (note,) = (await inlet.next()).attachments
    assert (note.voice, note.transcript, note.media_type) == (True, "", "audio/ogg")
    assert await downloaded(channel, note) == b"run the tests"
