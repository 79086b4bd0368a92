"""The main phone cases in WebKitGTK. Its driver has a mouse and keys, but no touch or IME."""

import asyncio
from dataclasses import replace

import pytest

from cards.card import Button, Card
from cards.markdown import parse
from channels.protocol import Address
from tests.support.inlet import RecordingInlet, running
from tests.support.webkit import webkit

pytestmark = pytest.mark.slow

HOME = Address("ada")


def asking(name):
    buttons = Button("Allow", name), Button("Deny", "no", asks="Why not?")
    return Card(name, parse(f"```diff\n+{'long_name, ' * 30}\n```"), buttons=(buttons,))


async def test_taps_are_guarded_and_typing_is_kept(platform, channel, tmp_path):
    async with running(channel, inlet := RecordingInlet()), webkit(tmp_path) as page:
        await inlet.healthy()
        await channel.send(HOME, Card("Earlier", parse("A line.\n\n" * 60)), "earlier")
        first = await channel.send(HOME, asking("first"), "first")
        await page.call("url", url=platform.link())
        spot = await page.centre("button", "Allow")
        fits = (
            "const pre = document.querySelector('pre'); return pre.scrollWidth <= pre.clientWidth"
        )
        assert await page.run(fits)

        double = asyncio.create_task(page.click_at(spot, again_after_ms=300))
        assert (await inlet.next()).button == "first"
        await channel.edit(HOME, first, replace(asking("first"), buttons=(), status="Allowed"))
        second = await channel.send(HOME, asking("second"), "second")
        await double
        await page.find("article", "second")
        assert await page.centre("button", "Allow") == pytest.approx(spot, abs=5)

        await page.click("textarea")
        await page.type("a draft")
        await page.click("button", "Deny")
        await page.type("a reason")
        await page.call("refresh")
        await page.click("dialog button", "Deny")
        assert (await inlet.next()).text == "a reason"
        await page.find(".bubble", "a reason")
        await page.click("button", "Send")
        message = await inlet.next()
        assert (message.text, message.last_seen) == ("a draft", second)
