"""Three people, two workstations and two platforms."""

import re

import pytest

from tests.support.model import Say, Shell
from tests.support.platforms.slack import Slack
from tests.support.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture
async def slack():
    async with Slack() as platform:
        yield platform


async def test_sharing_two_person_approval_revocation_and_restore(
    slack, orcalink, chat, model, tmp_path
):
    carol, blog = slack.other_user, tmp_path / "blog"
    blog.mkdir()
    orcalink.gateway["channels"]["slack"] = slack.settings()
    orcalink.gateway["people"] |= {
        "bob": {"accounts": [f"slack:{slack.user}"]},
        "carol": {"accounts": [f"slack:{carol}"]},
    }
    rule = {
        "match": "$ tee",
        "people": ["ada", "bob", "carol"],
        "count": 2,
        "requester_counts": False,
    }
    orcalink.host["projects"]["shop"] = {"path": str(orcalink.project), "approvals": [rule]}
    await orcalink.apart()
    tower = {"name": "tower", "projects": {"blog": str(blog)}, "mode": "full", "max_mode": "full"}
    orcalink.configure("tower", {"host": orcalink.host | tower})
    await slack.say("!pair")
    await orcalink.join("tower", slack)

    # Ada, though an admin, has no way onto Bob's workstation. She shares hers with him.
    await until("both workstations", lambda: orcalink.log("gateway").count("is online") == 2, 60)
    await chat.say("/host tower")
    await chat.sees("names no one workstation")
    await chat.say("/share bob shop 2h")
    await slack.sees("ada shares a project with you")
    await slack.say("!host laptop")

    # Bob's command needs two others, and the gateway dies between them.
    await slack.say(deploy := model.script(Shell("echo ran | tee -a proof"), Say("Deployed.")))
    adas = await chat.sees("bob's agent asks", button="Allow", seconds=60)
    code = re.search(r"code (\w+)", adas.text)[1]
    await chat.tap(adas, "Allow")
    card = await slack.sees("1 of 2", button="Allow")
    orcalink.configure("backup", orcalink.gateway | {"data_dir": str(tmp_path / "data/gateway")})
    await orcalink.run("backup", "backup", tmp_path / "old.backup")
    await orcalink.kill("gateway")
    orcalink.start("gateway")
    await until("Slack again", lambda: orcalink.log("gateway").count("slack: receiving") == 2, 60)
    assert orcalink.read("proof") == ""
    await slack.tap(card, "Allow", user=carol)
    await slack.sees("Deployed.")
    await chat.sees("Allowed by ada, carol")

    # An old backup knows that request as open. It runs nothing again.
    await orcalink.kill("gateway")
    await orcalink.run("backup", "restore", tmp_path / "old.backup")
    orcalink.start("gateway")
    await until("Slack again", lambda: orcalink.log("gateway").count("slack: receiving") == 3, 60)
    await chat.tap(await chat.sees(button="Keep all 4", seconds=60), "Keep all 4")
    await chat.sees("Everyone is either kept or removed")
    await slack.say(f"!approve {code}", user=carol)
    await slack.sees("already settled")

    # Ending the share stops Bob's turn on the laptop, and revoking the tower stops his own.
    await slack.say(model.script(Shell("touch started; sleep 600")))
    await chat.tap(await chat.sees("sleep 600", button="Allow", seconds=60), "Allow")
    await until("the command", (orcalink.project / "started").exists)
    await chat.say("/share bob off")
    await slack.sees("Stopped")
    await slack.say("!host tower")
    await slack.say("!sh touch started; sleep 600")
    await until("the command", (blog / "started").exists)
    await chat.say("/host revoke bob/tower")
    await chat.tap(await chat.sees(button="Revoke"), "Revoke")
    await slack.sees("tower was revoked")
    assert await orcalink.exits("tower") == 1

    assert not orcalink.working_in_project(blog)
    assert (orcalink.read("proof"), model.starts(deploy)) == ("ran\n", 1)
