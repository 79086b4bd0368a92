"""From a Telegram message to the real Claude Code and back."""

import stat

import aiohttp
import pytest

from tests.support.harnesses import MODEL_KEY
from tests.support.model import Call, Fail, Hold, Say, Shell, Write
from tests.support.waiting import until

pytestmark = pytest.mark.slow


async def test_a_task_is_approved_denied_and_answered(orcalink, chat, model):
    await orcalink.up()
    notes = orcalink.project / "notes.txt"
    steps = Write(notes, "List<T> & more\n"), Shell("echo ran >> proof"), Say("**注意：**done @all")
    await chat.say(model.script(*steps))

    await chat.tap(await chat.sees("+List<T> & more", button="Allow"), "Allow")
    await chat.sees("Allowed by ada")
    await chat.tap(await chat.sees("echo ran >> proof", button="Deny"), "Deny")
    result = await chat.sees("60 out")

    assert "注意：done" in result.text and "laptop · shop" in result.text and "$" in result.text
    assert not result.live and chat.receipts
    assert (orcalink.read("notes.txt"), orcalink.read("proof")) == ("List<T> & more\n", "")
    await until("the progress card to go", lambda: not chat.showing(button="Stop"))
    assert "stop" in chat.menus[""] and "stop" in chat.menus["zh"]
    assert chat.refusals == []


async def test_a_question_is_answered_in_a_forum_topic(orcalink, chat, model):
    await orcalink.up()
    options = [{"label": name, "description": "A database"} for name in ("SQLite", "Postgres")]
    question = {"question": "Which?", "header": "Store", "multiSelect": False, "options": options}
    script = model.script(Call("AskUserQuestion", {"questions": [question]}), Say("Noted."))
    said = await chat.say(script, group=chat.group, thread=chat.thread)
    await chat.tap(await chat.sees(button="Postgres"), "Postgres")
    assert (await chat.sees("Noted.")).address == said.address
    assert "Postgres" in model.heard("result")


async def test_stop_ends_the_whole_tree_and_the_session_goes_on(orcalink, chat, model):
    orcalink.host |= {"mode": "full", "max_mode": "full"}
    await orcalink.up()
    await chat.say(model.script(Shell("setsid sleep 600 & touch started; sleep 600")))
    await chat.say(queued := model.script(Say("Never.")))
    await until("the command", (orcalink.project / "started").exists)
    await chat.tap(await chat.sees(button="Stop"), "Stop")
    await chat.sees("Stopped")
    assert not [p for p in orcalink.working_in_project() if "sleep" in str(p.info["cmdline"])]

    await chat.say(model.script(Fail(401)))
    await chat.sees("Failed")
    await chat.say(model.script(Say("Still here.")))
    await chat.sees("Still here.")
    assert model.starts(queued) == 0


async def test_a_flood_wait_an_outage_and_a_repeat_lose_and_repeat_nothing(orcalink, chat, model):
    await orcalink.up()
    paragraphs = [f"Part {number}: " + "**word** `x<y` " * 40 + "end" for number in range(16)]
    script = model.script(hold := Hold(), Say("\n\n".join(paragraphs)))
    await chat.say(script)
    await chat.redeliver()
    await chat.sees(button="Stop")
    chat.down = True
    hold.release()
    await until("a send to fail", lambda: "Cannot send" in orcalink.log("up"))
    async with aiohttp.request("GET", f"http://127.0.0.1:{orcalink.port}/healthz") as health:
        assert (health.status, (await health.json())["failing"]) == (503, ["telegram"])
    chat.throttle(2)
    chat.down = False

    await chat.sees("20 out", seconds=60)
    await until("the progress card to go", lambda: not chat.showing(button="Stop"))
    assert [len(chat.showing(f"Part {number}:")) for number in range(16)] == [1] * 16
    assert model.starts(script) == 1
    assert chat.token not in orcalink.log("up")


async def test_secrets_reach_no_agent_card_or_other_user(orcalink, chat, model):
    orcalink.host |= {"mode": "full", "max_mode": "full"}
    orcalink.environment["BOT_TOKEN"] = chat.token
    orcalink.gateway["channels"]["telegram"]["token"] = "${BOT_TOKEN}"
    await orcalink.up()
    await chat.say(model.script(Shell("env"), Say(f"Found {chat.token} and {MODEL_KEY}. End.")))
    result = await chat.sees("End.")
    assert "HOME=" in model.heard("result") and chat.token not in model.heard("result")
    assert chat.token not in result.text and MODEL_KEY not in result.text

    data = orcalink.folder / "data/up"
    stored = [data, *data.rglob("*")]
    assert len(stored) > 8
    assert [path for path in stored if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
