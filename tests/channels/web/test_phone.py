"""The page on a phone: real Chromium, sent the touches and compositions that a phone sends."""

import asyncio
from dataclasses import replace

import pytest
from playwright.async_api import expect

from cards.card import Amendment, Button, Card
from cards.markdown import parse
from channels.protocol import Address
from tests.channels.web import pages
from tests.channels.web.pages import APPROVAL, button, field, fixture
from tests.support.browser import PHONE, visit
from tests.support.inlet import RecordingInlet, running

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]
browser, platform, inlet = pages.browser, pages.platform, pages.inlet

HOME = Address("ada")
LONG = parse("A line.\n\n" * 60)


@fixture
async def page(browser, platform, channel, inlet):
    await channel.send(HOME, Card("Earlier", LONG), "earlier")
    async with visit(browser, platform.link(), **PHONE) as page:
        await expect(page.get_by_role("article")).to_be_visible()
        yield page


def asking(name):
    allow = Button("Allow", name, "primary")
    return replace(APPROVAL, title=name, buttons=((allow, APPROVAL.buttons[0][1]),))


async def centre(locator):
    box = await locator.bounding_box()
    return {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}


async def finger(page):
    """Taps a point, whatever is there, as if so many seconds after the first tap."""
    devtools = await page.context.new_cdp_session(page)
    first = []

    async def tap(point, after=0):
        first.append(await page.evaluate("Date.now() / 1000"))
        await asyncio.sleep(first[0] + after - first[-1])
        for kind, points in (("touchStart", [point]), ("touchEnd", [])):
            event = {"type": kind, "touchPoints": points, "timestamp": first[0] + after}
            await devtools.send("Input.dispatchTouchEvent", event)

    return tap


async def compose(page, text):
    devtools = await page.context.new_cdp_session(page)
    composing = {"text": text, "selectionStart": len(text), "selectionEnd": len(text)}
    await devtools.send("Input.imeSetComposition", composing)


async def send(page, text):
    await field(page).fill(text)
    await button(page, "Send").tap()


@pytest.mark.parametrize("repeats", [[0.3], [0.5], [0.5, 1, 1.5, 2]])
async def test_a_repeated_tap_does_not_answer_the_next_card(page, channel, inlet, repeats):
    first = await channel.send(HOME, asking("first"), "first")
    await expect(button(page, "Allow")).to_be_enabled()
    spot, tap = await centre(button(page, "Allow")), await finger(page)
    await tap(spot)
    assert (await inlet.next()).button == "first"
    await channel.edit(HOME, first, replace(asking("first"), buttons=(), status="Allowed"))
    await channel.send(HOME, asking("second"), "second")
    second = button(page.get_by_role("article", name="second"), "Allow")
    await expect(second).to_be_visible()
    assert await centre(second) == pytest.approx(spot, abs=5)
    for seconds in repeats:
        await tap(spot, after=seconds)

    await send(page, "nothing came between")
    assert (await inlet.next()).text == "nothing came between"
    await second.tap()
    assert (await inlet.next()).button == "second"


async def test_a_button_that_slides_under_the_finger_takes_no_tap(page, channel, inlet):
    await channel.send(HOME, asking("old"), "old")
    below = await channel.send(HOME, Card("Below", parse("one\n\ntwo\n\nthree")), "below")
    await expect(page.get_by_role("article", name="Below")).to_be_visible()
    await expect(button(page, "Allow")).to_be_enabled()
    tap = await finger(page)
    await tap({"x": 200, "y": 30}, after=0)  # on the heading, to start the clock
    await channel.delete(HOME, below)
    await expect(page.get_by_role("article", name="Below")).to_have_count(0)
    await tap(await centre(button(page, "Allow")))
    await send(page, "nothing came before")
    assert (await inlet.next()).text == "nothing came before"


async def test_a_choice_beside_one_just_ticked_can_be_tapped_at_once(page, channel, inlet):
    red, blue = Button("Red", "red"), Button("Blue", "blue")
    card = Card("Which?", buttons=((red,), (blue,)), kind="request")
    sent = await channel.send(HOME, card, "question")
    await button(page, "Red").tap()
    await channel.edit(HOME, sent, replace(card, buttons=((Button("✓ Red", "red"),), (blue,))))
    await expect(button(page, "✓ Red")).to_be_visible()
    await page.touchscreen.tap(**await centre(button(page, "Blue")))
    assert [(await inlet.next()).button for _ in range(2)] == ["red", "blue"]


async def test_a_message_says_what_its_sender_had_seen(browser, platform, channel):
    before, after = RecordingInlet(), RecordingInlet()
    async with visit(browser, "about:blank", **PHONE) as page:
        async with running(channel, before):
            await before.healthy()
            await page.goto(platform.link())
            await send(page, "start")
            first = await before.next()
            seen = await channel.send(first.address, Card("Looking"), "seen")
            await expect(page.get_by_role("article")).to_be_visible()
        await expect(page.get_by_role("status")).to_contain_text("Offline")
        await page.route("**/api/acts", lambda route: route.abort())
        await send(page, "yes, and add a test")
        async with running(channel, after):
            await after.healthy()
            question = Card("Shall I drop the table?", kind="request")
            asked = await channel.send(first.address, question, "question")
            await expect(page.get_by_text("Shall I drop the table?")).to_be_visible()
            await page.unroute("**/api/acts")
            await send(page, "no")
            messages = [first, await after.next(), await after.next()]
    assert [message.last_seen for message in messages] == ["", seen, asked]


