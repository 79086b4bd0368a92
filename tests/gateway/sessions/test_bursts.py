"""Many prompts in a row make few cards, which name them."""

import pytest

from gateway.store import tables
from gateway.upkeep import removal
from host_agent.api import events
from host_agent.api.events import TurnEnded
from host_agent.api.invokes import Prompt, Receipt, Stop
from host_agent.api.values import Problem
from tests.support.memory_channel import MemoryChannel

TEXTS = [f"task {letter}" for letter in "abcdefgh"]
STOPPED = events.TurnEnded(outcome="stopped")


@pytest.fixture(params=["editable", "fixed"])
async def chat(request, office):
    if request.param == "fixed":
        await office.restart(MemoryChannel(edits=False, deletes=False))
    office.store.clock = lambda: 1e9 + office.ahead
    return office.chat


async def burst(chat):
    for text in TEXTS:
        await chat.say(text)


async def only_card(office, saying):
    """Once the pause for more has passed."""
    office.ahead += 2
    await office.chat.sees(saying)
    await office.stored(
        tables.desired_cards,
        0,
        tables.desired_cards.c.state == "due",
        tables.desired_cards.c.not_before <= office.store.clock(),
    )
    (card,) = office.chat.showing(saying)
    assert all(text in card.text for text in TEXTS)
    return card


async def test_queued_prompts_share_a_notice_and_stopped_precedes_their_end(office, chat, host):
    running = await office.running()
    await burst(chat)
    queued = [await host.gets(Prompt) for _ in TEXTS]
    for prompt in queued:
        await host.write(prompt, events.TurnQueued())
    await office.stored(tables.turns, len(TEXTS), tables.turns.c.phase == "queued")
    await only_card(office, "Queued")

    await chat.say("/stop")
    for prompt in (*queued, running):
        await host.write(prompt, STOPPED)
    await chat.sees("Stopped")
    assert not chat.showing("Cancelled")
    await only_card(office, "Cancelled")


async def test_cancel_all_spares_what_its_card_does_not_list(office, chat, host):
    await office.host_leaves()
    await burst(chat)
    card = await only_card(office, "laptop is offline")
    office.ahead += 60
    await chat.say("later")
    await chat.press(card, "Cancel all")
    await only_card(office, "Cancelled")
    host.connect()
    assert (await host.gets(Prompt)).text == "later"
    assert len((await host.gets(Stop)).turns) == len(TEXTS)


async def test_held_prompts_are_run_with_one_tap_and_in_order(office, chat, host):
    await office.host_leaves()
    await burst(chat)
    office.ahead += 3600
    host.connect()
    await chat.press(await only_card(office, "Still wanted?"), "Run all")
    assert [(await host.gets(Prompt)).text for _ in TEXTS] == TEXTS
    await chat.sees("No longer waiting")


async def test_the_gateways_refusals_come_as_one_card(office, chat, monkeypatch):
    monkeypatch.setattr("gateway.calls.prompts.MOST_WAITING", 1)
    await office.running()
    await burst(chat)
    await only_card(office, "prompts waiting")


async def test_a_workstations_refusals_come_as_one_card(office, chat, host):
    host.replies[Prompt] = Receipt(refusal=Problem(code="queue_full", values={"limit": "100"}))
    await burst(chat)
    await office.stored(tables.outbox, 0)
    await only_card(office, "Failed")


async def test_a_revoked_workstations_turns_end_in_one_card(office, chat):
    await office.running()
    await burst(chat)
    await office.store.run(lambda tx: removal.revoke_host(tx, tables.hosts.first(tx)))
    assert "1. work" in (await only_card(office, "Stopped")).text


async def test_orders_for_an_offline_workstation_share_a_notice(office, chat):
    await office.host_leaves()
    for mode in ("plan", "ask", "plan"):
        await chat.say(f"/mode {mode}")
    assert await office.store.run(tables.desired_cards.count) == 1


async def test_prompts_that_a_budget_refused_share_one_card_and_all_go_on(office, chat, host):
    values = {"budget": "day_usd", "ceiling": "5", "limit": "$5", "more": "$5"}
    refusal = TurnEnded(
        outcome="stopped", problem=Problem(code="day_budget_stopped", values=values)
    )
    refused = []
    for text in TEXTS:
        await chat.say(text)
        refused.append(await host.gets(Prompt))
    for prompt in refused:
        await host.write(prompt, refusal)
    await office.stored(tables.turns, len(TEXTS), tables.turns.c.phase == "ended")
    card = await only_card(office, "is used up")
    await chat.press(card, "Raise and go on")
    assert [(await host.gets(Prompt)).resumes for _ in refused] == [each.key for each in refused]
