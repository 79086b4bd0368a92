import re

import pytest

from gateway.store import tables
from host_agent.api import events
from host_agent.api.invokes import Decide
from host_agent.api.values import Action, Quorum, Setup, Share
from tests.support.memory_channel import BOB, MemoryChannel


def asks(name, **more):
    action = Action(kind="command", tool="Bash", detail=more.pop("detail", f"make {name}"))
    return events.ApprovalAsked(request=name, action=action, seconds=600, **more)


def settles(name, settlement="allowed"):
    return events.RequestSettled(request=name, settlement=settlement, by="ada")


def notifications(chat):
    return [sent for call, sent in chat.calls if call == "send" and sent.card.kind == "request"]


async def decided(office):
    await office.settled()
    return sorted((order.request, order.verdict) for order in office.host.got(Decide))


async def together(office, *asked):
    prompt = await office.running()
    await office.host.write(prompt, *(asked or (asks("one"), asks("two"), asks("three"))))
    return prompt


@pytest.mark.parametrize("verdict", ["Allow", "Deny"])
async def test_approvals_that_wait_together_are_one_message_and_one_tap(office, chat, verdict):
    await together(office)
    card = await chat.button(f"{verdict} all")
    assert all(f"make {name}" in card.text for name in ("one", "two", "three"))
    await office.settled()
    await office.restart()
    await chat.press(card, f"{verdict} all")
    assert await decided(office) == [(name, verdict.lower()) for name in ("one", "three", "two")]
    assert len(notifications(chat)) == 1


async def test_the_card_says_what_became_of_each(office, chat, host):
    prompt = await together(office)
    await chat.button("Allow all")
    await host.write(prompt, settles("one"), settles("two", "timed_out"))
    last = await chat.button("Allow")
    assert "The command did not run" in last.text
    await chat.press(last, "Allow")
    assert await decided(office) == [("three", "allow")]
    await host.write(prompt, settles("three"))
    assert not (await chat.sees("1, 3: Allowed by ada; 2: Denied: nobody answered")).buttons


async def test_one_fate_for_all_is_said_once(office, chat, host):
    prompt = await together(office, asks("one"), asks("two"))
    await chat.button("Allow all")
    await host.write(prompt, settles("one"), settles("two"))
    await office.settled()
    assert (await chat.sees("Allowed by ada")).text.count("Allowed by ada") == 1


async def test_one_by_one_gives_each_its_own_card(office, chat):
    await together(office, asks("one"), asks("two", rule="$ make *"))
    await chat.press(await chat.button("One by one"), "One by one")
    second = await chat.button("Always")
    assert "make two" in second.text and "make one" not in second.text
    await office.settled()
    [first] = chat.showing("make one")
    await chat.press(second, "Always")
    await chat.press(first, "Deny")
    assert await decided(office) == [("one", "deny"), ("two", "always")]


async def test_an_older_button_does_not_cover_what_was_added_since(office, chat, host):
    prompt = await together(office, asks("one"))
    before = await chat.button("Allow")
    await host.write(prompt, asks("two"))
    await chat.button("Allow all")
    office.ahead += 60
    await chat.press(before, "Allow")
    assert await decided(office) == [("one", "allow")]
    assert "make two" in notifications(chat)[1].text


async def grown(office):
    prompt = await together(office, asks("one"))
    await office.chat.button("Allow")
    await office.settled()
    office.ahead += 5
    await office.host.write(prompt, asks("two"), asks("three"))
    card = await office.chat.sees("make three")
    await office.settled()
    return card


async def test_a_later_request_joins_the_card_without_a_notification(office, chat):
    card = await grown(office)
    office.ahead += 5
    await chat.press(card, "Allow all")
    assert len(await decided(office)) == 3 and len(notifications(chat)) == 1


async def test_a_tap_as_the_card_grows_leaves_what_is_new_for_another_card(
    office, chat, monkeypatch
):
    monkeypatch.setattr("gateway.sessions.batches.READING", 50)
    card = await grown(office)
    for _ in range(2):
        await chat.press(card, "Allow all")
        assert await decided(office) == [("one", "allow")]
    [_, anew] = notifications(chat)
    assert "make one" not in anew.text and len(chat.showing("make two")) == 1
    await chat.press(anew, "Allow all")
    assert len(await decided(office)) == 3


