"""Every harness gets the MCP servers that its project attaches, under the host's policy."""

import json
import re

import pytest

from host_agent.api import events
from tests.support.model import Call, Say
from tests.support.shelf import served

pytestmark = pytest.mark.slow

TOKEN = "token-of-the-shelf"


async def test_an_attached_tool_asks_once_and_its_image_reaches_chat_and_model(rig, model):
    async with served(TOKEN) as url:
        project = {"path": str(rig.project), "mcp": {"shelf": {"url": url, "token": TOKEN}}}
        async with rig.running(projects={"shop": project}):
            steps = Call("shelf-photograph"), Call("shelf-keep", {"thing": "vase"}), Say("Done.")
            turn = await rig.prompt(model.script(*steps))
            await rig.decide(await rig.asked(turn), "allow")
            await rig.decide(
                await rig.sees(events.ApprovalAsked, count=2), "deny", reason="fragile"
            )
            assert (await rig.ended(turn)).answer == "Done."
    asked = [each.action.tool for each in rig.events(events.ApprovalAsked)]
    assert asked == ["mcp__shelf__photograph", "mcp__shelf__keep"]
    [sent] = rig.events(events.FileSent)
    assert rig.download(sent.file).startswith(b"\x89PNG")
    assert re.search("iVBORw0KGgo|/9j/", json.dumps(model.requests[-1])), "a PNG or JPEG"
    assert "fragile" in model.heard("result")
    assert TOKEN not in str(model.calls)
