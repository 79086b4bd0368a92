"""The viewer in WebKitGTK, whose Debian build has no WebRTC and so gets slow mode."""

import re

import pytest

from tests.support.deployment import Deployment
from tests.support.platforms.telegram import Telegram
from tests.support.screen import xvfb
from tests.support.waiting import until
from tests.support.webkit import webkit

pytestmark = pytest.mark.slow
BACKSPACE = "\ue003"


async def test_the_viewer_types_deletes_and_ends(tmp_path, model):
    async with xvfb() as screen, Telegram(time_scale=0.1) as chat, webkit(tmp_path) as page:
        orcalink = Deployment(tmp_path, model, chat)
        orcalink.host["desktop"] = "control"
        orcalink.environment |= screen.environment
        try:
            await orcalink.up()
            await chat.say("/desktop")
            await page.call(
                "url", url=re.search(r"http\S+", (await chat.sees("/desktop/#")).text)[0]
            )
            await page.click("button", "Show the screen")
            await page.find(".state", "Slow mode")
            await page.click("main")
            await until("the click", lambda: screen.clicks)
            await page.type(f"alicexy{BACKSPACE}")
            await page.click("button", "Backspace")
            await page.type("!")
            await page.click("button", "End")
            await page.find("p", "You left it.")
            await chat.sees("Left")
            await until("the text", lambda: screen.text == "alice!")
        finally:
            await orcalink.close()
