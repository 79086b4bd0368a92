"""A button acts on what its card shows, also long after."""

import pytest

from cards.card import Card
from gateway.delivery import desired
from gateway.features.usage.views import Raise
from gateway.sessions import sessions
from gateway.store import tables
from gateway.views.actions import RunCommand
from host_agent.api import team as api
from host_agent.api.events import TurnEnded
from host_agent.api.invokes import Configure, ListModels, Models, Prompt
from host_agent.api.spending import RaiseBudget
from host_agent.api.values import Model, Problem
from tests.gateway.features.teams.test_team import TEAM, started, write


async def stored_card(office, session, action):
    """With a button as the upgrade makes it of one that the first release stored."""

    def post(tx):
        to = sessions.audience(tx, tables.sessions.one(tx, session))
        desired.post(tx, to, Card("Long ago", buttons=((action.button("Old"),),)))

    await office.store.run(post)
    return await office.chat.sees("Long ago")


async def test_an_earlier_teams_card_leaves_the_present_team_alone(office, chat, host):
    prompt, old = await started(chat, host)
    await chat.press(old, "Finish")
    assert (await host.gets(api.EndTeam)).team == "t1"
    second = TEAM.model_copy(update={"id": "t2", "goal": "Next"})
    ended = TEAM.model_copy(update={"state": "ended"})
    await write(host, prompt, *(api.TeamChanged(team=each) for each in (ended, second, ended)))
    present = await chat.sees("Team: Next")
    for label in ("Finish", "Stop all"):
        await chat.press(old, label)
    await office.settled()
    assert len(chat.showing("a team that has ended")) == 2
    await chat.press(present, "Stop all")
    assert (await host.gets(api.StopWorkers)).team == "t2" and len(host.got(api.EndTeam)) == 1


@pytest.mark.parametrize("verb", ["end", "stop"])
async def test_a_stored_button_that_names_no_team_shows_the_present_one(office, host, verb):
    prompt, _ = await started(office.chat, host)
    command = RunCommand(name="team", argument=verb)
    await office.chat.press(await stored_card(office, prompt.session, command), "Old")
    await host.gets(api.ShowTeam)
    assert not host.got((api.EndTeam, api.StopWorkers))


async def test_a_stored_budget_button_does_not_raise_a_later_limit(office, chat, host):
    first = await office.running()
    await host.write(first, TurnEnded(outcome="stopped", problem=Problem(code="day_budget")))
    await office.running("more")
    card = await stored_card(office, first.session, Raise(turn=first.key, budget="day_usd"))
    await chat.press(card, "Old")
    await chat.sees("an earlier limit")
    assert not host.got(RaiseBudget)


async def test_go_ahead_on_an_earlier_plan_does_not_start_a_later_one(chat, host):
    for text in ("First idea", "Second idea"):
        await chat.say("plan it")
        await host.answer(await host.gets(Prompt), text, plan=True)
        await chat.sees(text)
    await chat.press(await chat.sees("First idea"), "Go ahead, asking each time")
    await chat.sees("a later plan")
    assert not host.got(Configure)
    await chat.press(await chat.sees("Second idea"), "Go ahead, asking each time")
    await host.gets(Configure)


async def test_one_agents_model_is_not_given_to_another(office, chat, host):
    host.replies[ListModels] = Models(models=[Model(id="opus")])
    await chat.say("/model")
    card = await chat.button("opus")
    await chat.say("/agent shell")
    await host.gets(Configure)
    await office.settled()
    await chat.press(card, "opus")
    await chat.sees("That list is for claude")
    assert len(host.got(Configure)) == 1
