"""What arrives early, late, twice or side by side still reaches the right place."""

import asyncio

import pytest

from channels.protocol import Attachment, GoneError, RejectedError
from host_agent.api import events
from host_agent.api.invokes import Decide, Prompt
from host_agent.api.values import Action
from tests.support.memory_channel import MemoryChannel
from tests.support.waiting import until


async def test_a_press_counts_before_its_cards_send_has_returned(office, chat, host):
    send, returned = chat.send, asyncio.Event()

    async def slow_to_return(to, card, key):
        sent = await send(to, card, key)
        if card.kind == "request":
            await returned.wait()
        return sent

    chat.send = slow_to_return
    await office.asking()
    await chat.press(await chat.button("Allow"), "Allow")
    assert (await host.gets(Decide)).verdict == "allow"
    returned.set()


async def test_a_decision_overtakes_the_prompts_that_wait(office, chat, host):
    await office.asking()
    chat.files["a"] = asyncio.get_running_loop().create_future()
    await chat.say("read", attachments=(Attachment("a", "slow.pdf"),))
    await chat.press(await chat.button("Allow"), "Allow")
    await host.gets(Decide)
    assert len(host.got(Prompt)) == 1


async def test_an_approval_that_ran_out_says_so(office, chat, host):
    prompt = await office.asking()
    await chat.button("Allow")
    await host.write(prompt, events.RequestSettled(request="r1", settlement="timed_out"))
    assert not (await chat.sees("Denied: nobody answered in time")).buttons


async def test_approvals_side_by_side_are_decided_apart(office, chat, host):
    prompt = await office.asking("make one")
    action = Action(kind="command", tool="Bash", detail="make two")
    await host.write(prompt, events.ApprovalAsked(request="r2", action=action, rule="", seconds=60))

    def requests():
        return [sent for sent in chat.shown.values() if sent.card.kind == "request"]

    await chat.press(await chat.button("One by one"), "One by one")
    await office.settled()
    await until("both cards", lambda: len(requests()) == 2)
    one, two = requests()
    await chat.press(two, "Deny")
    await chat.press(one, "Allow")
    decided = [await host.gets(Decide) for _ in range(2)]
    assert {each.request: each.verdict for each in decided} == {"r1": "allow", "r2": "deny"}


async def test_a_button_keeps_its_session_after_the_chat_has_moved_on(office, chat, host):
    old = await office.asking()
    card = await chat.button("Allow")
    await chat.say("/new")
    assert (await office.running("something else")).session != old.session
    await chat.press(card, "Allow")
    assert (await host.gets(Decide)).session == old.session


async def test_two_bots_may_give_different_messages_one_id(office, chat, host):
    other = office.other_channels["other"] = MemoryChannel()
    office.people["ada"].accounts += ("other:1",)
    await office.restart()
    first, second = await chat.say("here"), await other.say("there")
    assert (first.id, first.address) == (second.id, second.address)
    assert {(await host.gets(Prompt)).text for _ in range(2)} == {"here", "there"}


@pytest.mark.parametrize("error", [GoneError("expired"), RejectedError("closed")])
async def test_the_answer_comes_once_though_its_progress_card_has_died(office, chat, host, error):
    prompt = await office.running()
    await host.write(prompt, events.Text(text="Nearly"))
    await chat.sees("Nearly")
    refused = []

    async def refuse(*call):
        refused.append(call)
        raise error

    chat.edit = chat.delete = refuse
    await host.write(prompt, events.Text(text=" there"))
    await until("a refusal", lambda: refused)
    await host.write(prompt, events.TurnEnded(outcome="done", answer="Built"))
    await chat.sees("Built")
    await office.settled()
    assert [sent.card.kind for sent in chat.showing("Built")] == ["result"]


async def test_progress_after_the_end_is_dropped(office, chat, host):
    prompt = await office.running()
    ended = events.TurnEnded(outcome="done", answer="Built")
    await host.write(prompt, ended, events.Text(text="Straggler"), ended)
    await host.answer(await office.running("next"), "Next")
    await chat.sees("Next")
    await office.settled()
    assert len(chat.showing("Built")) == 1
    assert not any("Straggler" in sent.text for _, sent in chat.calls)
