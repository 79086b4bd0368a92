import pytest

from host_agent.api.events import TurnEnded
from host_agent.api.invokes import Prompt
from host_agent.api.spending import RaiseBudget, ReportUsage, Total, UsageReport
from host_agent.api.values import Problem
from tests.support.memory_channel import BOB


async def test_usage_shows_an_unknown_price_as_unknown(chat, host):
    host.replies[ReportUsage] = UsageReport(
        total=Total(turns=3, tokens=2_500_000, cost_usd=1.5, unpriced=1),
        people=[Total(name="ada", turns=2, tokens=2_498_800, cost_usd=1.5)],
        projects=[Total(name="*shop*", turns=1, tokens=1200, unpriced=1)],
        days=[Total(name="2026-03-01", turns=1, tokens=5, cost_usd=0.004)],
    )
    await chat.say("/usage")
    card = await chat.sees("Usage · 7 days")
    assert "2.50M tokens · $1.50 + unknown" in card.text
    assert "ada 2.50M tokens · $1.50\n" in card.text
    assert "*shop* 1.2k tokens · cost unknown" in card.text
    assert "2026-03-01 5 tokens · $0.0040" in card.text
    await chat.press(card, "Today")
    assert "By day" not in (await chat.sees("Usage · Today")).text


@pytest.mark.parametrize("days", ["３０", "30d", "30 Days.", "30天"])
async def test_days_are_read_as_people_type_them(chat, days):
    await chat.say(f"/usage {days}")
    assert "No agent has used" in (await chat.sees("Usage · 30 days")).text


@pytest.mark.parametrize("days", ["0", "91", "-1", "lots"])
async def test_other_periods_are_refused(chat, host, days):
    await chat.say(f"/usage {days}")
    await chat.sees("from 1 to 90")
    assert not host.orders


async def test_the_owner_raises_a_budget_and_the_turn_goes_on_once(office, chat, host):
    prompt = await office.running()
    values = {"budget": "day_usd", "limit": "$5.00", "more": "$5.00"}
    problem = Problem(code="day_budget_stopped", values=values)
    await host.write(prompt, TurnEnded(outcome="stopped", problem=problem))
    card = await chat.button("Raise and go on")
    await chat.press(card, "Raise and go on", BOB)
    await chat.sees("ada")
    await chat.press(card, "Raise and go on")
    await chat.press(card, "Raise and go on")

    assert (await host.gets(Prompt)).resumes == prompt.key
    await office.settled()
    raises = {(each.actor.person, each.turn, each.budget) for each in host.got(RaiseBudget)}
    assert raises == {("ada", prompt.key, "day_usd")} and len(host.got(Prompt)) == 2
