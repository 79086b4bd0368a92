"""A reply belongs to the task of what it replies to, and every card names its task."""

import time

import pytest

from channels.protocol import Attachment, Quoted
from gateway.features.schedules.tables import jobs as job_table
from gateway.store import tables
from host_agent.api import events
from host_agent.api.invokes import Decide, Prompt, Stop
from host_agent.api.values import Action, Choice, Question, Share
from tests.support.memory_channel import BOB, MemoryChannel

COLOURS = tuple(Choice(label=label) for label in ("Red", "Green", "Stop"))


async def id_of(office, text):
    """Of the message that shows this, once the gateway has recorded it."""
    sent = await office.chat.sees(text)
    message = next(name for name, each in office.chat.shown.items() if each is sent)
    await office.stored(tables.messages, 1, tables.messages.c.id.endswith(f" {message}"))
    return message


async def another_task(office):
    await office.chat.say("/new about fonts")
    return await office.host.gets(Prompt)


async def ask(office, prompt, **more):
    question = Question(text="Which colour?", choices=COLOURS, **more)
    await office.host.write(
        prompt, events.QuestionsAsked(request="q", questions=[question], seconds=60)
    )
    return await id_of(office, "Which colour?")


async def test_a_reply_to_any_page_of_a_result_or_to_ones_own_prompt_goes_on_there(office, host):
    await office.restart(chat := MemoryChannel(longest=200))
    own = await chat.say("about taxes")
    taxes = await host.gets(Prompt)
    await host.answer(taxes, "FIRST\n\n" + "word " * 80 + "\n\nLAST")
    replied = [own.id, await id_of(office, "FIRST"), await id_of(office, "LAST")]
    fonts = await another_task(office)

    for message in replied:
        await chat.say("go on", reply_to=message)
        assert (await host.gets(Prompt)).session == taxes.session
    await chat.say("and here")
    assert (await host.gets(Prompt)).session == fonts.session


async def test_a_thread_under_a_card_is_a_reply_to_it(office, chat, host):
    taxes = await office.running("about taxes")
    await host.answer(taxes, "Filed.")
    card = await id_of(office, "Filed.")
    await another_task(office)
    await chat.say("go on", thread=card)
    assert (await host.gets(Prompt)).session == taxes.session


async def test_commands_sent_as_a_reply_act_on_that_task(office, chat, host):
    taxes = await office.asking(text="about taxes")
    card = await id_of(office, "make test")
    await another_task(office)

    await chat.say("/status", reply_to=card)
    assert "about taxes" in (await chat.sees("Topic:")).text.partition("Workstation:")[0]
    await chat.say("yes", reply_to=card)
    await chat.sees("Use the card's buttons")
    await chat.say("/deny not in production", reply_to=card)
    assert (await host.gets(Decide)).reason == "not in production"
    await chat.say("/stop", reply_to=card)
    assert (await host.gets(Stop)).turns == (taxes.key,)


async def test_a_reply_answers_the_question_of_a_task_that_was_left(office, chat, host):
    card = await ask(office, await office.running())
    await another_task(office)
    await chat.say("2", reply_to=card)
    assert (await host.gets(Decide)).answers == (("Green",),)


async def test_a_reply_to_anothers_card_needs_a_share(office, chat, host):
    taxes = await office.running("about taxes", group="team")
    await host.answer(taxes, "Filed.")
    card = await id_of(office, "Filed.")
    await chat.say("pay me", BOB, group="team", reply_to=card)
    await chat.sees("runs on ada's workstation")

    await office.share(Share(project="shop", person="bob", rights=("prompt",)))
    await chat.say("thanks", BOB, group="team", reply_to=card)
    prompt = await host.gets(Prompt)
    assert (prompt.text, prompt.session) == ("thanks", taxes.session)


