"""`orcalink pair` on a workstation that has no settings."""

import re
import tomllib

import pytest

from tests.support.terminal import scripted, terminal
from tests.support.waiting import until

pytestmark = pytest.mark.slow


async def test_a_new_workstation_is_described_before_its_invite_is_spent(orcalink, chat):
    orcalink.configure("gateway", orcalink.gateway)
    orcalink.start("gateway")
    await chat.say("/pair")
    card = await chat.sees("orcalink pair", seconds=60)
    invite = re.search(r"orcalink pair (\S+)", card.text)[1]
    path = orcalink.folder / "home/.config/orcalink/orcalink.toml"
    (orcalink.folder / "home/my blog").mkdir(parents=True)

    code, text = await scripted(orcalink, "pair", invite, "--project", "nowhere")
    assert (code, path.exists()) == (1, False)
    assert "nowhere is not a folder" in text

    async with terminal(orcalink, "pair", invite, "--name", "desk") as pair:
        await pair.answer("A project folder", "")
        await pair.answer("Another", "“~/my blog” ")
        await pair.answer("Another", "")
        assert await pair.exits() == 0
    assert "desk now serves ada" in pair.text
    projects = {"shop": str(orcalink.project), "my-blog": "~/my blog"}
    host = {"name": "desk", "harness": "claude", "projects": projects}
    assert tomllib.loads(path.read_text()) == {"host": host}
    assert path.stat().st_mode & 0o777 == 0o600

    async with terminal(orcalink, "host"):
        await until("the host", lambda: "desk is online" in orcalink.log("gateway"), 90)
        await chat.say("/project")
        await chat.sees(button="my-blog")


async def test_a_wrong_invite_is_refused_before_any_question(orcalink):
    async with terminal(orcalink, "pair", "nonsense") as pair:
        assert await pair.exits() == 1
    assert "not an invite" in pair.text
