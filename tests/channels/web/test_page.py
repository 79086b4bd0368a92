"""The page, in real Chromium."""

from dataclasses import replace

import pytest
from playwright.async_api import expect

from cards.card import Amendment, Card
from cards.markdown import parse
from cards.tree import Details, Paragraph, Span
from channels.protocol import Address, Recall, Upload
from tests.channels.web import pages
from tests.channels.web.pages import APPROVAL, BUTTONS, button, field, fixture
from tests.support.browser import PHONE, visit
from tests.support.inlet import RecordingInlet, running
from tests.support.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]
browser, platform, inlet = pages.browser, pages.platform, pages.inlet


@fixture
async def page(browser, platform, inlet):
    permissions = ["microphone", "clipboard-read", "clipboard-write"]
    async with visit(browser, platform.link(), permissions=permissions) as page:
        yield page


async def write(page, text):
    await field(page).fill(text)
    await field(page).press("Enter")


async def test_a_task_runs_from_prompt_to_decision(page, channel, inlet):
    await write(page, "fix it")
    message = await inlet.next()
    assert (message.text, message.sender.language) == ("fix it", "en-GB")
    assert (await page.context.cookies(), "login" in page.url) == ([], False)
    to, chat = message.address, page.get_by_role("link", name="fix it")
    await channel.acknowledge(to, message.id)
    await expect(page.get_by_role("img", name="Received")).to_be_visible()

    progress = Card("Busy", (Details("Tools", ("Read",)),), kind="progress", tone="working")
    shown = await channel.send(to, progress, "progress")
    await expect(chat).to_contain_text("Working")
    await page.get_by_text("Tools").click()
    await channel.edit(to, shown, replace(progress, body=(Details("Tools", ("Read", "Grep")),)))
    await expect(page.get_by_text("Grep")).to_be_visible()

    await channel.send(to, APPROVAL, "approval")
    await expect(chat).to_contain_text("Waiting for you")
    await expect(page).to_have_title("(1) Orcalink")
    await expect(page.locator(".added")).to_have_text("+new")
    await button(page, "Copy").click()
    await expect(button(page, "Copied")).to_be_visible()
    assert "-old\n+new" in await page.evaluate("navigator.clipboard.readText()")
    for reason in ("", "too risky"):
        await button(page, "Deny").click()
        await page.get_by_role("textbox", name="Why not?").fill(reason)
        await button(page.get_by_role("dialog"), "Deny").click()
        press = await inlet.next()
        assert (press.button, press.text, press.address) == ("no", reason, to)
    await channel.delete(to, shown)
    await expect(page.get_by_role("article")).to_have_count(1)


async def test_what_is_done_offline_arrives_in_order_after_a_reload(browser, platform, channel):
    first, second = RecordingInlet(), RecordingInlet()
    async with visit(browser, "about:blank") as page:
        async with running(channel, first):
            await first.healthy()
            await channel.send(Address("ada"), APPROVAL, "approval")
            await page.goto(platform.link())
            await expect(button(page, "Allow")).to_be_visible()
        await expect(page.get_by_role("status")).to_contain_text("Offline")
        await write(page, "one")
        await button(page, "Allow").click()
        await write(page, "two")
        await expect(page.get_by_role("img", name="Sending")).to_have_count(2)
        await page.route("**/api/acts", lambda route: route.abort())
        async with running(channel, second):
            await second.healthy()
            for number in range(150):
                await channel.send(Address("ada", "other"), Card(f"n{number}"), f"key{number}")
            await channel.send(Address("ada"), Card("Meanwhile"), "later")
            await expect(page.get_by_role("article", name="Meanwhile")).to_be_visible()
            await expect(page.get_by_role("link", name="Unread")).to_have_count(1)
            await page.reload()
            await page.unroute("**/api/acts")
            await until("three events", lambda: len(second.events) == 3)
            await expect(page.get_by_role("img", name="Sent")).to_have_count(2)
            assert [event.text for event in second.events] == ["one", "", "two"]
            await page.get_by_role("link", name="Unread").click()
            await expect(page.get_by_role("article", name="n149")).to_be_in_viewport()
            await button(page, "Show earlier messages").click()
            await expect(page.get_by_role("article")).to_have_count(120)
            await expect(page.get_by_role("link", name="Unread")).to_have_count(0)


async def test_a_message_can_be_edited_quoted_and_recalled(page, channel, inlet):
    await write(page, "one")
    message = await inlet.next()
    await button(page, "Edit").click()
    await page.get_by_role("textbox", name="Edit").fill("two")
    await button(page, "Save").click()
    edit = await inlet.next()
    assert (edit.message, edit.text) == (message.id, "two")
    await channel.send(message.address, Card(confirms=Amendment(message.id, "two")), "edited")
    await expect(page.locator(".bubble")).to_have_text("two")
    await button(page, "Quote").first.click()
    await write(page, "see above")
    assert [quote.text for quote in (await inlet.next()).quoted] == ["two"]
    await button(page, "Recall").first.click()
    assert await inlet.next() == Recall(message.id, message.address)
    await button(page, "New chat").click()
    await expect(page.get_by_text("What shall we work on?")).to_be_visible()
    await write(page, "/st")
    await expect(field(page)).to_have_value("/stop ")
    await field(page).dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    await expect(field(page)).to_have_value("/stop ")
    await field(page).press("Enter")
    assert (await inlet.next()).address != message.address


