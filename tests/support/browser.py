"""Real Chromium, driven by Playwright, that reaches nothing but loopback."""

from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

from tests.support.programs import program

LAPTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {
    "viewport": {"width": 390, "height": 844},
    "device_scale_factor": 2,
    "is_mobile": True,
    "has_touch": True,
}
ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--use-fake-device-for-media-stream",
]


@asynccontextmanager
async def chromium():
    path = program("chromium", "chromium")
    expect.set_options(timeout=30_000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=path, args=ARGUMENTS)
        try:
            yield browser
        finally:
            await browser.close()


@asynccontextmanager
async def visit(browser, url, **options):
    """A page in a fresh profile. A script error or a breach of its content policy fails the test.

    The options are Playwright's for a context, such as `**PHONE` or `locale="zh-CN"`.
    """
    faults = []

    def watch(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    async with await browser.new_context(**{"locale": "en-GB", **LAPTOP, **options}) as context:
        page = await context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", watch)
        await page.goto(url)
        try:
            yield page
        finally:
            assert faults == []
