"""`/plan`, `/revise`, and the cards of a plan."""

import pytest

from host_agent.api import events, review, worktree
from host_agent.api import plan as api
from host_agent.api.invokes import Decide
from host_agent.api.terminal import StopTerminals
from host_agent.api.values import (
    Action,
    Changes,
    FileChange,
    PlannedStep,
    Problem,
    Proposal,
    Setup,
)
from tests.support.memory_channel import MemoryChannel
from tests.support.waiting import until

TRICKY = "echo '```' <b> *x*\n\u202erm -rf  build"
PROPOSAL = Proposal(
    goal="Ship it",
    steps=(
        PlannedStep(desc="Add **tax**", expected="Taxed", verify=TRICKY, new=True),
        PlannedStep(desc="Explain " * 50, expected="The README explains it"),
    ),
    changed=True,
    dropped=(PlannedStep(desc="Old", expected="Old", verify="pytest -q"),),
)


def changed(phase, *states, **more):
    steps = [api.StepView(desc=f"Step {n}.", state=state) for n, state in enumerate(states, 1)]
    view = api.PlanView(id="p1", goal="Ship it", phase=phase, steps=steps, workshop="w", **more)
    return events.FeatureEvent(**api.PlanChanged(plan=view).model_dump())


async def started(chat, host, **where):
    """The order, and what stands for a turn of the plan's own session."""
    await chat.say("/plan Ship it", **where)
    order = await host.gets(api.StartPlan)
    turn = order.model_copy(update={"session": "w", "key": "t1"})
    made = events.SessionChanged(setup=Setup(), folder="/w", parent=order.session, label="plan")
    await host.write(turn, made, events.TurnStarted())
    return order, turn


async def test_the_request_shows_each_check_exactly_and_can_be_revised(office, host):
    await office.restart(chat := MemoryChannel(dialogs=True))
    order, turn = await started(chat, host)
    action = Action(kind="plan", tool="submit_plan", detail="All of it")
    asked = events.ApprovalAsked(request="r1", action=action, plan=PROPOSAL, seconds=60)
    await host.write(turn, asked)
    card = await chat.sees("The plan has changed")
    commands = [block.text for block in card.card.body if block.node == "code"]
    assert commands == [TRICKY.replace("\u202e", "\\u202e"), "pytest -q"]
    for said in ("Add **tax** (new check)", "Judged by: The README", "No longer", "plan.md"):
        assert said in card.text

    await chat.press(card, "Revise", text="Fewer\nsteps")
    await chat.say("／Revise： Fewer\nsteps")
    for _ in range(2):
        revise = await host.gets(api.RevisePlan)
        assert (revise.session, revise.request) == (order.session, "r1")
        assert revise.text == "Fewer\nsteps"
    await chat.say("/stop")
    await host.gets(api.StopPlan)
    await chat.press(card, "Allow")
    assert (await host.gets(Decide)).verdict == "allow"
    await host.write(turn, events.RequestSettled(request="r1", settlement="answered", by="ada"))
    await chat.sees("Sent back by ada")
    await chat.press(card, "Revise", text="Too late")
    await chat.sees("already settled")


async def test_one_checklist_stays_live_until_the_plan_needs_a_person(chat, host):
    order, _ = await started(chat, host)
    await host.write(order, changed("working", "pending", "pending"))
    await chat.sees("0 of 2 passed")
    long = ["checked"] * 11 + ["judged"] + ["pending"] * 18
    await host.write(order, changed("working", *long, repair=1, most_repairs=2, activity="Bash ls"))
    live = await chat.sees("Repair 1 of 2")
    assert len(chat.showing("Plan: Ship it")) == 1
    for said in ("8 more passed", "Step 12. (judged, not checked)", "Bash ls", "13 more to do"):
        assert said in live.text
    await chat.press(live, "Stop")
    assert (await host.gets(api.StopPlan)).plan == "p1"
    await chat.say("/stop")
    await host.gets(api.StopPlan)

    why = {"problem": Problem(code="plan_exhausted"), "failure": "Exit code 1.", "pauses": 3}
    await host.write(order, changed("paused", "checked", "pending", **why))
    paused = await chat.sees("still fails after repairs")
    assert "Exit code 1." in paused.text and paused.card.kind == "request"
    await chat.press(paused, "Revise")  # where there are no dialogs
    await chat.sees("Write /revise")
    await chat.press(paused, "Continue")
    assert (await host.gets(api.ContinuePlan)).pause == 3
    await chat.say("/plan End.")
    await host.gets(api.EndPlan)
    await host.write(order, changed("checking", "checked", "pending", pauses=3))
    assert not (await chat.sees("The plan has gone on")).buttons
    await chat.sees("Checking")

    values = {"budget": "day_usd", "limit": "$5", "more": "$5"}
    spent = Problem(code="day_budget_stopped", values=values)
    await host.write(order, changed("paused", "checked", "pending", problem=spent, pauses=4))
    await chat.press(await chat.sees("is used up"), "Raise and go on")
    assert (await host.gets(api.ContinuePlan)).raises == "day_usd"


async def test_the_last_card_reviews_the_plans_own_worktree(chat, host):
    order, _ = await started(chat, host)
    changes = Changes(files=(FileChange(path="price.py", added=2, removed=1),))
    await host.write(order, changed("checking", "pending"))
    await chat.sees("Checking")
    await host.write(order, changed("ended", "checked", changes=changes, branch="orcalink/p"))
    final = await chat.sees("The plan is done")
    await until("the checklist to go", lambda: not chat.showing("Checking"))
    assert "price.py +2 −1" in final.text
    await chat.press(final, "Diff")
    diff = await host.gets(review.ShowDiff)
    assert (diff.session, diff.turn) == ("w", "p1")
    await chat.press(final, "Merge")
    assert (await host.gets(worktree.Merge)).session == "w"
    await chat.say("/stop")
    await chat.say("/revise")
    await chat.sees("what should change")
    assert not host.got(api.StopPlan)


@pytest.mark.parametrize("where", [{}, {"group": "team"}])
async def test_status_and_stop_know_of_what_runs_between_the_sessions_turns(chat, host, where):
    order, _ = await started(chat, host, **where)
    await host.write(order, events.SessionChanged(setup=Setup(), folder="/", terminals=["dev"]))
    await host.write(order, changed("paused", "pending"))
    await chat.sees("waiting for you")
    await chat.say("/status", **where)
    status = await chat.sees("Terminals left running")
    assert "dev · Ship it" in status.text and "plan · Ship it" in status.text
    await chat.say("/stop", **where)
    assert (await host.gets(StopTerminals)).session == order.session
    await chat.sees("terminals of this session were ended")


async def test_the_last_card_names_the_branches_with_work_that_was_given_up(chat, host):
    order, _ = await started(chat, host)
    await host.write(order, changed("ended", "pending", attempts=["orcalink/p-attempt-1"]))
    assert "orcalink/p-attempt-1" in (await chat.sees("kept on these branches")).text


async def test_words_about_the_plan_draft_no_other(office, chat, host):
    order, _ = await started(chat, host)
    await host.write(order, changed("paused", "pending", pauses=1))
    await chat.sees("waiting for you")
    said = ["go on", "merge it", "skip step 2", "Stop after this step.", "where are we", "mode off"]
    for each in said:
        await chat.say(f"/plan {each}")
    await chat.say("/plan revise use pytest")
    assert (await host.gets(api.RevisePlan)).text == "use pytest"
    await office.settled()
    assert len(chat.showing("Is this a goal")) == len(said) and len(host.got(api.StartPlan)) == 1
