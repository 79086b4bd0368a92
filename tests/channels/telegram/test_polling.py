import itertools
import logging
import time

import pytest

from cards.card import Button, Card
from channels.protocol import Address, UnavailableError
from tests.support.inlet import RecordingInlet, running
from tests.support.waiting import until


async def test_an_unreadable_update_spoils_no_other(telegram, inlet):
    telegram.push(message={"chat": "odd"})
    await telegram.say("fine")
    assert (await inlet.next()).text == "fine"
    await until("both to be confirmed", lambda: not telegram.unacknowledged())


async def test_a_restart_confirms_what_was_stored(telegram, channel):
    inlet = RecordingInlet()
    await telegram.say("stored")
    await telegram.say("new")
    inlet.notes["offset:4242"] = f"5001 {time.time():.0f}"
    async with running(channel, inlet):
        assert (await inlet.next()).text == "new"
    assert inlet.notes["offset:4242"].startswith("5002 ")


async def test_update_ids_may_restart_while_the_gateway_is_away(telegram, channel):
    inlet = RecordingInlet()
    inlet.notes["offset:4242"] = f"9000 {time.time() - 8 * 24 * 3600:.0f}"
    await telegram.say("after a week")
    async with running(channel, inlet):
        assert (await inlet.next()).text == "after a week"


async def test_update_ids_may_restart_while_it_runs(telegram, inlet):
    await telegram.say("before")
    await inlet.next()
    await until("the confirmation", lambda: not telegram.unacknowledged())
    telegram.update_ids = itertools.count(3)
    for text in ("after", "and again"):
        await telegram.say(text)
        assert (await inlet.next()).text == text


async def test_a_webhook_is_removed_and_its_backlog_kept(telegram, channel):
    inlet, telegram.webhook = RecordingInlet(), "https://example.com/hook"
    await telegram.say("waiting")
    async with running(channel, inlet):
        assert (await inlet.next()).text == "waiting"


async def test_a_second_poller_is_reported_until_it_stops(telegram, inlet, tmp_path):
    async with running(telegram.channel(tmp_path), RecordingInlet()):
        await inlet.troubled("Stop that program")
    await inlet.healthy()
    await telegram.say("mine")
    assert (await inlet.next()).text == "mine"


async def test_a_bad_token_is_reported_and_never_shown(telegram, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    inlet, channel, token = RecordingInlet(), telegram.channel(tmp_path), telegram.token
    telegram.token = "4242:another"
    async with running(channel, inlet):
        await inlet.troubled("@BotFather")
        with pytest.raises(UnavailableError) as refused:
            await channel.send(Address(telegram.user), Card("Done"), "key")
        telegram.token = token
        await inlet.healthy()
    assert "/bot…" in caplog.text
    assert token.partition(":")[2] not in f"{caplog.text} {inlet.reports} {refused.value}"


async def test_a_press_is_answered_after_it_is_stored(telegram, channel, inlet):
    await channel.send(Address(telegram.user), Card(buttons=((Button("Stop", "s"),),)), "key")
    spinning = []
    inlet.before_commit = lambda _: spinning.append(len(telegram.unanswered))
    await telegram.tap(await telegram.sees(button="Stop"), "Stop")
    await until("the answer", lambda: not telegram.unanswered)
    assert spinning == [1]


async def test_the_menu_is_set_in_both_languages(telegram, inlet):
    await until("the menus", lambda: len(telegram.menus) == 2)
    assert telegram.menus == {"": {"stop": "Stop the turn"}, "zh": {"stop": "停止本轮"}}
