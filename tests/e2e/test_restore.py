"""A backup taken while work was pending, restored after that work was done."""

import asyncio
import re
import sqlite3
from contextlib import closing

import pytest

from tests.support.deployment import ORCALINK
from tests.support.model import Say, Shell
from tests.support.waiting import until

pytestmark = pytest.mark.slow

WAIT_FOR_GO = "echo first >> proof; until [ -e go ]; do sleep 0.1; done"


@pytest.fixture(autouse=True)
def unasked(orcalink):
    """So that nothing but the restore stands between old work and its running again."""
    orcalink.host |= {"mode": "full", "max_mode": "full"}


async def care(orcalink, part, *arguments):
    """Run a command with a part's settings, beside the part itself."""
    process = await asyncio.create_subprocess_exec(
        *(ORCALINK, *arguments, "--config", orcalink.folder / f"{part}.toml"),
        cwd=orcalink.folder,
        env=orcalink.environment,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    return (await process.communicate())[0].decode()


def count(orcalink, part, side, rows):
    with closing(sqlite3.connect(orcalink.folder / f"data/{part}/{side}/{side}.db")) as store:
        return store.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]


async def go_back(orcalink, part):
    await orcalink.kill(part)
    assert "Restored" in await care(orcalink, part, "restore", "old.zip")
    orcalink.start(part)


async def all_before_is_over(chat):
    """A session's turns run in order."""
    mark = len(chat.shown)
    await chat.say(f"/sh echo mark-$(({mark}))-end")
    await chat.sees(f"mark-{mark}-end", seconds=60)


async def test_a_restored_host_reruns_no_turn_and_forgets_always(orcalink, chat, model):
    await orcalink.apart()
    await until("the link", lambda: "laptop is online" in orcalink.log("gateway"), 60)
    await chat.say("/mode ask")
    await chat.say(model.script(Shell("touch granted"), Say("Touched.")))
    await chat.tap(await chat.sees(button="Always", seconds=60), "Always")
    await chat.sees("Touched.")
    await chat.say("/mode full")
    await chat.say(f"/sh {WAIT_FOR_GO}")
    await chat.say("/sh echo second >> proof")
    await until("the first to run", lambda: orcalink.read("proof"))
    await until("the queue", lambda: count(orcalink, "host", "host", "turns WHERE state='queued'"))
    assert "Backed up the host" in await care(orcalink, "host", "backup", "old.zip")
    assert "Stop it" in await care(orcalink, "host", "restore", "old.zip")
    (orcalink.project / "go").touch()
    await all_before_is_over(chat)

    await go_back(orcalink, "host")
    await until("the link", lambda: orcalink.log("gateway").count("laptop is online") == 2, 60)
    await chat.say("/sh touch unasked")
    await chat.tap(await chat.sees("touch unasked", button="Deny", seconds=60), "Deny")
    await chat.say("/mode full")
    await all_before_is_over(chat)

    assert orcalink.read("proof") == "first\nsecond\n"
    assert not chat.showing(button="Resume")
    await chat.say("/mode ask")
    await chat.say(model.script(Shell("touch granted"), Say("Again.")))
    await chat.sees("touch granted", button="Allow", seconds=60)


async def test_a_restored_gateway_repeats_no_order_and_revives_no_invite(orcalink, chat):
    await orcalink.apart()
    await until("the link", lambda: "laptop is online" in orcalink.log("gateway"), 60)
    await all_before_is_over(chat)
    await orcalink.kill("host")
    await until("its absence", lambda: "laptop is offline" in orcalink.log("gateway"))
    await chat.say("/sh echo once >> proof")
    await chat.say("/mode full")
    await chat.say("/pair")
    await until("a second invite", lambda: len(chat.showing("orcalink pair")) == 2)
    invite = re.search(r"orcalink pair (\S+)", chat.showing("orcalink pair")[-1].text)[1]
    assert "Backed up the gateway" in await care(orcalink, "gateway", "backup", "old.zip")

    orcalink.configure("other", {"host": orcalink.host | {"name": "desktop"}})
    orcalink.start("host")
    await all_before_is_over(chat)
    assert "serves ada" in await care(orcalink, "other", "pair", invite)
    # So long passes that the host has forgotten all of it.
    await orcalink.kill("host")
    with closing(sqlite3.connect(orcalink.folder / "data/host/host/host.db")) as store:
        store.executescript("DELETE FROM receipts; DELETE FROM turns; DELETE FROM journal")

    await go_back(orcalink, "gateway")
    orcalink.start("host")
    await chat.tap(await chat.sees(button="Keep laptop", seconds=60), "Keep laptop")
    await chat.sees("Still wanted?", seconds=60)
    await chat.sees("too old to send now")
    await all_before_is_over(chat)

    assert orcalink.read("proof") == "once\n"
    assert count(orcalink, "host", "host", "receipts") == 1  # the last prompt's
    assert count(orcalink, "gateway", "gateway", "invites") == 0


async def test_both_restored_void_an_approval_that_was_open(orcalink, chat, model):
    orcalink.host["mode"] = "ask"
    await orcalink.up()
    await chat.say(task := model.script(Shell("echo ran >> proof"), Say("Finished.")))
    card = await chat.sees(button="Allow", seconds=60)
    assert "the gateway and the host" in await care(orcalink, "up", "backup", "old.zip")
    buttons = dict(card.buttons)
    await chat.tap(card, "Allow")
    await chat.sees("Finished.")

    await go_back(orcalink, "up")
    await chat.sees("probably restored", button="Resume", seconds=60)
    await chat.press(card, buttons["Allow"])
    await chat.sees("already settled")
    await chat.say("/mode full")
    await all_before_is_over(chat)

    assert (orcalink.read("proof"), model.starts(task)) == ("ran\n", 1)
