"""Teams of the real Claude Code, Codex and Pi, run from Telegram."""

import pytest

from tests.host_agent.features.review.repository import Repository
from tests.support.agents import codex, pi
from tests.support.model import Call, Hold, Say, Shell
from tests.support.waiting import until

pytestmark = pytest.mark.slow


def hire(**tasks):
    workers = [
        {"label": label, "role": "developer", "agent": agent, "initial_task": task}
        for label, (agent, task) in tasks.items()
    ]
    return Call("create_workers", {"workers": workers})


async def test_claude_leads_codex_and_pi_through_a_conflict_to_a_merge(orcalink, chat, model):
    repo = Repository.create(orcalink.project, {"price.py": "TOTAL = 1\n"})
    home = orcalink.folder / "home"
    orcalink.host |= {"mode": "full", "max_mode": "full"}
    orcalink.host["harnesses"] |= {"codex": codex.table(model, home), "pi": pi.table(model, home)}
    orcalink.host["projects"]["shop"] = {"path": str(repo.folder), "check": "grep TOTAL price.py"}
    await orcalink.up()

    merge_tax, merge_tip = (Call("merge_worker", {"worker_id": x}) for x in ("tax", "tip"))
    finish = model.script(merge_tip, Call("end_team"), Say("Both are in."))
    # The host's own message about the conflict names no script.
    model.script_for("conflict markers", Shell("echo 'TOTAL = 5' > price.py"), Say(finish))
    first, second = model.script(merge_tax, Say("Tax is in.")), model.script(merge_tip, Say(" "))
    holds = Hold(), Hold()
    tax = model.script(
        Shell("echo 'TOTAL = 2' > price.py"),
        holds[0],
        Call("send_to_lead", {"message": first}),
        Say("Reported."),
    )
    tip = model.script(
        Shell("echo 'TOTAL = 3' > price.py"), Call("read_board"), holds[1], Say(second)
    )
    await chat.say("/team " + model.script(hire(tax=("codex", tax), tip=("pi", tip)), Say(" ")))
    await until("both to be at work", lambda: all(hold.reached for hold in holds), 90)
    await chat.sees("tax · codex · working")
    await chat.tap(await chat.sees("tip · pi · working", button="View tip"), "View tip")
    await chat.sees("echo 'TOTAL = 3'", button="Close")
    holds[0].release()
    await chat.sees("Tax is in.", seconds=60)
    holds[1].release()

    final = await chat.sees("The team has finished", button="Merge into main", seconds=90)
    assert "Not merged: a conflict in:\nprice.py" in model.heard("result")
    assert chat.showing("Both are in.") and not chat.showing("Reported.")
    assert [model.starts(tag) for tag in (first, second, finish)] == [1, 1, 1]
    assert orcalink.read("price.py") == "TOTAL = 1\n"
    await chat.tap(final, "Merge into main")
    await chat.sees("into main")
    assert orcalink.read("price.py") == "TOTAL = 5\n"


@pytest.mark.parametrize("reboots", [False, True])
async def test_a_killed_host_loses_no_report_queued_message_or_edit(orcalink, chat, model, reboots):
    repo = Repository.create(orcalink.project, {"price.py": "TOTAL = 1\n"})
    await orcalink.up()
    report = Call("send_to_lead", {"message": "The first half is done"})
    task = model.script(Shell("echo once >> log"), report, working := Hold(), Say("Went on."))
    queued = model.script(Say("The second task ran"))
    more = Call("send_to_worker", {"worker_id": "api", "message": queued})
    await chat.say("/team " + model.script(hire(api=("claude", task)), more, busy := Hold()))
    asking = await chat.sees("echo once", button="Allow", seconds=90)
    assert "api · laptop" in asking.text
    await chat.tap(asking, "Allow")
    await until("the report and the queued message", lambda: working.reached and busy.reached, 60)

    await (orcalink.reboot if reboots else orcalink.kill)("up")
    model.script_for("<worker_report", Say("Read."))
    working.release()
    busy.release()
    orcalink.start("up")
    await until("the last report", lambda: "The second task ran" in model.heard("user"), 90)
    assert "The first half is done" in model.heard("user")
    assert ("cut off" in model.heard("user")) == reboots
    assert model.starts(queued) == 1
    logs = [tree.folder / "log" for tree in repo.worktrees()]
    assert [log.read_text() for log in logs if log.exists()] == ["once\n"]
