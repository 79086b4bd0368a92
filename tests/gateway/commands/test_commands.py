import re

import pytest

from channels.protocol import Sender
from gateway import typed
from gateway.store import tables
from host_agent.api.invokes import Configure, ListModels, Models, Prompt
from host_agent.api.values import Model
from relay.errors import LinkError
from tests.support.memory_channel import BOB, MemoryChannel
from tests.support.scripted_host import ScriptedHost


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        ("/stop", ("stop", "")),
        ("\ufeff  !STOP. \r\n", ("stop", "")),
        ("／ｓｔｏｐ。", ("stop", "")),
        ("/mode：auto", ("mode", "auto")),
        ("/sh　echo  “Ａ”\r\nls", ("sh", "echo  “Ａ”\nls")),
        ("/etc/hosts is wrong", None),
        ("/main.py has a bug", None),
        ("!!! it broke", None),
        ("！快点", None),
    ],
)
def test_commands_are_read_as_people_type_them(text, parsed):
    assert typed.command(typed.clean(text)) == parsed


async def test_help_lists_what_the_reader_may_use_in_their_platforms_prefix(office):
    await office.restart(chat := MemoryChannel(command_prefix="!"))
    await chat.say("/start")
    listed = re.findall(r"^!(\w+)", (await chat.sees("!pair")).text, re.M)
    assert listed == [entry.command for entry in chat.inlet.menu]
    assert listed[:3] == ["new", "stop", "status"]
    await chat.say("!help", Sender("3"))
    await office.settled()
    assert len(chat.showing("!status")) == 2 and len(chat.showing("!sh ")) == 1


async def test_a_mistyped_command_offers_the_nearest_and_loses_nothing(chat, host):
    await chat.say("/mdoe auto")
    card = await chat.sees("Did you mean /mode?")
    await chat.press(card, "Send as a prompt")
    assert (await host.gets(Prompt)).text == "/mdoe auto"
    await chat.press(card, "/mode")
    assert (await host.gets(Configure)).setup.mode == "auto"


async def test_a_buttons_own_command_cannot_be_typed(office, chat):
    prompt = await office.running()
    await chat.say(f"/halt {prompt.key}")
    await chat.sees("There is no /halt")


async def test_a_stranger_is_told_only_their_id_and_only_once(office, chat, host):
    office.store.clock = lambda: 1e9
    for text in ("hello", "/pair", "/status"):
        await chat.say(text, Sender("666"))
    await chat.say("chatter", Sender("667"), group="team", addressed=False)
    await office.settled()
    assert [sent.text for sent in chat.shown.values()] == [
        "Your id is chat:666. Ask an admin to add you."
    ]
    assert not host.orders and not chat.receipts


async def test_a_viewer_runs_nothing(office, chat, host):
    for text in ("hello", "/sh ls", "/pair"):
        await chat.say(text, Sender("3"))
    await office.settled()
    assert len(chat.showing("Your role does not allow")) == 3 and not host.orders


async def test_someone_removed_from_the_settings_is_a_stranger_again(office, chat):
    del office.people["bob"]
    await office.restart()
    await chat.say("/help", BOB)
    await chat.sees("Your id is chat:2")


async def test_each_thread_and_each_direct_chat_is_its_own_session(chat, host):
    places = [
        {},
        {},
        {"group": "team"},
        {"group": "team", "thread": "a"},
        {"group": "team", "thread": "b"},
    ]
    sessions = []
    for place in places:
        message = await chat.say("hello", **place)
        sessions.append((prompt := await host.gets(Prompt)).session)
        await host.answer(prompt, f"To {message.id}.")
        assert (await chat.sees(f"To {message.id}.")).to == message.address
    assert sessions[0] == sessions[1] and len(set(sessions)) == 4


@pytest.mark.parametrize("follows", [False, True])
async def test_a_group_needs_a_mention_except_in_a_followed_thread(office, host, follows):
    await office.restart(chat := MemoryChannel(follows_threads=follows))
    await chat.say("chatter", group="team", thread="t", addressed=False)
    await chat.say("start", group="team", thread="t")
    await chat.say("aside", BOB, group="team", thread="t", addressed=False)
    await chat.say("more", group="team", thread="t", addressed=False)
    await office.stored(tables.outbox, 0)
    assert [prompt.text for prompt in host.got(Prompt)] == ["start", "more"][: 1 + follows]


