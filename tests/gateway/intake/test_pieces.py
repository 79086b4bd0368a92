"""One thought that an app sends as several messages."""

import pytest

from channels.protocol import Attachment, Edit, Quoted, Recall
from gateway.store import tables
from host_agent.api import events
from host_agent.api.invokes import Decide, Prompt, Stop
from host_agent.api.values import Question
from tests.support.memory_channel import ADA, BOB

NOW = 1e9
PICTURE = {"attachments": (Attachment("a", "a.jpg"),)}
OTHER_PICTURE = {"attachments": (Attachment("b", "b.jpg"),)}
FORWARD = {"quoted": (Quoted("Eve", "the site is down", "9"),)}


@pytest.fixture(autouse=True)
def still_clock(office, chat):
    office.store.clock = lambda: NOW + office.ahead
    chat.files = {"a": b"first", "b": b"second"}


@pytest.mark.parametrize("rest", ["ished", "/stop", "/sh rm -r build", "2", "stop"])
async def test_a_cut_paste_is_one_prompt_whatever_its_last_piece_looks_like(chat, host, rest):
    await chat.say("why? ", cut="exactly")
    await chat.say("it fin", cut="exactly")
    await chat.say(rest)
    assert (await host.gets(Prompt)).text == f"why? it fin{rest}"


@pytest.mark.parametrize("mentioned", [0, 1])
async def test_in_a_group_one_piece_with_the_mention_is_enough(chat, host, mentioned):
    await chat.say("line 1", group="team", addressed=mentioned == 0, cut="maybe")
    await chat.say("lunch?", BOB, group="team", addressed=False)
    await chat.say("line 2", group="team", addressed=mentioned == 1)
    assert (await host.gets(Prompt)).text == "line 1\nline 2"


async def test_pieces_that_never_mention_the_bot_are_forgotten(office, chat, host):
    await chat.say("line 1", group="team", addressed=False, cut="maybe")
    await chat.say("line 2", group="team", addressed=False)
    await office.stored(tables.bundles, 0)
    await office.settled()
    assert not (host.orders or chat.shown or chat.receipts)


@pytest.mark.parametrize(("command", "flag"), [("sh", "shell"), ("steer", "steers"), ("new", "")])
async def test_a_cut_command_runs_whole(chat, host, command, flag):
    await chat.say(f"/{command} rm -r build/", cut="exactly")
    await chat.say("cache")
    prompt = await host.gets(Prompt)
    assert prompt.text == "rm -r build/cache"
    assert not flag or getattr(prompt, flag)


async def test_a_cut_answer_is_given_whole(office, chat, host):
    prompt = await office.running()
    asked = events.QuestionsAsked(request="q", questions=[Question(text="Log?")], seconds=60)
    await host.write(prompt, asked)
    await office.stored(tables.messages, 1)
    await chat.say("line 1", cut="maybe")
    await chat.say("line 2")
    assert (await host.gets(Decide)).answers == (("line 1\nline 2",),)


async def test_a_paste_that_is_too_long_is_refused_whole(office, chat, host):
    for _ in range(25):
        await chat.say("x" * 4096, cut="exactly")
    await chat.say("the end")
    await chat.sees("over 100,000 characters")
    assert not await office.store.run(tables.turns.count)


async def test_a_long_message_that_was_not_cut_runs_after_a_pause(office, chat, host):
    await chat.say("long", cut="maybe")
    office.ahead = 2
    assert (await host.gets(Prompt)).text == "long"


async def test_stop_is_not_taken_for_the_rest_of_a_long_message(chat, host):
    await chat.say("long", cut="maybe")
    await chat.say("/stop")
    await host.gets(Stop)


async def test_pictures_and_their_caption_are_one_prompt(chat, host):
    await chat.say("", **PICTURE)
    await chat.say("", **OTHER_PICTURE)
    await chat.say("", **FORWARD)
    await chat.say("compare")
    prompt = await host.gets(Prompt)
    assert (prompt.text, [file.name for file in prompt.files]) == ("compare", ["a.jpg", "b.jpg"])
    assert [each.foreign for each in prompt.excerpts] == [True]


