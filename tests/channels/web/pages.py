"""What the browser tests share. One browser serves a module, so its fixtures share one loop."""

import pytest_asyncio

from cards.card import Button, Card
from cards.markdown import parse
from tests.support.browser import chromium
from tests.support.inlet import RecordingInlet, running
from tests.support.platforms.web import Web

fixture = pytest_asyncio.fixture(loop_scope="module")

BUTTONS = ((Button("Allow", "yes", "primary"), Button("Deny", "no", "danger", asks="Why not?")),)
APPROVAL = Card("Edit?", parse("```diff\n-old\n+new\n```"), buttons=BUTTONS, kind="request")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as browser:
        yield browser


@fixture
async def platform():
    async with Web() as platform:
        yield platform


@fixture
async def inlet(channel):
    async with running(channel, inlet := RecordingInlet()):
        await inlet.healthy()
        yield inlet


def field(page):
    return page.get_by_role("textbox", name="Message")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)
