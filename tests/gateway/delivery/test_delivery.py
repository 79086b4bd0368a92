import pytest

from channels.protocol import (
    Address,
    Capabilities,
    GoneError,
    HeldError,
    Moved,
    Rate,
    RejectedError,
    ThrottledError,
    UnavailableError,
)
from gateway.delivery.pace import Pace
from gateway.store import tables
from host_agent.api import events
from host_agent.api.invokes import Decide, Prompt
from tests.support.memory_channel import BOB, MemoryChannel
from tests.support.waiting import until

PARAGRAPHS = [f"Paragraph {number}. " + "word " * 400 + "end" for number in range(4)]


def refusing(chat, error, when=lambda sent: True):
    refused = []

    def objection(sent):
        if when(sent):
            refused.append(sent)
            raise error

    chat.objection = objection
    return refused


def relent(chat):
    chat.objection = lambda sent: None


@pytest.mark.parametrize("error", [ThrottledError(0.05), UnavailableError("down")])
async def test_a_failure_midway_through_an_answer_loses_and_repeats_no_part(
    office, chat, host, error
):
    refused = refusing(chat, error, lambda sent: "Paragraph 2" in sent.text)
    await chat.say("write")
    await host.answer(await host.gets(Prompt), "\n\n".join(PARAGRAPHS))
    await until("the third part to be refused", lambda: refused)
    await office.restart()
    relent(chat)
    await chat.sees("Paragraph 3")
    assert [len(chat.showing(paragraph)) for paragraph in PARAGRAPHS] == [1, 1, 1, 1]


async def test_after_an_outage_results_go_before_notices(office, chat, host):
    refusing(chat, UnavailableError("down"))
    await chat.say("/help")
    await until("the outage to show", lambda: "down" in office.gateway.troubles().get("chat", ""))
    for answer in ("First", "Second"):
        await chat.say("work")
        await host.answer(await host.gets(Prompt), answer)
    await office.stored(tables.turns, 2, tables.turns.c.phase == "ended")
    relent(chat)
    await office.settled()
    assert [sent.card.kind for _, sent in chat.calls] == ["result", "result", "notice"]
    assert "First" in chat.calls[0][1].text and not office.gateway.troubles()


async def test_one_throttled_chat_delays_no_other(chat):
    refusing(chat, ThrottledError(600), lambda sent: sent.to.chat == "1")
    await chat.say("/help")
    await chat.say("/help", BOB)
    assert (await chat.sees("/status")).to.chat == "2"


async def test_a_rejected_card_falls_back_to_plain_text(chat, host):
    refusing(chat, RejectedError("no"), lambda sent: any(b.node == "table" for b in sent.card.body))
    await chat.say("table")
    await host.answer(await host.gets(Prompt), "| Fruit |\n|---|\n| Apple |")
    assert (await chat.sees("Apple")).card


@pytest.mark.parametrize("error", [RejectedError("no"), ValueError("a fault in the channel")])
async def test_rejected_text_falls_back_to_a_file_and_keeps_its_buttons(office, chat, host, error):
    refusing(chat, error, lambda sent: sent.card and "forbidden" in sent.text)
    await office.asking("echo forbidden")
    await chat.press(await chat.button("Allow"), "Allow")
    assert (await chat.sees("echo forbidden")).upload
    await host.gets(Decide)


@pytest.mark.parametrize("error", [RejectedError("blocked"), HeldError("no sends left")])
async def test_what_cannot_be_sent_at_all_comes_when_the_person_writes_again(
    office, chat, host, error
):
    await chat.say("work")
    refusing(chat, error)
    await host.answer(await host.gets(Prompt), "Kept")
    await office.stored(
        tables.desired_cards,
        1,
        tables.desired_cards.c.state == "held",
        tables.desired_cards.c.rank == 0,
    )
    relent(chat)
    await chat.say("/help")
    assert (await chat.sees("Kept")).card


async def test_an_answer_for_a_deleted_thread_goes_to_its_chat(chat, host):
    refusing(chat, GoneError("thread"), lambda sent: sent.to.thread)
    await chat.say("work", group="team", thread="t")
    await host.answer(await host.gets(Prompt), "Answer")
    assert (await chat.sees("Answer")).to == Address("team")


