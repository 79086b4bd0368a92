"""From a chat message to real Chromium on a real X screen, across two network namespaces."""

import asyncio
import io
import re
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from PIL import Image
from playwright.async_api import async_playwright, expect

from tests.support import namespaces
from tests.support.browser import LAPTOP, PHONE, visit
from tests.support.deployment import Deployment
from tests.support.model import Call, Say, scripted_model
from tests.support.namespaces import OFFICE, TURN_PORT, TURN_SECRET
from tests.support.platforms.telegram import Telegram
from tests.support.programs import program
from tests.support.screen import GREEN, RED, TARGET, xvfb
from tests.support.waiting import until

pytestmark = pytest.mark.slow

GATEWAY = f"http://{OFFICE}:8740"
TEXT = "Hello, World! 你好，世界 😀🐋 é"


@pytest.fixture
async def screen():
    async with xvfb() as screen:
        yield screen


@pytest.fixture
def network(screen):
    """The test itself moves into the office. X is started first, to get a free display number."""
    with namespaces.office_and_phone() as (office, phone), office.entered():
        yield office, phone


@pytest.fixture
async def chat(network):
    async with Telegram(time_scale=0.1) as telegram:
        yield telegram


@pytest.fixture
async def model(network):
    async with scripted_model() as model:
        yield model


@pytest.fixture
async def orcalink(tmp_path, model, chat, screen):
    deployment = Deployment(tmp_path, model, chat)
    deployment.gateway["gateway"] = {"listen": GATEWAY.removeprefix("http://")}
    deployment.host["desktop"] = "control"
    deployment.environment |= screen.environment
    yield deployment
    await deployment.close()


@pytest.fixture
async def browser(network):
    expect.set_options(timeout=30_000)
    async with AsyncExitStack() as stack:
        with network[1].entered():
            playwright = await stack.enter_async_context(async_playwright())
        path = program("chromium", "chromium")
        # As behind HTTPS, without which a page has no clipboard.
        arguments = ["--no-proxy-server", f"--unsafely-treat-insecure-origin-as-secure={GATEWAY}"]
        launch = playwright.chromium.launch(executable_path=path, args=arguments)
        yield await stack.enter_async_context(await launch)


