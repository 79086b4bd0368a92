"""The channel's Web API calls against npm's `emulate`, an independent reading of Slack."""

import asyncio
import json
import socket
import sys
from pathlib import Path

import pytest

from cards.card import Button, Card
from cards.markdown import parse
from cards.wording import Words
from channels.protocol import Address, Attachment, GoneError, Message, Sender, Upload
from channels.slack import render
from channels.slack.api import BodyClient
from channels.slack.channel import SlackChannel
from channels.slack.settings import SlackSettings
from tests.support.platforms.slack import MANIFEST
from tests.support.programs import program
from tests.support.waiting import free_port, until

pytestmark = pytest.mark.slow

TOOLS = Path(sys.prefix, "node-tools")
# Its library runs on older versions of Node than its command line does.
START = "import('emulate').then((emulate) => emulate.createEmulator(JSON.parse(process.argv[1])))"
SCOPES = MANIFEST["oauth_config"]["scopes"]["bot"]
SEED = {
    "strict_scopes": True,
    "users": [{"name": "ada", "real_name": "Ada"}, {"name": "orcalink"}],
    "tokens": [
        {"token": "xoxb-invented", "user": "orcalink", "scopes": SCOPES},
        {
            "token": "xoxp-ada",
            "user": "ada",
            "scopes": [*SCOPES, "channels:read", "reactions:read"],
        },
    ],
}


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
async def emulator():
    node, port = program("node", "nodejs"), free_port()
    assert TOOLS.exists(), "scripts/test installs it from tests/node/package.json"
    url = f"http://127.0.0.1:{port}"
    options = {"service": "slack", "hostname": "127.0.0.1", "port": port, "baseUrl": url}
    process = await asyncio.create_subprocess_exec(
        node, "--eval", START, json.dumps(options | {"seed": {"slack": SEED}}), env={}, cwd=TOOLS
    )
    try:
        await until("the emulator", lambda: listening(port) or process.returncode is not None)
        assert process.returncode is None
        yield url
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def test_a_conversation_passes_with_only_the_manifests_scopes(emulator):
    settings = SlackSettings(bot_token="xoxb-invented", app_token="xapp-unused", api_base=emulator)
    channel, ada = SlackChannel(settings), BodyClient("xoxp-ada", f"{emulator}/api/")
    user = (await ada.auth_test())["user_id"]
    chat = (await ada.api_call("conversations.list"))["channels"][0]["id"]
    first = (await ada.chat_postMessage(channel=chat, text="CI is red"))["ts"]
    thread = Address(chat, first)

    await channel.acknowledge(thread, first)
    reacted = await ada.api_call("reactions.get", data={"channel": chat, "timestamp": first})
    assert [reaction["name"] for reaction in reacted["message"]["reactions"]] == ["eyes"]

    card = Card("Done", parse("|a|\n|-|\n|测试|"), buttons=((Button("Diff", "d"),),))
    progress = await channel.send(thread, Card("Working"), "key")
    result = await channel.send(thread, Card("Nearly"), "key")
    await channel.edit(thread, result, card)
    await channel.delete(thread, progress)
    with pytest.raises(GoneError):
        await channel.edit(thread, progress, card)

    asked = (await ada.chat_postMessage(channel=chat, thread_ts=first, text="why?"))["ts"]
    theirs, ours = await channel.earlier(Message(asked, thread, Sender(user), "why?"))
    assert (theirs.author_id, theirs.text, theirs.from_bot) == (user, "CI is red", False)
    assert theirs.author.lower() == "ada"
    assert (ours.text, ours.from_bot) == ("Done\na\n测试", True)

    data = bytes(range(256))
    file = await channel.send_file(
        thread, Upload("报告.bin", "application/octet-stream", data), "key"
    )
    assert b"".join([chunk async for chunk in channel.download(Attachment(file))]) == data
    await channel.delete(thread, file)

    private = await channel.send(Address(user), Card("psst"), "key")
    await channel.edit(Address(user), private, card)

    bot = BodyClient("xoxb-invented", f"{emulator}/api/")
    home = await bot.views_publish(user_id=user, view=render.home(Card("Orcalink")))
    assert home["view"]["type"] == "home"
    trigger = await bot.api_call("views.generateTriggerId", json={"user_id": user})
    view = render.dialog("Deny", "Why?", "memo", Words())
    dialog = await bot.views_open(trigger_id=trigger["trigger_id"], view=view)
    assert dialog["view"]["private_metadata"] == "memo"