async def test_a_request_that_follows_a_tap_notifies_again(office, chat, host):
    prompt = await together(office, asks("one"))
    await chat.press(await chat.button("Allow"), "Allow")
    await host.write(prompt, asks("two"))
    assert "make one" not in (await chat.sees("make two")).text


async def test_allow_all_does_not_overtake_a_denial(office, chat):
    await together(office, asks("one"), asks("two"))
    card = await chat.button("Allow all")
    await chat.say(f"/deny {re.search(r'command. (.{5})', card.text)[1]}")
    await chat.press(card, "Allow all")
    assert await decided(office) == [("one", "deny"), ("two", "allow")]


async def test_what_is_too_long_or_needs_other_people_has_its_own_card(office, chat):
    long, guarded = asks("long", detail="true\n" * 100), asks("guarded", quorums=[Quorum(count=2)])
    await together(office, asks("one"), long, guarded, asks("two"))
    card = await chat.button("Allow all")
    await chat.press(card, "Allow all")
    assert await decided(office) == [("one", "allow"), ("two", "allow")]


async def test_each_approver_of_a_quorum_taps_once(office, chat, host):
    await chat.say("/help", BOB)
    await office.share(Share(project="shop", person="bob", rights=["approve"]))
    two = [Quorum(count=2)]
    prompt = await together(office, asks("one", quorums=two), asks("two", quorums=two))
    bobs = await chat.sees("ada's agent asks")
    given = [events.ApprovalGiven(request=name, given=[["ada"]]) for name in ("one", "two")]
    await host.write(prompt, *given)
    assert (await chat.sees("✓ ada")).text.count("Waiting for bob") == 2
    await chat.press(bobs, "Allow all", BOB)
    assert await decided(office) == [("one", "allow"), ("two", "allow")]


async def test_workers_share_a_card_that_names_each(office, chat, host):
    lead = await office.running()
    for name in ("api", "docs"):
        worker = lead.model_copy(update={"session": name, "key": f"turn-{name}"})
        made = events.SessionChanged(setup=Setup(), folder="/w", parent=lead.session, label=name)
        await host.write(worker, made, events.TurnStarted(), asks(name))
    card = await chat.button("Allow all")
    assert "1. api · Run" in card.text and "2. docs · Run" in card.text
    await office.settled()
    office.ahead += 60
    await chat.press(card, "Allow all")
    await office.settled()
    assert {order.session for order in host.got(Decide)} == {"api", "docs"}


async def test_a_shared_card_has_one_reminder(office, chat, host):
    prompt = await together(office, asks("one"), asks("two"))
    reminders = [events.RequestReminded(request=name, seconds=300) for name in ("one", "two")]
    await host.write(prompt, *reminders, asks("three"))
    await chat.sees("make three")
    await office.settled()
    [reminder] = chat.showing("still waiting")
    assert re.search(r"Requests \w{5}, \w{5} are", reminder.text)
    assert "make one" not in chat.showing("make three")[0].text


async def test_a_reply_to_a_shared_card_has_to_name_its_request(office, chat, host):
    await together(office)
    card = await chat.button("Allow all")
    await office.settled()
    [message] = (key for key, sent in chat.shown.items() if sent is card)
    await chat.say("/approve", reply_to=message)
    await chat.sees("Name the request by its code")
    assert not host.got(Decide)


async def test_without_buttons_or_edits_one_line_decides_them_all(office, host):
    await office.restart(chat := MemoryChannel(buttons=False, edits=False, deletes=False))
    prompt = await together(office, asks("one"), asks("two"))
    line = re.search(r"/approve \w{5} \w{5}", (await chat.sees("2 requests")).text)[0]
    await host.write(prompt, asks("three"))
    await chat.sees("make three")
    await chat.say(line.lower())
    assert await decided(office) == [("one", "allow"), ("two", "allow")]
    for count, name in enumerate(("one", "two"), 1):
        await host.write(prompt, settles(name))
        await office.stored(tables.requests, count, tables.requests.c.settled.is_not(None))
        await office.settled()
    assert len(chat.showing("Allowed by ada")) == 1


async def test_without_edits_one_by_one_sends_every_card_anew(office):
    await office.restart(chat := MemoryChannel(edits=False, deletes=False))
    await together(office, asks("one"), asks("two"))
    await chat.press(await chat.button("One by one"), "One by one")
    await office.settled()
    assert len([sent for sent in chat.shown.values() if "Allow" in sent.buttons]) == 2
