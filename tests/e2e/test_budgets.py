"""Budgets, from Telegram to the real Claude Code. Each call to the model uses 120 tokens."""

import pytest

from tests.support.model import Call, Hold, Say, Shell
from tests.support.waiting import until

pytestmark = pytest.mark.slow
RAISE = "Raise and go on"


async def test_a_budget_stops_a_turn_and_is_raised_and_the_work_goes_on(orcalink, chat, model):
    orcalink.host |= {"mode": "full", "max_mode": "full", "budgets": {"session_tokens": 1100}}
    await orcalink.up()
    await chat.say(model.script(Say("Warm.")))
    await chat.sees("Warm.")
    await chat.say(model.script(*(Shell(f"echo {n} >> proof") for n in range(5)), Say("Halfway.")))
    await chat.sees("Halfway.")
    # A tool may start before its call's usage is known, so these need no approval either way.
    looks = Call("Glob", {"pattern": "*"}), Call("Glob", {"pattern": "p*"})
    lasts = Shell("touch last1"), Shell("touch last2")
    await chat.say(model.script(*looks, *lasts, Say("All done.")))
    await chat.sees("is 80% used")
    await chat.sees("is 90% used")

    stopped = await chat.sees("This session's budget (1,100 tokens) is used up", button=RAISE)
    assert "300 in" in stopped.text and "$0.00" in stopped.text
    assert orcalink.read("proof").count("\n") == 5
    assert not list(orcalink.project.glob("last*"))
    await chat.tap(stopped, RAISE)
    await chat.sees("All done.")
    assert (orcalink.project / "last2").exists()

    await chat.say("/usage")
    report = await chat.sees("By project")
    assert "ada 1.8k tokens" in report.text and "unknown" not in report.text
    files = await until("the chart", lambda: [file for each in chat.shown for file in each.files])
    assert files[0].data.startswith(b"\x89PNG")


async def test_what_a_killed_host_had_spent_still_counts(orcalink, chat, model):
    orcalink.host |= {"mode": "full", "max_mode": "full"}
    await orcalink.up()
    await chat.say(model.script(Shell("true"), Shell("touch reached; sleep 300"), Hold()))
    await until("the command", (orcalink.project / "reached").exists)
    await chat.sees("sleep 300")
    await orcalink.reboot("up")
    orcalink.host["budgets"] = {"day_tokens": 100}
    await orcalink.up()
    assert " in, " in (await chat.sees("Interrupted", seconds=60)).text

    await chat.say(refused := model.script(Say("Within the budget.")))
    card = await chat.sees("Your budget for today (100 tokens) is used up", button=RAISE)
    assert model.starts(refused) == 0
    await chat.tap(card, RAISE)
    await chat.sees("Within the budget.")