async def test_a_chat_that_gets_a_new_id_keeps_its_session(office, chat, host):
    prompt = await office.running(group="old")
    await chat.inlet.accept(Moved(Address("old"), "new"))
    await host.write(prompt, events.TurnEnded(outcome="done", answer="Answer"))
    assert (await chat.sees("Answer")).to.chat == "new"
    await chat.say("more", group="new")
    assert (await host.gets(Prompt)).session == prompt.session


async def test_a_channel_that_crashes_leaves_the_others_working(office, chat):
    class Broken(MemoryChannel):
        async def run(self, inlet):
            raise RuntimeError("bug")

    office.other_channels["broken"] = Broken()
    await office.restart()
    await chat.say("/status")
    await chat.sees("broken: failed and is being restarted")


def test_progress_leaves_room_for_an_answer():
    pace = Pace(Capabilities(chat_rates=(Rate(3, 3),)))
    pace.calling("a", 0)
    pace.calling("a", 1)
    assert pace.wait("a", 1, direct=True, spare=True) > 2
    assert pace.wait("a", 1, direct=True, spare=False) == 0


def test_group_and_bot_rates_apply_on_top():
    pace = Pace(Capabilities(group_rates=(Rate(1, 60),), bot_rates=(Rate(2, 1),)))
    pace.calling("a", 0)
    assert pace.wait("a", 0, direct=True, spare=False) == 0
    assert pace.wait("a", 0, direct=False, spare=False) >= 60
    pace.calling("b", 0)
    assert 1 <= pace.wait("c", 0, direct=True, spare=False) < 2


async def test_a_long_card_is_cut_up_once_and_not_again_for_each_page(office, host):
    measured = []

    class Measuring(MemoryChannel):
        def fits(self, card):
            measured.append(card)
            return super().fits(card)

    await office.restart(chat := Measuring())
    await chat.say("write")
    await host.answer(await host.gets(Prompt), "\n\n".join(PARAGRAPHS))
    await chat.sees("Paragraph 3")
    await office.settled()
    assert (
        len([card for card in measured if len(card.body) == 4 and card.title and card.footer]) == 1
    )


def test_chats_that_wait_to_show_progress_each_wake_for_a_call_of_their_own():
    pace = Pace(Capabilities(bot_rates=(Rate(3, 1),)))
    pace.calling("a", 0)
    pace.calling("b", 0)
    turns = {chat: pace.wait(chat, 0, direct=True, spare=True) for chat in "cdefg"}
    assert pace.wait("g", 0, direct=True, spare=False) == 0
    assert pace.wait("c", 0, direct=True, spare=True) == turns["c"]
    for number, (chat, at) in enumerate(turns.items()):
        now = at + number * 0.001
        assert pace.wait(chat, now, direct=True, spare=True) == 0
        pace.calling(chat, now)


async def test_an_answer_is_not_taken_for_the_card_that_it_follows(office, chat, host):
    keys, send = [], chat.send

    async def slowly(to, card, key):
        keys.append(key)
        message = await send(to, card, key)
        if chat.showing("Cancelled"):  # the answer comes before this send is recorded
            await office.stored(tables.turns, 1, tables.turns.c.phase == "ended")
        return message

    chat.send, host.replies[Prompt] = slowly, TimeoutError()
    await chat.say("work")
    prompt = await host.gets(Prompt)
    await chat.say("/stop")
    await chat.sees("Cancelled")
    await host.answer(prompt, "It ran")
    await chat.sees("It ran")
    assert len(set(keys)) == len(keys)


async def test_a_settled_request_loses_its_buttons_before_the_result_comes(office, chat, host):
    prompt = await office.asking("git push")
    await chat.button("Deny")
    refused = refusing(chat, ThrottledError(0.2), lambda _: len(refused) < 1)
    settled = events.RequestSettled(request="r1", settlement="denied", by="ada")
    await host.write(prompt, settled, events.TurnEnded(outcome="done", answer="Not pushed"))
    await chat.sees("Not pushed")
    assert not chat.showing("git push")[0].buttons
