import pytest

from cards.card import Card
from channels.protocol import Address, Moved, Quoted
from tests.support.platforms.base import File
from tests.support.platforms.telegram import BOT, person
from tests.support.platforms.telegram_rules import units


def entity(text, part, kind, **fields):
    return {
        "type": kind,
        "offset": units(text[: text.index(part)]),
        "length": units(part),
        **fields,
    }


@pytest.mark.parametrize(
    ("typed", "text", "addressed"),
    [
        ("/sh@Orca_Bot ls", "/sh ls", True),
        ("/status", "/status", True),
        ("/start", "/help", True),
        ("🚀 ask @ORCA_bot and @adalovelace", "🚀 ask and @adalovelace", True),
        ("@orca_bot /stop", "/stop", True),
        ("@orca_bot_two hello", "@orca_bot_two hello", False),
        ("/etc/hosts is wrong", "/etc/hosts is wrong", False),
    ],
)
async def test_group_messages_are_read(telegram, inlet, typed, text, addressed):
    await telegram.say(typed, group=telegram.group, mention=False)
    message = await inlet.next()
    assert (message.text, message.addressed) == (text, addressed)


async def test_bots_and_their_commands_are_ignored(telegram, inlet):
    await telegram.say("/stop@other_bot", group=telegram.group, mention=False)
    await telegram.say("beep", group=telegram.group, **{"from": BOT | {"id": 7}})
    await telegram.say(group=telegram.group, mention=False, new_chat_title="Shop")
    await telegram.say("mine", group=telegram.group)
    assert (await inlet.next()).text == "mine"


async def test_a_reply_to_the_bot_addresses_it_and_is_no_topic(telegram, channel, inlet):
    await channel.send(Address(telegram.group), Card("Done"), "key")
    shown = await telegram.sees("Done")
    await telegram.say("more", group=telegram.group, reply_to=shown, mention=False)
    message = await inlet.next()
    assert (message.addressed, message.reply_to) == (True, shown.id)
    assert message.address == Address(telegram.group)


async def test_talk_in_a_topic_is_no_reply_to_whoever_opened_it(telegram, inlet):
    await telegram.say("lunch?", group=telegram.group, thread=telegram.thread, mention=False)
    message = await inlet.next()
    assert (message.addressed, message.reply_to, message.quoted) == (False, "", ())


async def test_the_general_topic_is_answered_without_a_thread(telegram, channel, inlet):
    forum = {"id": int(telegram.group), "type": "supergroup", "is_forum": True}
    await telegram.say("fix it", group=telegram.group, chat=forum, message_thread_id=1)
    await channel.send((await inlet.next()).address, Card("Done"), "key")
    assert (await telegram.sees("Done")).address == Address(telegram.group)


async def test_a_migrated_group_is_followed(telegram, channel, inlet):
    await telegram.migrate("-5", "-1005")
    assert await inlet.next() == Moved(Address("-5"), "-1005")
    await channel.send(Address("-5"), Card("Done"), "key")
    assert (await telegram.sees("Done")).address == Address("-1005")


@pytest.mark.parametrize(
    ("text", "part", "kind", "fields", "meant"),
    [
        ("🚀 run ls now", "ls", "code", {}, "🚀 run `ls` now"),
        ("fix a = 1", "a = 1", "pre", {"language": "py"}, "fix \n```py\na = 1\n```"),
        ("see this", "this", "text_link", {"url": "https://a.io/"}, "see this (https://a.io/)"),
        ("use a b", "a", "strikethrough", {}, "use ~~a~~ b"),
        ("/approve K7", "/approve K7", "code", {}, "/approve K7"),
        ("/sh ls -l", "ls -l", "code", {}, "/sh ls -l"),
        ("/sh echo date", "date", "code", {}, "/sh echo `date`"),
    ],
)
async def test_formatting_keeps_its_meaning(telegram, inlet, text, part, kind, fields, meant):
    await telegram.say(text, entities=[entity(text, part, kind, **fields)])
    assert (await inlet.next()).text == meant


async def test_a_forwarded_command_is_only_quoted(telegram, inlet):
    origin = {"type": "user", "date": 1, "sender_user": person("7")}
    await telegram.say("/sh reboot", forward_origin=origin)
    message = await inlet.next()
    assert (message.text, message.quoted) == ("", (Quoted("User 7", "/sh reboot", "7"),))


async def test_a_voice_note_is_a_prompt_unless_it_is_quoted(telegram, inlet):
    said = await telegram.say(files=[File("", b"OggS", "audio/ogg", voice=True)])
    await telegram.say("keep this", reply_to=said)
    assert [(await inlet.next()).attachments[0].voice for _ in range(2)] == [True, False]


async def test_a_damaged_reply_to_the_bot_still_addresses_it(telegram, channel, inlet):
    await channel.send(Address(telegram.group), Card("Done"), "key")
    where = {"group": telegram.group, "reply_to": await telegram.sees("Done"), "mention": False}
    await telegram.say(document={"size": 1}, **where)
    message = await inlet.next()
    assert (message.addressed, message.unread) == (True, ("other",))
