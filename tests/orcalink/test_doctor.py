"""`orcalink doctor`, beside parts that run and parts that do not."""

import re

import pytest

from tests.support.deployment import Deployment
from tests.support.model import Say, Shell
from tests.support.platforms.wecom import WeCom
from tests.support.terminal import scripted
from tests.support.waiting import free_port, until

pytestmark = pytest.mark.slow


async def doctor(orcalink, part):
    return await scripted(orcalink, "doctor", "--config", orcalink.folder / f"{part}.toml")


def failures(text):
    return dict(re.findall(r"^fail  (.+?): (.*)", text, re.MULTILINE))


async def test_a_running_turn_its_link_and_its_poller_are_left_alone(orcalink, chat, model):
    await orcalink.up()
    waits = Shell("touch began; until [ -e go ]; do sleep 0.1; done")
    await chat.say(model.script(waits, Say("Went on.")))
    await chat.tap(await chat.sees(button="Allow", seconds=60), "Allow")
    await until("the command", (orcalink.project / "began").exists)

    code, text = await doctor(orcalink, "up")
    assert code == 0
    passed = re.findall(r"^ok    (.+?):", text, re.MULTILINE)
    assert {"settings", "gateway", "telegram", "link", "host store", "claude", "git"} <= set(passed)
    (orcalink.project / "go").touch()
    await chat.sees("Went on.")
    assert orcalink.log("up").count("Linked to the gateway") == 1
    assert "polling" not in orcalink.log("up")


async def test_a_bot_with_one_connection_keeps_it(tmp_path, model):
    async with WeCom() as wecom:
        orcalink = Deployment(tmp_path, model, wecom)
        try:
            await orcalink.up()
            assert (await doctor(orcalink, "up"))[0] == 0
            assert wecom.subscriptions == 1
        finally:
            await orcalink.close()


async def test_every_fault_gets_a_line_with_its_fix(orcalink, chat):
    orcalink.gateway["channels"]["telegram"]["token"] = "4242:wrong"
    orcalink.gateway["people"]["ada"]["accounts"] = []
    orcalink.host["projects"]["gone"] = str(orcalink.folder / "gone")
    orcalink.host["harnesses"]["claude"]["command"] = "no-such-claude"
    orcalink.host["services"] = {"llama": {"url": f"http://127.0.0.1:{free_port()}"}}
    orcalink.environment["PATH"] = str(orcalink.folder)
    orcalink.configure("up", orcalink.gateway | {"host": orcalink.host})
    code, text = await doctor(orcalink, "up")
    chat.refusals.remove("getme: Unauthorized")
    fixes = {
        "telegram": "@BotFather",
        "people": "orcalink init",
        "claude": "correct `command`",
        "git": "Install it",
        "service llama": "Start it",
        "project gone": "orcalink project remove",
    }
    assert code == 1
    assert failures(text).keys() == fixes.keys()
    assert all(fix in failures(text)[subject] for subject, fix in fixes.items())


async def test_a_wrong_table_does_not_hide_the_others(orcalink):
    orcalink.configure("up", orcalink.gateway | {"host": {"mdoe": "ask"}})
    code, text = await doctor(orcalink, "up")
    assert code == 1
    assert "Did you mean mode?" in failures(text)["settings"]
    assert "ok    telegram" in text


async def test_the_link_is_checked_whether_or_not_the_host_runs(orcalink):
    await orcalink.apart()
    await until("the link", lambda: "Linked" in orcalink.log("host"), 60)
    await orcalink.kill("host")
    assert "ok    link: The gateway is at" in (await doctor(orcalink, "host"))[1]
    await orcalink.kill("relay")
    assert "Cannot reach the relay" in failures((await doctor(orcalink, "host"))[1])["link"]
    assert "relay_url" in failures((await doctor(orcalink, "gateway"))[1])["relay"]
    orcalink.start("host")
    await until("the host", lambda: "Retrying" in orcalink.log("host"), 60)
    assert "has no link" in failures((await doctor(orcalink, "host"))[1])["link"]
