"""Real WebKitGTK, which shares Safari's engine, driven by W3C WebDriver under Xvfb."""

import asyncio
import os
from asyncio.subprocess import DEVNULL
from contextlib import asynccontextmanager, suppress

import aiohttp

from tests.support.programs import program
from tests.support.screen import xvfb
from tests.support.waiting import free_port

# The last visible element that matches the selector, has this text or label, and takes a click.
FIND = """return [...document.querySelectorAll(arguments[0])].findLast((node) =>
    (node.ariaLabel ?? node.textContent).includes(arguments[1]) && node.offsetParent
    && node.ariaDisabled !== "true")"""


class Page:
    def __init__(self, http, session):
        self._http, self._session = http, session

    async def call(self, path, **body):
        return await _post(self._http, f"/session/{self._session}/{path}", body)

    async def run(self, script, *arguments):
        return await self.call("execute/sync", script=script, args=arguments)

    async def until(self, script, *arguments):
        async with asyncio.timeout(60):
            while not (found := await self.run(script, *arguments)):
                await asyncio.sleep(0.02)
        return found

    async def find(self, selector, text=""):
        return await self.until(FIND, selector, text)

    async def centre(self, selector, text=""):
        box = await self.run(
            "return arguments[0].getBoundingClientRect().toJSON()", await self.find(selector, text)
        )
        return {"x": round(box["x"] + box["width"] / 2), "y": round(box["y"] + box["height"] / 2)}

    async def click_at(self, point, again_after_ms=0):
        click = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        steps = [{"type": "pointerMove", **point}, *click]
        if again_after_ms:
            steps += [{"type": "pause", "duration": again_after_ms}, *click]
        await self.call("actions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])

    async def click(self, selector, text=""):
        await self.click_at(await self.centre(selector, text))

    async def type(self, text):
        steps = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        await self.call("actions", actions=[{"type": "key", "id": "keys", "actions": steps}])


async def _post(http, path, body):
    async with http.post(path, json=body) as response:
        value = (await response.json())["value"]
        assert response.ok, value
        return value


@asynccontextmanager
async def webkit(home):
    """A page in a narrow window, with an empty profile under `home`."""
    path, port = program("WebKitWebDriver", "webkit2gtk-driver"), free_port()
    async with xvfb(500, 900) as screen, aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http:
        environment = {"PATH": os.defpath, "HOME": str(home), "LANG": "C.UTF-8"}
        driver = await asyncio.create_subprocess_exec(
            path, f"--port={port}", env=environment | screen.environment, stderr=DEVNULL
        )
        try:
            session = await _session(http)
            try:
                page = Page(http, session)
                await page.call("window/rect", width=390, height=844)
                yield page
            finally:
                await http.delete(f"/session/{session}")
        finally:
            driver.terminate()
            await driver.wait()


async def _session(http):
    async with asyncio.timeout(60):
        while True:
            with suppress(aiohttp.ClientConnectorError):
                return (await _post(http, "/session", {"capabilities": {}}))["sessionId"]
            await asyncio.sleep(0.05)