class Hand:
    """A person at the viewer, who knows only what the page shows."""

    def __init__(self, page, devtools, screen):
        self.page, self.devtools, self.screen = page, devtools, screen

    async def sees(self, text):
        await expect(self.page.get_by_text(text).first).to_be_visible()

    async def finds(self, colour):
        """The middle of the patch of this colour in a screenshot, in CSS pixels."""
        async with asyncio.timeout(30):
            while True:
                shot = Image.open(io.BytesIO(await self.page.screenshot(scale="css")))
                bands = zip(shot.split(), colour, strict=False)
                near = [band.point(lambda v, c=c: 255 * (abs(v - c) < 50)) for band, c in bands]
                mask = Image.merge("RGB", near).convert("L").point(lambda v: v == 255)
                if box := mask.getbbox():
                    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2

    async def hits_target(self, *, by_mouse=False):
        hits = self.screen.hits
        x, y = await self.finds(GREEN if hits % 2 else RED)
        await (self.page.mouse.click if by_mouse else self.page.touchscreen.tap)(x, y)
        await until("the click", lambda: self.screen.hits == hits + 1)
        centre = [part * side for part, side in zip(TARGET, self.screen.size, strict=True)]
        assert self.screen.clicks[-1][1:] == pytest.approx(centre, abs=6)
        await self.finds(RED if hits % 2 else GREEN)

    async def touch(self, kind, *points):
        fingers = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(points)]
        event = {"type": f"touch{kind}", "touchPoints": fingers}
        await self.devtools.send("Input.dispatchTouchEvent", event)

    async def swipe(self, *paths, lift=True):
        """Each path is one finger's start and end."""
        first, second, *rest = (
            [[a + (b - a) * step / 8 for a, b in zip(*path, strict=True)] for path in paths]
            for step in range(9)
        )
        # Together, or a slow machine would make it a long press.
        await asyncio.gather(self.touch("Start", *first), self.touch("Move", *second))
        for points in rest:
            await self.touch("Move", *points)
        if lift:
            await self.touch("End")

    async def holds(self, point):
        ring = "void (window.ring = new Promise((seen) => addEventListener('animationend', seen)))"
        await self.page.evaluate(ring)
        await self.touch("Start", point)
        await self.page.evaluate("ring.then(Boolean)")
        await self.touch("End")

    async def composes(self, text):
        composing = {"text": text, "selectionStart": len(text), "selectionEnd": len(text)}
        await self.devtools.send("Input.imeSetComposition", composing)

    async def deletes_as_on_android(self):
        key = {"key": "Unidentified", "windowsVirtualKeyCode": 229}
        down = {"type": "rawKeyDown", "commands": ["deleteBackward"], **key}
        for event in (down, {"type": "keyUp", **key}):
            await self.devtools.send("Input.dispatchKeyEvent", event)

    async def has_typed(self, text):
        await until(f"{text!r} to be typed", lambda: self.screen.text == text)

    async def types(self):
        before = self.screen.text
        await self.page.get_by_placeholder("Type here").click()
        await self.page.keyboard.type("Hello, Worldd")
        await self.page.keyboard.press("Backspace")
        await self.page.keyboard.type("! ")
        for pinyin in ("ni", "ni hao"):
            await self.composes(pinyin)
        for text in ("你好", "，世界 😀🐋 é"):
            await self.page.keyboard.insert_text(text)
        await until("the text", lambda: self.screen.text.endswith("é"))
        assert self.screen.text == before + TEXT

    async def presses(self, *labels):
        for label in labels:
            await self.page.get_by_role("button", name=label, exact=True).click()


async def link_in(chat):
    card = await chat.sees("/desktop/#")
    return re.search(r"http\S+", card.text)[0]


@pytest.fixture
def opening(browser, chat, screen):
    @asynccontextmanager
    async def opening(link=None, **device):
        if not link:
            await chat.say("/desktop")
        async with visit(browser, link or await link_in(chat), **device or PHONE) as page:
            hand = Hand(page, await page.context.new_cdp_session(page), screen)
            await hand.presses("Show the screen")
            yield hand

    return opening


async def test_a_phone_works_the_screen_by_touch(orcalink, opening, chat, screen, network):
    await orcalink.up()
    async with opening() as hand:
        await hand.sees("Live")
        await hand.hits_target()
        await hand.types()
        await hand.presses("Esc", "Ctrl")
        await hand.page.keyboard.type("a")
        await hand.presses("←")
        await until("the keys", lambda: screen.keys[-4:] == ["Escape", "Control_L", "a", "Left"])

        await hand.holds((100, 400))
        await until("a right click", lambda: screen.clicks[-1][0] == 3)
        await hand.swipe(((100, 440), (100, 360)), ((160, 440), (160, 360)))
        await until("scrolling down", lambda: screen.clicks[-1][0] == 5)

        x, y = await hand.finds(GREEN)
        await hand.swipe(((x - 20, y), (x - 120, y + 30)), ((x + 20, y), (x + 20, y + 30)))
        assert (await hand.page.locator("video").bounding_box())["width"] > 1000
        await hand.swipe(((200, 500), (100, 540)))
        await hand.hits_target()
        await hand.page.set_viewport_size({"width": 844, "height": 390})
        await hand.swipe(((400, 100), (400, 330)))
        await hand.hits_target()

        await hand.page.reload()
        await hand.sees("Live")
        await hand.swipe(((200, 200), (300, 250)), lift=False)
        await until("a drag", lambda: screen.held == [1])
        network[0].drop("iif wire")
        await hand.sees("Reconnecting")
        await until("the button to be let go", lambda: not screen.held)
        await hand.touch("End")
        network[0].drop()
        await hand.sees("Live")
        await hand.hits_target()

        await chat.tap(await chat.sees("ada is controlling laptop", button="End"), "End")
        await hand.sees("It was stopped from the chat.")
        await chat.sees("Ended by ada")


