import re

import pytest

from channels.protocol import Attachment
from gateway.store import tables
from gateway.upkeep import removal
from host_agent.api import events
from host_agent.api.invokes import Decide, Prompt, Receipt
from host_agent.api.values import Action, Choice, Problem, Question
from tests.support.memory_channel import BOB, MemoryChannel

FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
COLOURS = tuple(Choice(label=label) for label in ("Red", "Green", "Blue"))


def code_on(sent):
    return re.search(r"code (\w{5})", sent.text)[1]


async def ask(office, *questions):
    prompt = await office.running()
    await office.host.write(
        prompt, events.QuestionsAsked(request="q", questions=questions, seconds=60)
    )


@pytest.mark.parametrize("label", ["Allow", "Always", "Deny"])
async def test_a_button_decides_its_own_request(office, chat, host, label):
    await office.asking()
    card = await chat.button(label)
    assert all(text in card.text for text in ("make test", "make *", "waits 12 h"))
    await chat.press(card, label)
    decide = await host.gets(Decide)
    assert (decide.request, decide.verdict, decide.actor.person) == ("r1", label.lower(), "ada")


async def test_the_card_shows_who_decided_and_a_late_press_is_told(office, chat, host):
    prompt = await office.asking()
    card = await chat.button("Allow")
    await host.write(prompt, events.RequestSettled(request="r1", settlement="denied", by="ada"))
    assert not (await chat.sees("Denied by ada")).buttons
    await chat.press(card, "Allow")
    await chat.sees("already settled. Denied by ada")
    assert not host.got(Decide)


async def test_a_press_that_loses_the_race_at_the_host_is_told(office, chat, host):
    lost = Problem(code="already_settled", values={"settlement": "timed_out", "by": ""})
    host.replies[Decide] = Receipt(refusal=lost)
    await office.asking()
    await chat.press(await chat.button("Allow"), "Allow")
    await chat.sees("already settled. Denied: nobody answered in time")


async def test_a_press_outlives_a_restart_and_an_offline_workstation(office, chat, host):
    await office.asking()
    card = await chat.button("Allow")
    await office.restart()
    await office.host_leaves()
    await chat.press(card, "Allow")
    await chat.sees("as soon as it is back")
    host.connect()
    assert (await host.gets(Decide)).verdict == "allow"


async def test_forged_buttons_and_other_people_decide_nothing(office, chat, host):
    await office.asking(group="team")
    card = await chat.button("Allow")
    await chat.press(card, f"approve {code_on(card)}")
    await chat.sees("no longer works")
    await chat.press(card, "Allow", BOB)
    await chat.say(f"/approve {code_on(card)}", BOB)
    await office.settled()
    assert len(chat.showing("not yours to decide")) == 2
    assert not host.got(Decide)


async def test_a_decision_can_be_typed_as_a_phone_types_it(office, chat, host):
    await office.asking()
    code = code_on(await chat.button("Allow"))
    await chat.say(f" ！Deny　{code.lower().translate(FULL_WIDTH)}，用 “staging”")
    decide = await host.gets(Decide)
    assert (decide.verdict, decide.reason) == ("deny", "用 “staging”")


async def test_an_unclear_approval_decides_nothing(office, chat, host):
    await office.asking()
    code = code_on(await chat.button("Allow"))
    await chat.say("/approve")
    await chat.sees(f"by its code: /approve {code}")
    await chat.say(f"/approve {code} but not in production")
    await chat.sees("Nothing was decided")
    assert not host.got(Decide)


async def test_a_long_command_comes_whole_as_a_file_before_its_buttons(office, chat):
    command = "echo harmless\n" * 100 + "rm -rf data"
    await office.asking(command)
    await chat.button("Allow")
    file, card = (sent for _, sent in chat.calls if sent.upload or sent.card.kind == "request")
    assert file.text == command
    assert "only the beginning" in card.text


async def test_invisible_characters_in_a_command_are_spelled_out(office, chat):
    await office.asking("ls \u202e\rrm\u200b")
    assert r"ls \u202e\rrm\u200b" in (await chat.button("Allow")).text


async def test_a_reminder_is_a_new_message(office, chat, host):
    prompt = await office.asking()
    await host.write(prompt, events.RequestReminded(request="r1", seconds=3600))
    code = code_on(await chat.button("Allow"))
    await chat.sees(f"Request {code} is still waiting for you. It will be denied in 1 h.")


