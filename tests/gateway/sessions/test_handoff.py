"""A guest's card with buttons for the owner reaches the owner, and follows what they decide."""

import pytest

from gateway.store import tables
from gateway.upkeep import retention
from host_agent.api import events, plan, review, team, worktree
from host_agent.api.invokes import Prompt
from host_agent.api.spending import RaiseBudget
from host_agent.api.values import Changes, FileChange, Problem, Setup, Share
from tests.gateway.features.plans.test_plan import changed
from tests.gateway.features.teams.test_team import TEAM, write
from tests.support.memory_channel import ADA, BOB
from tests.support.waiting import until

CHANGES = Changes(files=(FileChange(path="a.py", added=1, removed=0),))
ENDED = TEAM.model_copy(update={"state": "ended", "changes": CHANGES})
SPENT = Problem(
    code="day_budget_stopped",
    values={"budget": "day_usd", "limit": "$5", "more": "$5", "ceiling": "2026-01-01:5.0"},
)


@pytest.fixture(autouse=True)
async def shared(office, chat):
    await chat.say("/help")
    await office.share(Share(project="shop", person="bob", rights=("prompt",)))


async def card_of(chat, who, text):
    def look():
        return [each for each in chat.showing(text) if each.to.chat == who.id]

    return (await until(f"{text!r} for {who.name}", look))[-1]


async def finished_team(chat, host, who=BOB):
    await chat.say("/team Ship it", who)
    prompt = await host.gets(Prompt)
    await write(host, prompt, team.TeamChanged(team=ENDED))
    return prompt


@pytest.mark.parametrize("who", [ADA, BOB])
async def test_no_card_asks_for_a_teams_merge_once_it_has_happened(office, chat, host, who):
    prompt = await finished_team(chat, host, who)
    if who is BOB:
        guests = await card_of(chat, BOB, "ada, who owns the workstation, has been asked")
        assert list(guests.buttons) == ["Diff", "Withdraw"]
    host.replies[team.MergeTeam] = worktree.Merged(into="main", changes=CHANGES)
    await chat.press(await card_of(chat, ADA, "The team has finished"), "Merge")
    assert (await host.gets(team.MergeTeam)).session == prompt.session
    await card_of(chat, who, "Merged into main by ada")

    host.replies[team.ShowTeam] = team.TeamShown(team=ENDED)
    await write(host, prompt, team.TeamChanged(team=ENDED))
    await chat.say("/team", who)
    await host.gets(team.ShowTeam)
    await office.settled()
    cards = chat.showing("The team has finished")
    assert len(cards) == (3 if who is BOB else 2) and not chat.showing("press Merge")
    assert all(list(each.buttons) == ["Diff"] for each in cards)


@pytest.mark.parametrize(("who", "label"), [(BOB, "Withdraw"), (ADA, "Decline")])
async def test_either_side_can_turn_it_down_even_once_the_share_has_ended(
    office, chat, host, who, label
):
    await finished_team(chat, host)
    card = await card_of(chat, who, "The team has finished")
    await office.share()
    await chat.press(card, label, who)
    for each in (ADA, BOB):
        assert list((await card_of(chat, each, "Nothing was changed")).buttons) == ["Diff"]


async def test_a_raised_budget_lets_the_guests_turn_go_on_as_the_guest(office, chat, host):
    prompt = await office.running(sender=BOB)
    await host.write(prompt, events.TurnEnded(outcome="stopped", problem=SPENT))
    assert list((await card_of(chat, BOB, "has been asked")).buttons) == ["Withdraw"]
    await chat.press(await card_of(chat, ADA, "bob's work"), "Raise and go on")
    assert (await host.gets(RaiseBudget)).ceiling == "2026-01-01:5.0"
    resumed = await host.gets(Prompt)
    assert (resumed.actor.person, resumed.resumes) == ("bob", prompt.key)
    for each in (ADA, BOB):
        assert not (await card_of(chat, each, "ada raised the budget")).buttons
    await host.answer(resumed, "All finished")
    assert (await chat.sees("All finished")).to.chat == BOB.id


