"""A channel that keeps its own history is told whether each edit and recall took effect."""

import pytest

from cards.card import Amendment
from channels.protocol import Edit, Recall
from gateway.store import tables
from host_agent.api.invokes import Prompt, Receipt, Reword, Stop
from host_agent.api.values import Problem
from tests.support.memory_channel import ADA, MemoryChannel


@pytest.fixture
async def chat(office):
    await office.restart(MemoryChannel(keeps_history=True))
    return office.chat


def confirmed(chat):
    return [sent.card.confirms for sent in chat.shown.values() if sent.card.confirms]


async def edit(chat, message, text):
    await chat.inlet.accept(Edit(text, message.id, message.address, ADA, text))


async def recall(chat, message):
    await chat.inlet.accept(Recall(message.id, message.address))


async def test_what_the_workstation_accepts_is_confirmed(office, chat, host):
    message = await chat.say("/sh ls")
    await office.settled()
    await edit(chat, message, "/sh ls -l")
    await chat.sees("as you edited it")
    assert (await office.store.run(tables.turns.first)).text == "ls -l"
    await recall(chat, message)
    await chat.sees("was recalled")
    assert confirmed(chat) == [Amendment(message.id, "/sh ls -l"), Amendment(message.id)]


async def test_what_the_workstation_refuses_changes_nothing(office, chat, host):
    for order in (Reword, Stop):
        host.replies[order] = Receipt(refusal=Problem(code="new", detail=f"no {order.name}"))
    message = await chat.say("first")
    await office.settled()
    await edit(chat, message, "second")
    await recall(chat, message)
    await chat.sees("no turn.reword")
    await chat.sees("no turn.stop")
    assert confirmed(chat) == []
    assert (await office.store.run(tables.turns.first)).text == "first"


async def test_each_refusal_of_the_gateways_is_said(office, chat, host):
    command, prompt = await chat.say("/help"), await chat.say("first")
    await edit(chat, prompt, "/mode auto")
    await chat.sees("into another command")
    await host.answer(await host.gets(Prompt), "Did it")
    await chat.sees("Did it")
    await edit(chat, command, "/status")
    for message in (command, prompt, prompt):
        await recall(chat, message)
    await office.settled()
    assert len(chat.showing("stays as it was")) == 4
    assert (confirmed(chat), len(host.orders)) == ([], 1)
