"""The channel speaks the long connection itself, so the maker's client vouches for the stand-in."""

import asyncio
import sys

import pytest

from tests.support.platforms.feishu import APP_ID, SECRET
from tests.support.waiting import until

CLIENT = """
import sys
from channels.feishu import frames, sdk

frames.FRAME.FromString(frames.ping(7))
sdk.import_part("scene.registration")
print(any(name.startswith("lark_oapi.api") for name in sys.modules), flush=True)

import lark_oapi as lark

def received(data):
    print(data.event.sender.sender_id.open_id, len(data.event.message.content), flush=True)

events = lark.EventDispatcherHandler.builder("", "").register_p2_im_message_receive_v1(received)
app_id, secret, domain = sys.argv[1:]
lark.ws.Client(app_id, secret, lark.LogLevel.ERROR, events.build(), domain).start()
"""


@pytest.mark.slow
async def test_the_makers_client_loads_only_when_asked_and_receives_from_the_stand_in(platform):
    client = await asyncio.create_subprocess_exec(
        sys.executable, "-c", CLIENT, APP_ID, SECRET, platform.url, stdout=asyncio.subprocess.PIPE
    )
    try:
        assert (await client.stdout.readline()).strip() == b"False"
        await until("the client", lambda: platform.connection.sockets, 120)
        await platform.say("x" * 9988)  # in three frames
        await until("the acknowledgement", lambda: not platform.unacknowledged())
        assert (await client.stdout.readline()).split() == [b"ou_1001", b"10000"]
    finally:
        client.kill()
        await client.communicate()