async def test_the_owner_hears_of_a_guests_plan_only_where_they_are_needed(office, chat, host):
    await chat.say("/plan Ship it", BOB)
    order = await host.gets(plan.StartPlan)
    made = events.SessionChanged(setup=Setup(project="shop"), folder="/w", parent=order.session)
    await host.write(order.model_copy(update={"session": "w"}), made)
    await host.write(order, changed("paused", "pending", problem=SPENT, pauses=1))
    assert "Raise and go on" not in (await card_of(chat, BOB, "has been asked")).buttons
    await chat.press(await card_of(chat, ADA, "bob's work"), "Raise and go on")
    assert (await host.gets(plan.ContinuePlan)).raises == "day_usd"
    await host.write(order, changed("working", "pending", pauses=1))
    assert not (await card_of(chat, ADA, "has gone on")).buttons

    await host.write(order, changed("paused", "pending", pauses=2))
    await host.write(order, changed("ended", "checked", changes=CHANGES, branch="p", pauses=2))
    host.replies[worktree.Merge] = worktree.Merged(into="main", changes=CHANGES)
    await chat.press(await card_of(chat, ADA, "The plan is done"), "Merge")
    assert list((await card_of(chat, BOB, "Merged into main by ada")).buttons) == ["Diff"]
    await office.settled()
    assert len(chat.showing("bob's work")) == 2 and not chat.showing("press Merge")


async def test_a_guests_worktree_has_one_card_with_the_owner(office, chat, host):
    for text in ("First", "Second"):
        prompt = await office.running(sender=BOB)
        placed = events.SessionChanged(setup=Setup(project="shop", branch="tax"), folder="/w")
        await host.write(prompt, placed)
        await host.answer(prompt, text, changes=CHANGES)
        assert "Merge" not in (await card_of(chat, BOB, text)).buttons
    await office.settled()
    (owners,) = chat.showing("bob's work")
    host.replies[worktree.Merge] = worktree.Merged(into="main", changes=CHANGES)
    await chat.press(owners, "Merge")
    await until("both to say so", lambda: len(chat.showing("Merged into main by ada")) == 3)


async def test_the_owner_undoes_only_what_the_guest_asked_about(office, chat, host):
    async def work(text):
        await host.answer(await office.running(sender=BOB), text, changes=CHANGES)
        await chat.sees(text)

    await work("First")
    await chat.say("/undo", BOB)
    early = await card_of(chat, ADA, "Undo the last changes")
    await work("Second")
    await chat.press(early, "Undo")
    await chat.sees("another turn since")
    assert not host.got(review.Undo)
    await chat.say("/undo", BOB)
    await office.settled()
    host.replies[review.Undo] = review.Undone(changes=CHANGES)
    await chat.press(await card_of(chat, ADA, "Undo the last changes"), "Undo")
    await card_of(chat, BOB, "Undone by ada")


async def test_undo_on_a_guests_result_asks_the_owner_about_that_turn(office, chat, host):
    await host.answer(prompt := await office.running(sender=BOB), "First", changes=CHANGES)
    await chat.press(await chat.sees("First"), "Undo", BOB)
    host.replies[review.Undo] = review.Undone(changes=CHANGES, turn=prompt.key)
    await chat.press(await card_of(chat, ADA, "Undo the last changes"), "Undo")
    undo = await host.gets(review.Undo)
    assert (undo.actor.person, undo.confirms) == ("ada", prompt.key)
    assert not (await card_of(chat, BOB, "Undone by ada")).buttons


async def test_what_was_asked_of_an_owner_is_forgotten_with_its_session(office, chat, host):
    prompt = await finished_team(chat, host)
    await card_of(chat, BOB, "has been asked")
    await host.answer(prompt, "Shipped")
    await chat.sees("Shipped")
    await office.settled()
    topics = tables.notes.keyed("session:")
    await office.store.run(retention.prune)
    assert await office.store.run(tables.notes.count, topics) == 1

    office.ahead = retention.SESSION_SECONDS + retention.DAY
    await office.store.run(retention.prune)
    assert await office.store.run(tables.notes.count, topics) == 0