async def test_the_end_of_a_turn_closes_its_requests(office, chat, host):
    prompt = await office.asking()
    await chat.button("Allow")
    await host.write(prompt, events.TurnEnded(outcome="stopped"))
    assert not (await chat.sees("No longer needed")).buttons


async def test_questions_take_a_choice_several_choices_and_free_text(office, chat, host):
    await ask(
        office,
        Question(text="One?", choices=COLOURS),
        Question(text="Several?", choices=COLOURS, multiple=True),
        Question(text="Else?", choices=COLOURS),
    )
    first = await chat.sees("One?")
    await chat.press(first, "Green")
    second = await chat.sees("Several?")
    await chat.press(first, "Red")
    await chat.sees("already been answered")
    for label in ("Blue", "Green", "Red", "Green", "Send"):
        await chat.press(second, label)
    await chat.sees("Else?")
    await office.settled()
    await chat.say("Teal, please")

    assert (await host.gets(Decide)).answers == (("Green",), ("Red", "Blue"), ("Teal, please",))
    assert len(host.got(Prompt)) == 1


async def test_with_dialogs_a_reason_comes_with_the_press(office, host):
    await office.restart(chat := MemoryChannel(dialogs=True))
    await office.asking()
    await chat.press(await chat.button("Allow"), "Say why not…", text="use make check")
    assert (await host.gets(Decide)).reason == "use make check"


async def test_without_buttons_or_edits_a_decision_is_typed_and_followed_up(office, host):
    await office.restart(chat := MemoryChannel(buttons=False, edits=False, deletes=False))
    prompt = await office.asking()
    card = await chat.sees("make test")
    await chat.say(re.search(r"Allow: (/approve \w+)", card.text)[1])
    assert (await host.gets(Decide)).verdict == "allow"
    await host.write(prompt, events.RequestSettled(request="r1", settlement="allowed", by="ada"))
    await chat.sees("Allowed by ada")
    await office.settled()
    assert len(chat.calls) == 2


async def test_without_buttons_choices_are_typed_as_numbers(office, host):
    await office.restart(chat := MemoryChannel(buttons=False, edits=False, deletes=False))
    await ask(office, Question(text="Several?", choices=COLOURS, multiple=True))
    await chat.sees("Several?")
    await office.settled()
    await chat.say("３，１")
    assert (await host.gets(Decide)).answers == (("Red", "Blue"),)


async def test_a_message_written_before_the_question_is_no_answer_to_it(office, chat, host):
    await ask(office, Question(text="Drop which table?"))
    await chat.sees("Drop which table?")
    await office.settled()
    await chat.say("look at users", sent_at=office.store.clock() - 300)
    assert (await host.gets(Prompt)).text == "look at users"
    assert not host.got(Decide)


async def test_a_bare_yes_neither_approves_nor_queues(office, chat, host):
    await office.asking()
    code = code_on(await chat.button("Allow"))
    await chat.say("好的。")
    await chat.sees(f"send /approve {code}")
    assert len(host.orders) == 1


async def test_a_question_can_be_answered_aloud(office, chat, host):
    await ask(office, Question(text="Which table?"))
    await chat.sees("Which table?")
    await office.settled()
    await chat.say("", attachments=(Attachment("v", voice=True, transcript="The users one"),))
    assert (await host.gets(Decide)).answers == (("The users one",),)
    await office.settled()
    assert len(host.got(Prompt)) == 1


@pytest.mark.parametrize("settlement", ["void", "timed_out"])
@pytest.mark.parametrize(
    ("kind", "said"), [("command", "The command did not run"), ("edit", "The change was not made")]
)
async def test_an_undecided_approval_says_that_nothing_happened(office, settlement, kind, said):
    asked = events.ApprovalAsked(request="r", action=Action(kind=kind, tool="T"), seconds=60)
    settled = events.RequestSettled(request="r", settlement=settlement)
    await office.host.write(await office.running(), asked, settled)
    assert not (await office.chat.sees(said)).buttons


async def test_an_approval_that_was_given_and_never_confirmed_does_not_claim_so(office, chat):
    await office.asking()
    await chat.press(await chat.button("Allow"), "Allow")
    await office.store.run(lambda tx: removal.revoke_host(tx, tables.hosts.first(tx)))
    assert "did not run" not in (await chat.sees("did not say whether")).text