async def test_nobody_else_prompts_in_or_takes_over_a_thread(office, chat, host):
    await office.running(group="team", thread="t")
    for text in ("me too", "/stop", "/new", "/mode auto"):
        await chat.say(text, BOB, group="team", thread="t")
    await office.settled()
    assert len(chat.showing("ada's workstation")) == 4 and len(host.orders) == 1


async def test_new_starts_afresh_and_sessions_goes_back(chat, host):
    await chat.say("first topic")
    first = await host.gets(Prompt)
    await chat.say("/new second topic")
    assert (await host.gets(Prompt)).session != first.session
    await chat.say("/sessions")
    card = await chat.sees("Your sessions")
    await chat.press(card, next(label for label in card.buttons if "first topic" in label))
    await chat.say("again")
    assert (await host.gets(Prompt)).session == first.session


async def test_a_group_hears_nothing_of_direct_sessions(office, chat):
    await office.running("private plan")
    await chat.say("/status", group="team")
    await chat.say("/sessions", group="team")
    await chat.say("/status")
    await office.settled()
    assert {sent.to.chat for sent in chat.showing("private plan")} == {"1"}


async def test_a_new_session_keeps_the_project_the_model_and_the_mode(chat, host):
    await chat.say("/project “blog”")
    await chat.say("/mode Auto")
    await chat.sees("Mode: auto")
    host.replies[ListModels] = Models(models=[Model(id="opus", label="Opus")])
    await chat.say("/model")
    await chat.press(await chat.button("Opus"), "Opus")
    await chat.sees("claude · opus")
    await chat.say("/new hello")
    setup = (await host.gets(Prompt)).setup
    assert (setup.project, setup.model, setup.mode) == ("Blog", "opus", "auto")


async def test_an_unknown_project_lists_the_known_ones(chat):
    await chat.say("/project shpo")
    await chat.sees("The workstation has: shop, Blog")


async def test_a_picker_is_for_whoever_asked(chat):
    await chat.say("/lang", group="team")
    await chat.press(await chat.button("中文"), "中文", BOB)
    await chat.sees("That button is for ada")


async def test_without_buttons_a_number_picks_from_the_last_card_only(office, host):
    await office.restart(chat := MemoryChannel(buttons=False, edits=False, deletes=False))
    await chat.say("/mode")
    await chat.sees("3. auto")
    await office.settled()
    await chat.say("3")
    await chat.sees("Mode: auto")
    await chat.say("2")
    assert (await host.gets(Prompt)).text == "2"


async def test_the_language_follows_the_platform_until_it_is_chosen(chat):
    await chat.say("/queue", Sender("1", language="zh-hans"))
    await chat.sees("当前会话没有排队的任务")
    await chat.say("/lang English")
    await chat.say("/queue", Sender("1", language="zh-hans"))
    await chat.sees("Nothing is queued")


async def test_quiet_leaves_only_approvals_and_results(office, chat, host):
    await chat.say("/quiet")
    prompt = await office.asking()
    office.ahead = 10
    await chat.button("Allow")
    await office.settled()
    await host.answer(prompt, "Finished")
    await chat.sees("Finished")
    assert {sent.card.kind for _, sent in chat.calls[1:]} == {"request", "result"}


async def test_status_names_what_waits_and_which_channel_is_failing(office, chat):
    await office.asking()
    await chat.button("Allow")
    chat.inlet.report("another program is polling")
    await chat.say("/status")
    card = await chat.sees("chat: another program is polling")
    assert "laptop (online)" in card.text and "make test" in card.text


async def test_an_invite_goes_by_direct_message_and_works_once(office, chat, tmp_path):
    await chat.say("hello", BOB)
    await chat.sees("no workstation yet")
    await chat.say("/pair", BOB, group="team")
    invite = await office.invite_in(chat)
    assert chat.showing("orcalink pair")[0].to.chat == BOB.id
    await (tower := ScriptedHost(tmp_path / "tower", "tower")).pair(invite)
    await chat.sees("tower is now your workstation")
    with pytest.raises(LinkError):
        await ScriptedHost(tmp_path / "thief").pair(invite)

    tower.connect()
    await chat.say("hello", BOB)
    assert (await tower.gets(Prompt)).actor.person == "bob"
    await tower.disconnect()


async def test_an_invite_lasts_ten_minutes(office, chat, tmp_path):
    await chat.say("/pair", BOB)
    invite = await office.invite_in(chat)
    office.ahead = 601
    with pytest.raises(LinkError, match="expired"):
        await ScriptedHost(tmp_path / "tower").pair(invite)
