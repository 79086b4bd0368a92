"""How a bot spends its calls while a turn lasts, and what happens when it has none left."""

import time

from channels.protocol import Address, Capabilities, QuotaError
from gateway.delivery.pace import progress_rest
from gateway.people import people
from gateway.store import tables
from host_agent.api import events
from tests.support.memory_channel import BOB, MemoryChannel
from tests.support.waiting import until


async def test_a_spent_quota_is_told_elsewhere_and_waited_out(office, chat):
    other = office.other_channels["other"] = MemoryChannel()
    await office.store.run(lambda tx: people.add_account(tx, people.named(tx, "ada"), "other:1"))
    await office.restart()
    await office.settled()
    tries = []

    def spent(sent):
        tries.append(sent)
        raise QuotaError("Buy more calls.", 900)

    chat.objection = spent
    await chat.say("/help")
    assert "I cannot write on chat" in (await other.sees("Buy more calls.")).text
    await other.say("/status")
    await other.sees("chat: cannot send: Buy more calls.")
    assert len(tries) == 1
    await chat.say("/help", BOB)
    await until("a message to bring another try", lambda: len(tries) > 1)
    chat.objection = lambda sent: None
    await chat.say("/help")
    await chat.sees("/status")
    await until("the trouble to end", lambda: not office.gateway.troubles())
    assert len(other.showing("I cannot write")) == 1


def test_an_hour_of_progress_takes_few_calls():
    can, age, rests = Capabilities(slowest_progress_seconds=30), 0, []
    while age < 3600:
        rests.append(progress_rest(can, age))
        age += rests[-1]
    assert (rests[0], rests[-1]) == (1.5, 30) and len(rests) < 220
    assert progress_rest(Capabilities(), 3600) == 1.5


async def test_old_progress_slows_until_someone_writes(office, host):
    await office.restart(chat := MemoryChannel(slowest_progress_seconds=30))
    prompt = await office.running()
    await host.write(prompt, events.Text(text="one "))
    await chat.sees("one")
    await office.settled()
    office.ahead += 3600
    await host.write(prompt, events.Text(text="two "))
    await chat.sees("two")
    resting = tables.desired_cards.c.not_before > time.time() + office.ahead + 20
    await office.stored(tables.desired_cards, 1, resting)
    await host.write(prompt, events.Text(text="three "))
    await chat.say("/help")
    await until("the newest state", lambda: chat.showing("three"), 15)


async def test_the_bot_types_while_a_turn_works_but_not_while_it_asks(office):
    await office.restart(chat := MemoryChannel(edits=False, typing_seconds=0.02))
    typed = []

    async def acknowledge(to, message):
        typed.extend([] if message else [to])

    chat.acknowledge = acknowledge
    await office.asking()
    await chat.sees("make test")
    await office.running(group="team")
    await until("typing in the group", lambda: Address("team") in typed)
    typed.clear()
    await until("more typing", lambda: len(typed) > 3)
    assert set(typed) == {Address("team")}
