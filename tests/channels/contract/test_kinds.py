"""Whatever a message holds is read, or named as unread."""

import pytest

from cards.card import Card
from cards.markdown import parse
from cards.tree import plain
from channels.protocol import Upload
from tests.support.platforms.contract import needs, notice
from tests.support.platforms.kinds import KINDS, SERVICE


@needs("servers")
async def test_each_kind_of_message_is_read_or_named_as_unread(platform, inlet):
    for name, kind in KINDS[platform.kind].items():
        await platform.say_raw(kind.payload)
        message = await inlet.next()
        files = tuple(file.name for file in message.attachments)
        assert (message.text, files, message.unread) == (kind.typed, kind.files, kind.unread), name
        assert [kind.shared in q.text for q in message.quoted] == [True] * bool(kind.shared), name
        assert (message.sender.id, message.addressed) == (platform.user, True)


@needs("servers", "quotes")
async def test_so_is_each_kind_when_it_is_quoted(platform, inlet):
    for name, kind in KINDS[platform.kind].items():
        said = await platform.say_raw(kind.payload)
        await inlet.next()
        await platform.say("what is this?", reply_to=said)
        message = await inlet.next()
        assert (message.text, bool(message.unread)) == ("what is this?", bool(kind.unread)), name
        if not kind.unread:
            assert (kind.typed or kind.shared) in message.quoted[0].text, name
            assert tuple(file.name for file in message.attachments) == kind.files, name


@needs("servers")
async def test_a_service_message_is_nobodys_words(platform, inlet):
    for payload in SERVICE[platform.kind]:
        await platform.say_raw(payload)
    await platform.say("mine")
    assert (await inlet.next()).text == "mine"


@needs("servers", "quotes")
async def test_a_reply_names_its_card_by_the_id_that_the_send_returned(
    platform, channel, inlet, chat, paced
):
    cards = [notice("first"), Card("Done", (plain("a_b"),), kind="result", tone="success")]
    if "live progress" not in platform.lacks:
        cards.append(Card("Working", (plain("reading"),), kind="progress", tone="working"))
    sent = [await paced(channel.send(chat, card, f"key{n}")) for n, card in enumerate(cards)]
    for name, shown in zip(sent, list(platform.shown), strict=True):
        await platform.say("why?", reply_to=shown)
        assert (await inlet.next()).reply_to == name.partition(" ")[0]


@needs("servers", "quotes", "quoted files")
async def test_so_does_a_reply_to_a_file(platform, channel, inlet, chat):
    name = await channel.send_file(chat, Upload("a.txt", "text/plain", b"a"), "key")
    await platform.say("why?", reply_to=await platform.sees())
    assert (await inlet.next()).reply_to == name


@needs("servers")
@pytest.mark.parametrize("block", ["{}", "**{}**", "- {}", "| a |\n|---|\n| {} |"])
def test_identifiers_and_commands_read_exactly(platform, block):
    exact = r"my_file_name.py __init__ a\*b 2*3*4 ~/a~b C:\new <T> a|b [x](y) &amp; 改_名_字"
    escaped = "".join(f"\\{char}" if char in r"\_*~<|[]&" else char for char in exact)
    text, _, _ = platform.read(Card(body=parse(block.format(escaped))))
    assert exact in text