async def test_ordinary_text_goes_at_once_and_a_forward_after_it_continues_it(office, chat, host):
    await chat.say("what now?")
    first = await host.gets(Prompt)
    await chat.say("", **FORWARD)
    office.ahead = 1.5
    late = await host.gets(Prompt)
    assert (late.continues, late.excerpts[0].text) == (first.key, "the site is down")


async def test_prompts_sent_back_to_back_stay_apart(chat, host):
    for text in "ab":
        await chat.say(text)
    prompts = [await host.gets(Prompt) for _ in "ab"]
    assert [(each.text, each.continues) for each in prompts] == [("a", None), ("b", None)]


@pytest.mark.parametrize("first", [PICTURE | {"text": ""}, {"text": "long", "cut": "exactly"}])
async def test_messages_that_an_outage_brought_together_stay_apart(chat, host, first):
    await chat.say(**first, sent_at=NOW - 60)
    await chat.say("something else", sent_at=NOW - 30)
    assert (await host.gets(Prompt)).text == first["text"]
    second = await host.gets(Prompt)
    assert (second.text, second.continues) == ("something else", None)


async def test_a_piece_that_was_delayed_continues_the_turn_and_is_no_command(office, chat, host):
    await chat.say("GET /api", cut="exactly", sent_at=NOW)
    office.ahead = 5
    first = await host.gets(Prompt)
    await chat.say("/status 500", sent_at=NOW)
    late = await host.gets(Prompt)
    assert (late.text, late.continues, late.joint) == ("/status 500", first.key, "")


async def test_a_piece_that_is_too_late_for_its_command_is_not_run(office, chat, host):
    await chat.say("/sh echo a", cut="maybe", sent_at=NOW)
    office.ahead = 5
    await host.gets(Prompt)
    await chat.say("echo b", sent_at=NOW)
    assert "echo b" in (await chat.sees("came too late")).text
    assert await office.store.run(tables.turns.count) == 1


async def test_a_command_whose_rest_never_comes_is_not_run(office, chat):
    await chat.say("/sh rm -r build/", cut="exactly")
    office.ahead = 5
    await chat.sees("the rest did not reach me")
    assert not await office.store.run(tables.turns.count)


async def test_a_group_is_told_when_the_rest_of_a_paste_never_comes(office, chat, host):
    await chat.say("why? it fin", group="team", cut="exactly")
    office.ahead = 5
    await chat.sees("only its first part reached me")
    assert (await host.gets(Prompt)).text == "why? it fin"


async def test_a_restart_between_two_pieces_loses_neither(office, chat, host):
    await chat.say("/sh echo ab", cut="exactly", sent_at=NOW)
    await office.stop()
    await office.start()
    office.store.clock = lambda: NOW + 20
    await office.online(1)
    await chat.say("cd", sent_at=NOW)
    assert (await host.gets(Prompt)).text == "echo abcd"


async def test_one_piece_cannot_be_edited_but_recalls_the_whole(office, chat, host):
    first = await chat.say("line 1", cut="maybe")
    last = await chat.say("line 2")
    prompt = await host.gets(Prompt)
    await chat.inlet.accept(Edit("e", first.id, first.address, ADA, "line one"))
    await chat.sees("one of several")
    await chat.inlet.accept(Recall(last.id, last.address))
    assert (await host.gets(Stop)).turns == (prompt.key,)


async def test_what_could_not_be_read_is_named_whether_or_not_the_rest_runs(office, chat, host):
    await chat.say("", unread=("sticker",))
    await chat.say("look", unread=("folder", "poll"))
    await chat.say("", group="team", addressed=False, unread=("sticker",))
    assert (await host.gets(Prompt)).text == "look"
    await chat.sees("a folder")
    sticker, others = (sent.text for sent in chat.shown.values() if "could not read" in sent.text)
    assert "a sticker" in sticker and "a folder, a poll" in others
    assert not chat.showing("nothing to read")
