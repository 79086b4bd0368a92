"""The whole path on every platform: files in, an approval, a file and the answer out."""

import re

import pytest

from tests.support.model import Call, Say, Shell
from tests.support.platforms.base import File, platforms
from tests.support.waiting import until

pytestmark = pytest.mark.slow


# The web chat is driven in a browser instead.
@pytest.fixture(params=[p for p in platforms() if "servers" not in p.lacks], ids=lambda p: p.kind)
async def chat(request):
    async with request.param() as platform:
        yield platform
    assert platform.refusals == []


async def test_a_file_goes_in_and_after_an_approval_another_comes_back(orcalink, chat, model):
    await orcalink.up()
    command = "tr a-z A-Z < .orcalink/uploads/*/notes.txt > loud.txt"
    script = model.script(Shell(command), Call("send_file", {"path": "loud.txt"}), Say("Shouted."))
    await chat.say(script, files=[File("notes.txt", b"hello", "text/plain")])

    card = await chat.sees("tr a-z A-Z", seconds=60)
    if "buttons" in chat.lacks:
        await chat.say(re.search(r"[/!]approve \w+", card.text)[0])
    else:
        await chat.tap(await chat.sees(button="Allow"), "Allow")
    await chat.sees("60 out")
    await chat.sees("Allowed by ada")

    def files():
        return [(file.name, file.data) for shown in chat.shown for file in shown.files]

    assert await until("the file", files) == [("loud.txt", b"HELLO")]


async def test_the_project_is_browsed_with_buttons_or_numbers(orcalink, chat):
    (orcalink.project / "docs").mkdir()
    (orcalink.project / "docs/说明.md").write_text("读我")
    await orcalink.up()
    await chat.say("!file “docs”")
    if "buttons" in chat.lacks:
        await chat.sees("说明.md")
        await orcalink.delivered("up")
        await chat.say("1")
    else:
        await chat.tap(await chat.sees(button="说明.md"), "说明.md")
    [shown] = await until("the file", lambda: [shown for shown in chat.shown if shown.files])
    assert shown.files[0].data.decode() == "读我"