async def xrandr(screen, *arguments):
    command = program("xrandr", "x11-xserver-utils"), *arguments
    process = await asyncio.create_subprocess_exec(*command, env=screen.environment)
    assert await process.wait() == 0


async def test_a_phones_keyboard_loses_and_misplaces_nothing(orcalink, opening, screen, network):
    await orcalink.up()
    async with opening() as hand:
        await hand.sees("Live")
        page = hand.page
        await page.get_by_placeholder("Type here").tap()
        await hand.composes("alice")
        await hand.hits_target()
        await hand.has_typed("alice")
        await hand.composes("secret")
        await page.keyboard.insert_text("secret")
        await hand.deletes_as_on_android()
        await hand.deletes_as_on_android()
        await hand.composes("xy")
        await hand.presses("Backspace", "Enter")
        await until("Enter", lambda: screen.keys[-1] == "Return")
        assert screen.text == "alicesecrx"

        await page.keyboard.insert_text("z" * 2001)
        await hand.sees("over 2000 characters")
        await page.keyboard.insert_text("!")
        await hand.has_typed("alicesecrx!")

        network[0].drop("iif wire")
        await page.keyboard.type("1")
        await hand.sees("Reconnecting")
        await page.keyboard.type("2")
        await page.touchscreen.tap(200, 400)
        await page.keyboard.type("password")
        network[0].drop()
        await hand.has_typed("alicesecrx!12")
        await hand.sees("May not have been typed: password")
        await hand.presses("Discard")

        await hand.sees("Live")
        await page.touchscreen.tap(200, 400)
        await page.keyboard.insert_text("0123456789" * 19)
        await hand.composes("last")
        await hand.presses("End")
        await hand.sees("You left it.")
        await hand.has_typed(f"alicesecrx!12{'0123456789' * 19}last")
        await expect(page.get_by_text("May not have been typed")).to_have_count(0)


async def test_the_picture_follows_the_monitors_and_ends_without_a_link(
    orcalink, opening, screen, chat
):
    await orcalink.apart()
    await until("the link", lambda: "is online" in orcalink.log("gateway"), 60)
    async with opening() as hand:
        await hand.sees("Live")
        await xrandr(screen, "--setmonitor", "a", "640/160x720/180+0+0", "screen")
        await xrandr(screen, "--setmonitor", "b", "640/160x320/80+640+0", "none")
        video = hand.page.locator("video")
        await expect(video).to_have_css("height", re.compile(r"^438\."))  # 390 px wide
        await hand.page.get_by_label("Monitor").select_option("2/2")
        await expect(video).to_have_css("height", "195px")
        await hand.finds(RED)

        await hand.page.route("**/api/*", lambda route: route.abort())  # it would rather not hear
        await orcalink.kill("relay")
        await chat.say("/desktop stop")
        await hand.sees("Reconnecting")


async def test_video_goes_through_turn_when_direct_paths_are_blocked(
    orcalink, opening, network, tmp_path
):
    office, phone = network
    office.drop(f"iif wire udp dport != {TURN_PORT}")
    phone.drop(f"iif wire udp sport != {TURN_PORT}")
    orcalink.gateway["gateway"] |= {
        "stun_urls": [f"stun:{OFFICE}:{TURN_PORT}"],
        "turn_urls": [f"turn:{OFFICE}:{TURN_PORT}"],
        "turn_secret": TURN_SECRET,
    }
    await orcalink.up()
    async with namespaces.coturn(office, tmp_path) as log, opening() as hand:
        await hand.sees("Live")
        await hand.hits_target()
        await hand.types()
        assert "ALLOCATE processed, success" in log.read_text()

        await hand.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        await hand.page.evaluate("navigator.clipboard.writeText(' 粘贴')")
        await hand.presses("Paste")
        await until("the paste", lambda: hand.screen.text == f"{TEXT} 粘贴")
        await hand.presses("Full screen")
        await expect(hand.page.locator(":fullscreen")).to_be_attached()
        await hand.presses("Picture in picture")
        await expect(hand.page.locator("video:picture-in-picture")).to_be_attached()


