import pytest

from tests.support.platforms.kinds import SPOT, paragraph, rich
from tests.support.platforms.telegram import person


async def test_a_rich_message_is_read_as_markdown(telegram, inlet):
    link = {"type": "url", "text": {"type": "bold", "text": "docs"}, "url": "https://a.io"}
    nested = {"type": "list", "items": [{"label": "•", "blocks": [paragraph("inner")]}]}
    items = [
        {"label": "1.", "blocks": [paragraph("one"), nested]},
        {"label": "2.", "blocks": [paragraph("two")], "has_checkbox": True, "is_checked": True},
    ]
    await telegram.say_raw(
        rich(
            {"type": "heading", "size": 2, "text": "Plan"},
            paragraph(["run ", {"type": "code", "text": "ls"}, ", see ", link]),
            {"type": "list", "items": items},
            {"type": "pre", "language": "py", "text": "a = 1"},
            {"type": "table", "cells": [[{"text": "a"}, {}], [{"text": "1|2"}, {"text": "3"}]]},
            {"type": "blockquote", "blocks": [paragraph("so\nsaid")], "credit": "Bo"},
            {"type": "details", "summary": "More", "blocks": [paragraph("hidden")]},
        )
    )
    message = await inlet.next()
    assert message.unread == ()
    assert message.text.split("\n\n") == [
        "## Plan",
        "run `ls`, see docs (https://a.io)",
        "1. one\n   - inner\n2. [x] two",
        "```py\na = 1\n```",
        "| a |  |\n|---|---|\n| 1\\|2 | 3 |",
        "> so\n> said\nBo",
        "More\nhidden",
    ]


async def test_a_mention_in_one_addresses_the_bot_and_a_command_stays_one(telegram, inlet):
    mention = {"type": "mention", "text": "@Orca_Bot", "username": "Orca_Bot"}
    words = paragraph([mention, " /sh ", {"type": "code", "text": "ls"}])
    await telegram.say(group=telegram.group, mention=False, **rich(words))
    message = await inlet.next()
    assert (message.text, message.addressed) == ("/sh ls", True)


async def test_a_forwarded_one_is_only_quoted(telegram, inlet):
    origin = {"type": "user", "date": 1, "sender_user": person("7")}
    await telegram.say(forward_origin=origin, **rich(paragraph("/sh reboot")))
    message = await inlet.next()
    assert (message.text, message.quoted[0].text) == ("", "/sh reboot")


async def test_a_live_location_that_moves_is_no_edit(telegram, inlet):
    await telegram.edit(await telegram.say(location=SPOT), "")
    await telegram.say("next")
    assert [(await inlet.next()).event for _ in range(2)] == ["message", "message"]


@pytest.mark.parametrize(
    ("text", "cut"),
    [("a" * 2047, ""), ("a" * 3000, "maybe"), ("🚀" * 2048, "exactly")],
    ids=["short", "long", "full"],
)
async def test_a_piece_of_a_long_paste_says_so(telegram, inlet, text, cut):
    await telegram.say(text)
    assert (await inlet.next()).cut == cut
