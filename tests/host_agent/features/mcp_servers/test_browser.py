"""The manual's browser: Playwright's MCP server and Debian's Chromium, under Claude Code."""

import io
import json
import sys
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Site
from PIL import Image

from host_agent.api import events
from tests.support.agents import claude
from tests.support.browser import ARGUMENTS
from tests.support.model import Call, Say
from tests.support.programs import program

pytestmark = pytest.mark.slow

PAGE = '<body style="background: teal; color: white"><h1>Tea shop</h1><p>Oolong is in stock.'


@pytest.fixture
async def page():
    async def home(_request):
        return web.Response(text=PAGE, content_type="text/html")

    app = web.Application()
    app.router.add_get("/", home)
    async with Site(app) as site:
        yield str(site.make_url("/"))


async def test_a_screenshot_from_a_sandboxed_browser_arrives_in_chat(rig, model, page):
    program("bwrap", "bubblewrap")
    settings = rig.project / "browser.json"
    settings.write_text(json.dumps({"browser": {"launchOptions": {"args": ARGUMENTS}}}))
    playwright = {
        "command": str(Path(sys.executable).with_name("node")),
        "args": [
            str(Path(sys.prefix, "node-tools/node_modules/@playwright/mcp/cli.js")),
            *("--headless", "--isolated"),
            f"--executable-path={program('chromium', 'chromium')}",
            *("--no-sandbox", f"--config={settings}"),
        ],
    }
    shop = {"path": str(rig.project), "sandbox": True, "allow": "tool mcp__playwright__*"}
    async with rig.running(
        harness="claude",
        harnesses={"claude": claude.table(model, rig.home)},
        projects={"shop": shop | {"mcp": {"playwright": playwright}}},
    ):
        visit = Call("playwright-browser_navigate", {"url": page})
        await rig.turn(model.script(visit, Call("playwright-browser_snapshot"), Say("Read.")))
        await rig.turn(model.script(Call("playwright-browser_take_screenshot"), Say("Here.")))
        assert len(rig.events(events.FileSent)) == 1, model.heard("result")
        assert any("chromium" in str(each.info["cmdline"]) for each in rig.processes())
    assert not rig.processes()
    assert "Tea shop" in model.heard("result")
    [sent] = rig.events(events.FileSent)
    picture = Image.open(io.BytesIO(rig.download(sent.file)))
    assert (sent.file.name, sent.file.media_type) == ("playwright.png", "image/png")
    assert picture.convert("RGB").getpixel((300, 300)) == (0, 128, 128)