async def test_a_draft_outlives_its_tab_with_its_picture_and_its_chat(page, channel, inlet):
    await button(page, "New chat").last.tap()
    await expect(page.get_by_text("What shall we work on?")).to_be_visible()
    picture = {"name": "shot.png", "mimeType": "image/png", "buffer": b"pixels"}
    await page.locator("input[type=file]").set_input_files(picture)
    await expect(button(page, "Remove shot.png")).to_be_visible()
    await field(page).tap()
    await compose(page, "half a thou")
    address, again = page.url.partition("#")[0], await page.context.new_page()
    await page.close()

    await again.goto(address)
    await expect(field(again)).to_have_value("half a thou")
    await button(again, "Send").tap()
    message = await inlet.next()
    assert (message.text, bool(message.address.thread)) == ("half a thou", True)
    assert [chunk async for chunk in channel.download(message.attachments[0])] == [b"pixels"]
    await again.reload()
    await expect(again.get_by_role("img", name="Sent")).to_be_visible()
    await expect(field(again)).to_have_value("")
    await expect(button(again, "Remove shot.png")).to_have_count(0)


async def test_a_reason_outlives_a_reload_and_its_request(page, channel, inlet):
    sent = await channel.send(HOME, APPROVAL, "approval")
    await button(page, "Deny").tap()
    await compose(page, "use the staging database")
    await channel.edit(HOME, sent, replace(APPROVAL, buttons=(), status="No longer needed"))
    await page.reload()
    await button(page.get_by_role("dialog"), "Deny").tap()
    assert (await inlet.next()).text == "use the staging database"
    await page.reload()
    await expect(page.get_by_role("log")).to_contain_text("use the staging database")
    await expect(page.get_by_role("dialog")).to_have_count(0)


async def test_only_a_confirmed_edit_or_recall_changes_the_history(page, channel, inlet):
    await send(page, "one")
    message, bubble = await inlet.next(), page.locator(".bubble")
    await button(page, "Edit").tap()
    await page.get_by_role("textbox", name="Edit").fill("two")
    await button(page, "Save").tap()
    await button(page, "Recall").tap()
    assert [(await inlet.next()).event for _ in range(2)] == ["edit", "recall"]
    await channel.send(HOME, Card("Refused"), "refusal")
    await expect(page.get_by_role("article", name="Refused")).to_be_visible()
    await expect(bubble).to_have_text("one")
    await button(page, "Edit").tap()
    await expect(page.get_by_role("textbox", name="Edit")).to_have_value("two")
    await button(page, "Cancel").tap()

    await channel.send(HOME, Card("Edited", confirms=Amendment(message.id, "two")), "edited")
    await expect(bubble).to_have_text("two")
    await channel.send(HOME, Card("Recalled", confirms=Amendment(message.id)), "recalled")
    await expect(page.get_by_text("You recalled a message")).to_be_visible()
    await expect(bubble).to_have_count(0)


async def test_the_answer_to_a_button_far_up_comes_into_view(page, channel, inlet):
    await channel.send(HOME, Card("Notes", buttons=((Button("Forget 1", "forget"),),)), "notes")
    await channel.send(HOME, Card("Later", LONG), "later")
    await expect(page.get_by_role("article", name="Later")).to_be_visible()
    await button(page, "Forget 1").tap()
    await inlet.next()
    await channel.send(HOME, Card("Forgotten", LONG), "answer")
    await expect(page.get_by_role("heading", name="Forgotten")).to_be_in_viewport()


async def test_all_is_within_sight_and_large_enough_for_a_finger(page, channel, inlet):
    await send(page, "one")
    await inlet.next()
    await channel.send(HOME, Card("Diff", parse(f"```diff\n+{'long_name, ' * 30}\n```")), "diff")
    await button(page, "Quote").first.tap()
    assert await page.locator("pre").evaluate("pre => pre.scrollWidth <= pre.clientWidth")
    for control in await page.locator("main").get_by_role("button").all():
        box = await control.bounding_box()
        assert min(box["width"], box["height"]) >= 44, await control.get_attribute("aria-label")


async def test_a_chat_is_named_for_its_task_and_never_for_a_setting(page, inlet):
    await button(page, "New chat").last.tap()
    await expect(page.get_by_text("What shall we work on?")).to_be_visible()
    titles = {
        "/mode auto": "New chat",
        "\u200e／project shop": "New chat",
        "/sh make": "/sh make",
        "/etc/hosts is wrong": "/etc/hosts is wrong",
    }
    for count, (text, title) in enumerate(titles.items(), 1):
        await send(page, text)
        await expect(page.locator(".bubble")).to_have_count(count)
        await expect(page.get_by_role("heading", level=1)).to_have_text(title)