async def test_a_task_that_went_private_is_neither_named_nor_reached_in_its_group(office, chat):
    taxes = await office.running("about taxes", group="team")
    await chat.say("/sessions 1")
    await office.host.answer(taxes, "Filed.")
    card = await id_of(office, "Filed.")
    assert "taxes" not in chat.shown[card].text
    await chat.say("what did I say?", group="team", reply_to=card)
    await chat.sees("goes on in another chat")


async def test_each_card_names_its_task_and_no_command_titles_it(office, chat, host):
    await chat.say("/sh ls")
    await host.answer(await host.gets(Prompt), "a.txt")
    assert (await chat.sees("a.txt")).card.footer == "laptop · shop"
    await chat.say("/sessions")
    await chat.button("✓ ls")

    prompt = await office.running("Work out the taxes for the whole of last year")
    name = "“Work out the taxes for the wh…” · laptop"
    assert name in (await chat.button("Stop")).text
    await ask(office, prompt)
    assert name in (await chat.sees("Which colour?")).text


async def test_a_jobs_approval_names_the_job(office, chat, host, clock):
    await chat.say("/cron every 1h check the backups")
    await clock.passes(3601)
    action = Action(kind="command", tool="Bash", detail="make test")
    asked = events.ApprovalAsked(request="r", action=action, seconds=60)
    await host.write(await host.gets(Prompt), events.TurnStarted(), asked)
    (job,) = await office.store.run(job_table.find)
    card = (await chat.button("Allow")).card
    assert job.id in card.title and "check the backups" in card.footer


async def test_a_message_typed_before_a_question_was_shown_is_a_prompt(office, chat, host):
    prompt = await office.running()
    progress = await id_of(office, "Working")
    question = await ask(office, prompt)
    for seen in ("", progress):
        await chat.say("yes, tidy up", last_seen=seen)
        assert (await host.gets(Prompt)).text == "yes, tidy up"
    await chat.say("Red", last_seen=question)
    assert (await host.gets(Decide)).answers == (("Red",),)


@pytest.mark.parametrize("behind", [0, 8])
async def test_the_time_of_sending_tells_that_too_whatever_the_clocks_say(office, chat, behind):
    early = time.time() - behind
    await ask(office, await office.running(sent_at=early))
    await chat.say("tidy up", sent_at=early - 4)
    assert (await office.host.gets(Prompt)).text == "tidy up"
    await chat.say("Red", sent_at=time.time() - behind)
    assert (await office.host.gets(Decide)).answers == (("Red",),)


@pytest.mark.parametrize(("typed", "more"), [("teal", "teal"), ("2", "Green")])
async def test_ticked_choices_go_with_a_typed_answer(office, chat, host, typed, more):
    await ask(office, await office.running(), multiple=True)
    await chat.press(await chat.button("Red"), "Red")
    await chat.say(typed)
    assert (await host.gets(Decide)).answers == (("Red", more),)


async def test_stop_answers_a_question_that_offers_it(office, chat, host):
    await ask(office, await office.running())
    await chat.say("Stop")
    assert (await host.gets(Decide)).answers == (("Stop",),)


REPORT = {"quoted": (Quoted("Bob", "It crashes", "2"),), "attachments": (Attachment("f", "a.png"),)}


@pytest.mark.parametrize("command", ["/new", "/steer"])
async def test_a_command_that_is_a_prompt_brings_what_it_replies_to(chat, host, command):
    chat.files["f"] = b"picture"
    await chat.say(f"{command} fix this", reply_to="bobs", **REPORT)
    prompt = await host.gets(Prompt)
    assert (prompt.text, prompt.files[0].name, prompt.steers) == ("fix this", "a.png", False)
    assert [(each.text, each.foreign) for each in prompt.excerpts] == [("It crashes", True)]


async def test_a_command_that_takes_only_text_says_what_it_left_out(office, chat, host):
    await chat.say("/fixit now", reply_to="bobs", **REPORT)
    await chat.sees("not the message that you replied to")
    await chat.say("/sh ls", attachments=REPORT["attachments"])
    await chat.sees("A command takes no files")
    await office.settled()
    assert not host.orders
