import pytest

from gateway.store import tables
from gateway.upkeep import retention
from host_agent.api import events
from host_agent.api.invokes import ListModels, Prompt
from relay.errors import ErrorCode, LinkError
from tests.support.memory_channel import BOB
from tests.support.scripted_host import ScriptedHost


async def test_what_happened_while_the_gateway_was_down_arrives_once(office, chat, host):
    prompt = await office.running()
    await office.stop()
    await host.write(prompt, events.TurnEnded(outcome="done", answer="Meanwhile"))
    await office.start()
    await chat.sees("Meanwhile")
    await office.settled()
    await office.restart()
    await office.settled()
    assert len(chat.showing("Meanwhile")) == 1


async def test_a_replaced_host_store_voids_approvals_and_holds_prompts(office, chat, host):
    await office.asking()
    await chat.button("Allow")
    await office.host_leaves()
    await chat.say("pending")
    host.journal, host.orders, host.greeting = [], [], {"epoch": "second"}
    host.connect()

    await chat.sees("No longer needed")
    await chat.sees("no longer knows of this turn")
    await chat.press(await chat.button("Run now"), "Run now")
    await host.answer(await host.gets(Prompt), "From a new journal")
    await chat.sees("From a new journal")


@pytest.mark.parametrize(
    ("versions", "advice"),
    [
        ({"version": 0}, "Upgrade it there"),
        ({"version": 3, "oldest_version": 2}, "upgrade the gateway"),
    ],
)
async def test_versions_too_far_apart_say_which_side_to_upgrade(
    office, chat, host, versions, advice
):
    await office.host_leaves()
    host.greeting |= versions
    host.connect()
    await chat.say("hello")
    await chat.sees(advice)
    assert not host.orders


async def test_a_newer_host_that_lacks_nothing_just_works(office, chat, host):
    await office.host_leaves()
    host.greeting["version"] = 2
    host.connect()
    await chat.say("hello")
    await host.gets(Prompt)


async def test_an_invoke_that_the_host_lacks_says_to_upgrade_it(chat, host):
    host.replies[ListModels] = LinkError(ErrorCode.NOT_ALLOWED, "unknown")
    await chat.say("/model")
    await chat.sees("Upgrade Orcalink there")


async def test_a_host_cannot_speak_in_another_hosts_session(office, chat, tmp_path):
    prompt = await office.running()
    await chat.say("/help", BOB)
    await (tower := ScriptedHost(tmp_path / "tower")).pair(await office.gateway.invite("bob"))
    await tower.answer(prompt, "Forged")
    tower.connect()
    await office.online(2)
    await office.settled()
    assert not chat.showing("Forged")
    await tower.disconnect()


async def test_a_turn_that_nobody_prompted_is_delivered_too(office, chat, host):
    prompt = await office.running()
    await host.answer(prompt.model_copy(update={"key": "unsolicited"}), "The build finished")
    await chat.sees("The build finished")


async def test_retention_forgets_what_is_over_and_keeps_what_waits(office, chat, host):
    await chat.say("old")
    await host.answer(await host.gets(Prompt), "Old answer")
    waiting = await office.asking()
    await chat.button("Allow")
    await office.settled()
    office.ahead = 200 * retention.DAY
    await office.store.run(retention.prune)

    assert [turn.id for turn in await office.store.run(tables.turns.find)] == [waiting.key]
    assert await office.store.run(tables.inbox.count) == 0
    assert await office.store.run(tables.requests.count) == 1
