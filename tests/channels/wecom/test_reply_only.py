"""Groups in which WeCom refuses every push."""

import pytest

from cards.card import Button, Card
from cards.tree import plain
from channels.protocol import HeldError, Upload

RESULT = Card("Done", (plain("fixed " * 50),), buttons=((Button("Undo", "u"),),), kind="result")


@pytest.fixture
async def group(wecom, inlet):
    wecom.reply_only.add(wecom.group)
    await wecom.say("fix it", group=wecom.group)
    return (await inlet.next()).address


async def test_a_result_its_buttons_and_a_file_go_as_replies(wecom, channel, group):
    await channel.send(group, RESULT, "key")
    await channel.send_file(group, Upload("a.txt", "text/plain", b"a"), "file")
    text, buttons, file = wecom.showing(chat=wecom.group)
    assert "fixed" in text.text
    assert (buttons.buttons, file.files[0].name) == ({"Undo": "u"}, "a.txt")


async def test_a_day_later_it_is_held_until_someone_writes(wecom, channel, inlet, group):
    wecom.skip(25 * 3600)
    with pytest.raises(HeldError):
        await channel.send(group, RESULT, "key")
    await wecom.say("/status", group=wecom.group)
    await inlet.next()
    await channel.send(group, RESULT, "key")
    assert wecom.showing(button="Undo")