async def test_still_pictures_take_over_when_udp_is_blocked(orcalink, opening, network, chat):
    for side in network:
        side.drop("iif wire meta l4proto udp")
    await orcalink.up()
    async with opening(**PHONE | {"device_scale_factor": 2.625}) as hand:
        await hand.sees("Video could not get through")
        await hand.hits_target()
        await hand.types()

        await hand.page.route("**/api/input", lambda route: route.abort(), times=1)
        await hand.page.keyboard.type(" cut")
        await hand.has_typed(f"{TEXT} cut")

        async def lose_the_reply(route):
            await route.fetch()
            await route.abort()

        await hand.page.route("**/api/input", lose_the_reply, times=1)
        await hand.page.keyboard.type(" once")
        await hand.page.keyboard.insert_text(" and more" * 20)
        await hand.presses("End")
        await hand.sees("You left it.")
        await hand.has_typed(f"{TEXT} cut once{' and more' * 20}")
        await chat.sees("Left")


async def test_a_link_works_once_and_a_watcher_cannot_touch(
    orcalink, opening, browser, chat, screen
):
    orcalink.host["desktop"] = "view"
    await orcalink.up()
    await chat.say("/desktop")
    link = await link_in(chat)
    async with visit(browser, link, locale="zh-CN") as preview:
        await expect(preview.get_by_text("显示屏幕")).to_be_visible()
    async with opening(link[:-4]) as forger:
        await forger.sees("It is incomplete, or too old.")

    async with opening(link) as hand:
        await hand.sees("View only")
        await hand.page.touchscreen.tap(*await hand.finds(RED))
        await hand.sees("lets you watch, but not control")
        click = {"type": "button", "x": TARGET[0], "y": TARGET[1], "down": True}
        reply = await hand.page.evaluate(
            """async (messages) =>
                (await import("./gateway.js")).Pass.remembered().call("input", { messages })""",
            [click, {"type": "text", "text": "x"}],
        )
        assert {"type": "refused", "why": "view_only"} in reply["messages"]
        async with opening(link) as latecomer:
            await latecomer.sees("It has been used.")
        await chat.say("/desktop stop")
        await hand.sees("It was stopped from the chat.")
    assert (screen.clicks, screen.text) == ([], "")

    await chat.say("/screenshot")
    [still] = await until("the still", lambda: [f for shown in chat.shown for f in shown.files])
    assert Image.open(io.BytesIO(still.data)).size == screen.size


async def test_a_revoked_workstation_stops_sending_video(orcalink, opening, chat):
    await orcalink.apart()
    await until("the link", lambda: "is online" in orcalink.log("gateway"), 60)
    async with opening() as hand:
        await hand.sees("Live")
        # A viewer that would rather not hear of it.
        await hand.page.route("**/api/*", lambda route: route.abort())
        await chat.say("/host revoke laptop")
        await chat.tap(await chat.sees(button="Revoke"), "Revoke")
        await hand.sees(re.compile("Reconnecting|The workstation stopped"))
        await chat.sees("The workstation was revoked")


async def test_an_agent_borrows_a_persons_hands(orcalink, opening, chat, model, screen):
    await orcalink.up()
    ask = Call("ask_for_hands", {"task": "Press the red square."})
    await chat.say(model.script(ask, Say("Thank you.")))
    card = await chat.sees("Press the red square.", button="Done", seconds=60)
    await chat.tap(card, "Open the desktop")
    async with opening(await link_in(chat), **LAPTOP) as hand:
        await hand.hits_target(by_mouse=True)
        await hand.page.keyboard.type("ok")
        await until("the text", lambda: screen.text == "ok")
    await chat.tap(card, "Done")
    await chat.sees("Done by ada")
    await chat.sees("Thank you.")
