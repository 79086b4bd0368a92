"""Words are never silently misread."""

import pytest

from gateway import typed
from gateway.store import tables
from host_agent.api.invokes import Configure, ListModels, Prompt, Stop


@pytest.mark.parametrize(
    "text",
    [
        "/ status",
        "／ Status",
        "! status",
        "、status",
        "\u200e/status",
        "\u2068/status\u2069",
        "\u200f \u2060/sta\u00adtus\u200e",
        "/\u200bstatus",
    ],
)
def test_a_command_survives_what_keyboards_do_to_it(text):
    assert typed.command(typed.clean(text), known=["status"]) == ("status", "")


@pytest.mark.parametrize("text", ["/ is full", "! new idea: a cache", "/etc/hosts", "、然后呢"])
def test_prose_that_starts_like_a_command_is_none(text):
    assert typed.command(text, known=["new", "status"]) is None


@pytest.mark.parametrize(
    "text",
    [
        "Stop",
        "STOP!!",
        "stop.",
        "ｓｔｏｐ",
        "Please stop now",
        "停",
        "停止。",
        "快停下！",
        "停停停",
    ],
)
def test_stop_is_known_however_it_is_typed(text):
    assert typed.means_stop(text)


@pytest.mark.parametrize("text", ["stop the server", "don't stop", "stops", "停止服务", "now", ""])
def test_a_sentence_about_stopping_is_no_stop(text):
    assert not typed.means_stop(text)


@pytest.mark.parametrize("text", ["Stop!", "/stop now", "/ stop"])
async def test_a_stop_in_any_form_stops_the_turn(office, chat, host, text):
    prompt = await office.running()
    await chat.say(text)
    assert (await host.gets(Stop)).turns == (prompt.key,)
    assert await office.store.run(tables.turns.count) == 1


async def test_a_bare_stop_between_turns_is_for_the_agent(chat, host):
    await chat.say("stop")
    assert (await host.gets(Prompt)).text == "stop"


async def test_words_that_a_command_would_pass_over_keep_it_from_running(office, chat, host):
    await office.running()
    for line in ("/status x", "/pair bob", "/queue foo", "/stop the dev server"):
        await chat.say(line)
    card = await chat.sees("you added “the dev server”")
    assert len(chat.showing("Nothing was done")) == 4
    assert not host.got(Stop)
    await chat.press(card, "Send as a prompt")
    prompt = await host.gets(Prompt)
    assert (prompt.text, prompt.slash) == ("stop the dev server", False)


@pytest.mark.parametrize("yes", ["Yes please", "sure, go ahead", "👍", "好的吧"])
async def test_a_yes_does_not_queue_behind_the_approval_that_it_means(office, chat, yes):
    await office.asking()
    await chat.button("Allow")
    await chat.say(yes)
    await chat.sees("Nothing was decided")


async def test_asking_about_the_model_does_not_set_one(chat, host):
    await chat.say("/model List")
    assert not (await host.gets(ListModels)).wanted and not host.got(Configure)