async def test_files_and_voice_travel_and_agent_text_stays_text(page, channel, inlet, tmp_path):
    (big := tmp_path / "big.bin").write_bytes(bytes(20_000_001))
    (small := tmp_path / "报告.txt").write_text("hello")
    await page.locator("input[type=file]").set_input_files([big, small])
    await expect(page.get_by_role("alert")).to_contain_text("big.bin is over the limit of 20 MB")
    await field(page).evaluate("""field => {
        const data = new DataTransfer();
        data.items.add(new File(["x"], "moved.txt"));
        field.dispatchEvent(new ClipboardEvent("paste", {clipboardData: data}));
        dispatchEvent(new DragEvent("drop", {dataTransfer: data}));
    }""")
    await expect(button(page, "Remove moved.txt")).to_have_count(2)
    await button(page, "Record a voice note").click()
    await button(page, "Stop recording").click(delay=1000)  # the length of the note
    await expect(button(page, "Remove voice.webm")).to_be_visible()
    await button(page, "Send").click()
    message = await inlet.next()
    assert [file.voice for file in message.attachments] == [False, False, False, True]
    assert [chunk async for chunk in channel.download(message.attachments[0])] == [b"hello"]

    to, markup = message.address, "<img src=x onerror=alert(1)>"
    await channel.send_file(to, Upload("shot.png", "image/png", await page.screenshot()), "png")
    await channel.send_file(to, Upload("a.svg", "image/svg+xml", b"<svg/>"), "svg")
    await channel.send(to, Card(markup, (Paragraph((Span(markup, link="javascript:1"),)),)), "c")
    await expect(page.get_by_role("img", name="shot.png")).to_be_visible()
    await expect(page.get_by_role("article")).to_have_text(markup * 2)
    await expect(page.get_by_role("article").locator("a, img")).to_have_count(0)
    async with page.expect_download() as download:
        await button(page, "Download a.svg").click()
    assert (await (await download.value).path()).read_bytes() == b"<svg/>"


async def test_a_second_device_gets_a_link_and_its_own_language(browser, page, channel, inlet):
    await button(page, "Sign in on another device").click()
    link = await page.get_by_role("dialog").locator("code").inner_text()
    wide = parse(f"```\n{'x' * 300}\n```\n\n{'|column' * 20}|\n{'|-' * 20}|\n\n{'y' * 300}")
    await channel.send(Address("ada"), Card("Wide", wide), "key")
    async with visit(browser, link, locale="zh-CN", **PHONE) as phone:
        await expect(phone.get_by_role("article")).to_be_visible()
        assert await phone.locator(".scroller").evaluate("node => node.scrollWidth") <= 390
        await phone.get_by_role("textbox").fill("你好")
        await phone.get_by_role("textbox").press("Enter")
        await expect(phone.get_by_role("textbox")).to_have_value("你好\n")
        await button(phone, "发送").tap()
        assert (await inlet.next()).sender.language == "zh-CN"
        await expect(page.get_by_role("link", name="From Orcalink")).to_have_count(1)
        await button(phone, "对话列表").tap()
        await button(phone, "退出登录").tap()
        await expect(phone.get_by_text("请打开登录链接")).to_be_visible()
        await phone.goto(link)
        await expect(phone.get_by_text("此链接已使用")).to_be_visible()


async def test_the_latest_aside_card_stands_beside_a_wide_conversation(page, channel, inlet):
    await write(page, "split the work")
    to = (await inlet.next()).address
    pane, flow = page.get_by_role("complementary"), page.get_by_role("log")
    worker = Card("Worker", (Details("Tools", ("Read",)),), buttons=BUTTONS, aside=True)
    await channel.send(to, Card("Earlier", aside=True), "earlier")
    sent = await channel.send(to, worker, "worker")
    await channel.send(to, Card("Lead"), "lead")
    await expect(flow.get_by_role("article")).to_have_text(["Earlier", "Lead"])
    await pane.get_by_text("Tools").click()
    await channel.edit(to, sent, replace(worker, body=(Details("Tools", ("Read", "Grep")),)))
    await expect(pane.get_by_text("Grep")).to_be_visible()
    left, right = await flow.bounding_box(), await pane.bounding_box()
    assert left["x"] + left["width"] <= right["x"]
    await button(pane, "Allow").click()
    press = await inlet.next()
    assert (press.button, press.address) == ("yes", to)

    await button(page, "Close the side pane").click()
    await channel.edit(to, sent, replace(worker, footer="still busy"))
    await expect(flow.get_by_text("still busy")).to_be_visible()
    await expect(pane).to_be_hidden()
    await button(page, "Open the side pane").click()
    await expect(pane).to_contain_text("still busy")
    await button(page, "New chat").click()
    await expect(pane).to_be_hidden()
    await page.go_back()
    await expect(pane).to_be_visible()

    await page.set_viewport_size(PHONE["viewport"])
    await expect(flow.get_by_role("article")).to_contain_text(["Earlier", "Worker", "Lead"])
    await expect(pane).to_be_hidden()
    await expect(button(page, "Open the side pane")).to_be_hidden()
