"""`orcalink up` with no channel and no people, used from a browser."""

import re
from contextlib import suppress

import pytest
from playwright.async_api import TimeoutError as BrowserTimeoutError
from playwright.async_api import expect

from tests.support.browser import PHONE, chromium, visit
from tests.support.deployment import Deployment
from tests.support.model import Say, Write
from tests.support.waiting import free_port

pytestmark = pytest.mark.slow


@pytest.fixture
async def orcalink(tmp_path, model):
    deployment = Deployment(tmp_path, model)
    deployment.gateway["channels"] = {"web": {"listen": f"127.0.0.1:{free_port()}"}}
    yield deployment
    await deployment.close()


async def send(page, text):
    await page.get_by_role("textbox", name="Message").fill(text)
    await page.get_by_role("button", name="Send", exact=True).click()


async def shows(page, text):
    await expect(page.get_by_role("log")).to_contain_text(text, timeout=60_000)


async def tap(within, label):
    """The page refuses a tap on a button that has just moved. A person then taps again."""
    button = within.get_by_role("button", name=label, exact=True)
    await button.wait_for(timeout=60_000)
    for _ in range(20):
        with suppress(BrowserTimeoutError):
            await button.click(timeout=3000)
        with suppress(BrowserTimeoutError):
            return await button.wait_for(state="detached", timeout=3000)
    pytest.fail(f"{label} took no tap")


def link(orcalink):
    return re.search(r"http://\S+#login=\S+", orcalink.log("up"))[0]


async def test_a_task_is_approved_and_answered_on_a_phone(orcalink, model):
    await orcalink.up()
    async with chromium() as browser, visit(browser, link(orcalink), **PHONE) as page:
        writing = Write(orcalink.project / "a.html", "<script>alert(1)</script>\n")
        await send(page, model.script(writing, Say("Wrote **a.html**.")))
        await shows(page, "+<script>alert(1)</script>")
        await tap(page, "Allow")
        await shows(page, "Wrote a.html.")
        await page.reload()
        await shows(page, "Allowed by")
    assert orcalink.read("a.html") == "<script>alert(1)</script>\n"


async def test_without_a_login_messages_run_in_the_shell_and_outlive_a_restart(orcalink):
    del orcalink.host["harness"], orcalink.host["harnesses"]["claude"]["env"]["ANTHROPIC_API_KEY"]
    await orcalink.up()
    assert "runs as a shell command" in orcalink.log("up") and "auth login" in orcalink.log("up")
    async with chromium() as browser, visit(browser, link(orcalink)) as page:
        await send(page, "echo SUM$((40 + 2))")
        await page.get_by_role("button", name="Allow", exact=True).wait_for()
        await orcalink.reboot("up")
        await send(page, "touch meanwhile")
        orcalink.start("up")
        await shows(page, "Interrupted")
        asking = page.get_by_role("article", name="Run this command?")
        await tap(asking.filter(has_text="meanwhile"), "Allow")
        await tap(page, "Run again")
        await tap(asking.filter(has_text="40 + 2"), "Allow")
        await shows(page, "SUM42")
