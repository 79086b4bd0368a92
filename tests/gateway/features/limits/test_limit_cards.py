import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from host_agent.api import events
from host_agent.api.invokes import Configure, Prompt, Stop
from host_agent.api.limits import AgentLimits, LimitNearlyUsed, LimitWindow, TryNow
from host_agent.api.spending import ReportUsage, UsageReport
from host_agent.api.values import Problem
from tests.support.memory_channel import BOB
from tests.support.waiting import until

LIFTS = time.time() + 3 * 3600
IN_INDIA = f"{datetime.fromtimestamp(LIFTS, ZoneInfo('Asia/Kolkata')):%H:%M}"
REACHED = "claude has reached its usage limit"
DUE = events.TurnPostponed()


def at_limit(**more):
    facts = {"until": LIFTS, "lifts_at": LIFTS, "at_limit": True, "others": ["codex"], "tries": 1}
    wait = events.Wait(agent="claude", problem=Problem(code="quota"), **facts | more)
    return events.TurnPostponed(wait=wait)


def sent(chat, text):
    return [each for call, each in chat.calls if call == "send" and text in each.text]


@pytest.fixture
async def held(office, chat, host):
    await chat.say("/timezone Asia/Kolkata")
    first = await office.running("fix the cart")
    await chat.sees("Working")
    await chat.say("then the docs")
    second = await host.gets(Prompt)
    await host.write(second, events.TurnQueued())
    for prompt in (first, second):
        await host.write(prompt, at_limit())
    await chat.sees("2. then the docs")
    return first, second


async def test_a_limit_is_told_once_however_often_it_is_tried(office, chat, host, held):
    first, second = held
    card = await chat.sees(REACHED)
    assert IN_INDIA in card.text and "1. fix the cart" in card.text
    await chat.press(card, "Try now")
    assert (await host.gets(TryNow)).session == first.session
    await host.write(second, DUE)
    await host.write(first, DUE, events.TurnStarted())
    await chat.sees("Trying again now")
    await host.write(first, at_limit(tries=2))
    await host.write(second, at_limit(tries=2))
    await chat.sees("Still refused")
    await office.settled()
    assert len(sent(chat, "Working")) == 1 and not chat.showing("Working")

    await host.write(second, DUE)
    await host.write(first, DUE, events.TurnStarted(), events.Text(text="Back at it"))
    await chat.sees("Back at it")
    assert not (await chat.sees("No longer waiting")).buttons
    assert len(sent(chat, REACHED)) == 1


async def test_the_card_hands_the_session_to_another_agent(chat, host, held):
    card = await chat.sees(REACHED)
    await chat.press(card, "Go on with codex", BOB)
    await chat.press(card, "Go on with codex")
    order = await host.gets(Configure)
    assert (order.actor.person, order.setup.harness) == ("ada", "codex")


async def test_a_prompt_sent_after_cancelling_is_told_of_the_limit_anew(chat, host, held):
    await chat.press(await chat.sees(REACHED), "Cancel all")
    assert set((await host.gets(Stop)).turns) == {prompt.key for prompt in held}
    for prompt in held:
        await host.write(prompt, events.TurnEnded(outcome="stopped"))
    await chat.sees("No longer waiting")
    await chat.say("something else")
    await host.write(await host.gets(Prompt), at_limit())
    await until("another card", lambda: len(sent(chat, REACHED)) == 2)


async def test_outages_retries_and_compaction_only_change_the_progress_card(office, chat, host):
    prompt = await office.running()
    await chat.sees("Working")
    await host.write(prompt, events.Delayed(why=Problem(code="compacting")))
    await chat.sees("summarising")
    await host.write(prompt, events.Noticed(problem=Problem(code="retrying", detail="529")))
    await chat.sees("keeps trying")
    overload = Problem(code="provider_fault", detail="Overloaded")
    wait = events.Wait(agent="claude", problem=overload, until=LIFTS, tries=1, patience=3600)
    await host.write(prompt, events.TurnPostponed(wait=wait))
    await chat.press(await chat.sees("back within 1 h"), "Try now")
    await host.gets(TryNow)
    rerouted = events.ModelChanged(model="small")
    await host.write(prompt, DUE, events.TurnStarted(), rerouted, events.Text(text="Here again"))
    card = await chat.sees("Here again")
    assert "provider" not in card.text and "answered by small" in card.text
    assert len(sent(chat, "")) == 1


async def test_what_is_left_of_a_limit_is_shown_in_the_readers_time(office, chat, host):
    await chat.say("/timezone Asia/Kolkata")
    hours = LimitWindow(minutes=300, used=0.92, resets_at=LIFTS)
    warning = LimitNearlyUsed(agent="claude", window=hours)
    await host.write(await office.running(), events.FeatureEvent(**warning.model_dump()))
    assert "5 h · 8% left" in (await chat.sees("near its usage limit")).text
    week = LimitWindow(minutes=7 * 24 * 60, label="Opus", used=0.25)
    limits = AgentLimits(agent="claude", windows=[hours, week], read_at=time.time())
    host.replies[ReportUsage] = UsageReport(limits=[limits])
    await chat.say("/usage")
    card = await chat.sees("Limits of claude")
    assert IN_INDIA in card.text and "Opus · 7 days · 75% left" in card.text
