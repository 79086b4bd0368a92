import pytest

from cards.card import Card
from cards.tree import plain
from channels.protocol import Address, Edit, Quoted, Recall, Sender
from channels.slack.events import command_text
from channels.slack.mrkdwn import written
from tests.support.platforms.base import File
from tests.support.waiting import until


async def all_events(slack, inlet):
    await until("every acknowledgement", lambda: not slack.unacknowledged())
    return inlet.events


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ("a &lt; b &amp;&amp; &amp;lt; &lt;@UBOT&gt;", "a < b && &lt; <@UBOT>"),
        ("<@UBOT>: !stop", "!stop"),
        ("<@UBOT|orcalink>\xa0ask <@U2> and <@U3>", "ask @Bo and @U3"),
        ("fix <http://setup.py|setup.py>", "fix setup.py"),
        ("clone <mailto:git@host.com|git@host.com>:a/b", "clone git@host.com:a/b"),
        ("<https://a.example/?x=1&amp;y=2>", "https://a.example/?x=1&y=2"),
        (
            "<https://a.example|the docs> <tel:5550100|555-0100>",
            "the docs (https://a.example) 555-0100",
        ),
        ("<#C1|dev> <#C2|> <!here> <!subteam^S1|@ops>", "#dev #C2 @here @ops"),
        ("`!approve 7K`", "!approve 7K"),
        ("!sh ```ls -l```", "!sh ls -l"),
        ("run `ls` at 1:30:00", "run `ls` at 1:30:00"),
    ],
)
def test_slacks_markup_is_undone(sent, meant):
    assert written(sent, None, "UBOT", {"U2": "Bo"}) == meant


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("stop", "/stop"),
        (" Stop. ", "/Stop."),
        ("", "/help"),
        ("!stop", "!stop"),
        ("stop.py is broken", "stop.py is broken"),
        ("fix a &lt; b", "fix a < b"),
    ],
)
def test_a_slash_commands_first_word_may_name_a_command(typed, text):
    assert command_text(typed, {"stop"}) == text


async def test_a_mention_that_arrives_twice_is_one_message_and_opens_a_thread(slack, inlet):
    slack.languages[slack.user] = "zh-CN"
    said = await slack.say("fix it", group=slack.group)
    (first,) = await all_events(slack, inlet)
    assert len(slack.sockets.deliveries) == 2
    assert (first.id, first.address) == (said.id, Address(slack.group, said.id))
    assert first.sender == Sender(slack.user, "User U1001", "zh-CN")


async def test_a_direct_chat_has_a_thread_only_when_the_person_starts_one(slack, inlet):
    top = await slack.say("one")
    await slack.say("two", thread=top.id)
    slack.change(top, thread_ts=top.id, text="uno")
    assert [event.address.thread for event in await all_events(slack, inlet)] == ["", top.id, ""]


async def test_bots_notices_and_unknown_events_are_acknowledged_and_ignored(slack, inlet):
    await slack.say("I am a bot", group=slack.group, bot_id="B2")
    await slack.say("my own", user="UBOT")
    await slack.say("joined", subtype="channel_join")
    slack.push({"type": "a_new_kind"})
    await slack.say("real")
    assert [event.text for event in await all_events(slack, inlet)] == ["real"]


async def test_a_link_preview_is_no_edit(slack, inlet):
    said = await slack.say("see https://a.example", group=slack.group)
    slack.change(said, attachments=[{"text": "A preview"}])
    slack.change(said, text="<@UBOT> never mind")
    message, edit = await all_events(slack, inlet)
    assert message.text == "see https://a.example"
    assert edit == Edit(edit.id, said.id, said.address, message.sender, "never mind")


async def test_deleting_a_message_that_has_replies_recalls_it(slack, inlet):
    said = await slack.say("oops")
    slack.change(said, subtype="tombstone", user="USLACKBOT", text="This message was deleted.")
    assert (await all_events(slack, inlet))[-1] == Recall(said.id, said.address)


async def test_a_shared_message_is_quoted_and_its_voice_is_no_prompt(slack, inlet):
    clip = File("clip.m4a", b"sound", "audio/mp4", voice=True)
    theirs = await slack.say("!sh a < b", user=slack.other_user, files=[clip])
    await slack.say("is this safe?", reply_to=theirs)
    _, message = await all_events(slack, inlet)
    assert message.quoted == (Quoted("User U1002", "!sh a < b", slack.other_user),)
    assert [(each.name, each.voice) for each in message.attachments] == [("clip.m4a", False)]


async def test_a_pasted_table_is_part_of_the_text(slack, inlet):
    rows = [[{"type": "raw_text", "text": cell} for cell in row] for row in ("ab", "12")]
    await slack.say("sum", attachments=[{"blocks": [{"type": "table", "rows": rows}]}])
    assert (await inlet.next()).text == "sum\n\na | b\n1 | 2"


@pytest.mark.parametrize(
    ("status", "has_more", "captions", "transcript"),
    [
        ("processing", False, False, ""),
        ("complete", True, False, ""),
        ("complete", True, True, "Run the tests, please."),
    ],
)
async def test_a_voice_clip_has_slacks_transcript_only_if_it_is_whole(
    slack, inlet, status, has_more, captions, transcript
):
    vtt = b"WEBVTT\n\n00:00.1 --> 00:01.0\n- Run the tests,\n\n00:01.0 --> 00:02.0\n- please.\n"
    clip = slack.web.keep(
        File("clip.m4a", b"sound", "audio/mp4", voice=True),
        transcription={"status": status, "preview": {"content": "Run the", "has_more": has_more}},
        vtt=slack.web.keep(File("clip.vtt", vtt))["url_private"] if captions else "",
    )
    await slack.say(files=[clip])
    (attachment,) = (await inlet.next()).attachments
    assert (attachment.voice, attachment.transcript) == (True, transcript)


async def test_a_threads_earlier_messages_come_whole_and_with_their_authors(slack, channel, inlet):
    others = {"group": slack.group, "user": slack.other_user, "mention": False}
    first = await slack.say("CI is red", **others)
    for number in range(20):
        await slack.say(f"try {number}", thread=first.id, **others)
    await channel.send(first.address, Card(body=(plain("long " * 200),)), "key")
    await slack.say("fix it", group=slack.group, thread=first.id)
    await slack.say("later", thread=first.id, **others)
    message = next(event for event in await all_events(slack, inlet) if event.addressed)
    *people, bot = await channel.earlier(message)
    texts = ["CI is red", *(f"try {number}" for number in range(20))]
    assert people == [Quoted("User U1002", text, slack.other_user) for text in texts]
    assert (bot.text, bot.from_bot) == ("long " * 200, True)
