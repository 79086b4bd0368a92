import time
from dataclasses import replace

import pytest

from cards.card import Button, Card
from cards.tree import Details, plain
from channels.protocol import Address, ThrottledError, UnavailableError
from tests.support.inlet import RecordingInlet, running
from tests.support.platforms.feishu import Feishu
from tests.support.platforms.feishu_rules import RefusalError

TO = Address(Feishu.user)
pytestmark = pytest.mark.usefixtures("inlet")


def progress(text, tools=("ls",)):
    body, stop = (plain(text), Details("Tools", tools)), Button("Stop", "s", "danger")
    return Card("Working", body, buttons=((stop,),), kind="progress", tone="working")


def entity(platform):
    (only,) = platform.entities.values()
    return only


async def test_text_is_streamed_and_the_panel_changed_in_place(platform, channel):
    sent = await channel.send(TO, progress("I"), "key")
    await channel.edit(TO, sent, progress("I will"))
    await channel.edit(TO, sent, progress("I will", ("ls", "pwd")))
    assert (await platform.sees("pwd")).text == "Working\nI will\nTools\nls\npwd"
    assert entity(platform).operations == ["content", "batch_update"]


async def test_the_last_state_ends_the_stream(platform, channel):
    sent = await channel.send(TO, progress("I"), "key")
    assert entity(platform).streaming
    await channel.edit(TO, sent, Card("Over", kind="progress"))
    assert ((await platform.sees("Over")).buttons, entity(platform).streaming) == ({}, False)


async def test_a_stream_that_feishu_closed_is_reopened(platform, channel):
    sent = await channel.send(TO, progress("one"), "key")
    entity(platform).streams_until = 0
    await channel.edit(TO, sent, progress("two"))
    assert (len(platform.showing("two")), entity(platform).streaming) == (1, True)


async def test_a_stream_is_renewed_before_its_ten_minutes(platform, channel, monkeypatch):
    sent = await channel.send(TO, progress("one"), "key")
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 500)
    await channel.edit(TO, sent, progress("two"))
    assert entity(platform).operations == ["settings", "content"]


@pytest.mark.parametrize("clock_was_ahead", [0, 600_000])
async def test_a_stream_outlasts_a_restart(platform, channel, tmp_path, clock_was_ahead):
    sent = await channel.send(TO, progress("one"), "key")
    await channel.edit(TO, sent, progress("two"))
    entity(platform).sequence += clock_was_ahead
    restarted, inlet = platform.channel(tmp_path), RecordingInlet()
    async with running(restarted, inlet):
        await inlet.healthy()
        await restarted.edit(TO, sent, progress("three"))
    assert platform.shown == [await platform.sees("three")]
    assert len(platform.refusals) == bool(clock_was_ahead)
    platform.refusals.clear()


async def test_a_send_repeated_after_a_restart_streams_to_the_first_card(
    platform, channel, tmp_path
):
    platform.lost_answers = 1
    with pytest.raises(UnavailableError):
        await channel.send(TO, progress("one"), "key")
    restarted, inlet = platform.channel(tmp_path), RecordingInlet()
    async with running(restarted, inlet):
        await inlet.healthy()
        sent = await restarted.send(TO, progress("two"), "key")
        assert platform.showing("two")
        await restarted.edit(TO, sent, progress("three"))
    assert platform.shown == [await platform.sees("three")]


async def test_stop_works_while_streaming_and_only_delays_the_next_state(platform, channel, inlet):
    sent = await channel.send(TO, progress("one"), "key")
    await platform.tap(await platform.sees("one"), "Stop")
    platform.faults.append(RefusalError(200810, "The card is in an ongoing interaction"))
    with pytest.raises(ThrottledError):
        await channel.edit(TO, sent, progress("two"))
    assert (await inlet.next()).button == "s"
    await channel.edit(TO, sent, replace(progress("two"), title="Stopping"))
    assert platform.showing("Stopping\ntwo")


async def test_without_the_cardkit_scope_progress_is_edited(platform, channel, caplog):
    platform.withheld.add("cardkit:card:write")
    await channel.edit(TO, await channel.send(TO, progress("one"), "key"), progress("two"))
    assert platform.shown == [await platform.sees("two")]
    assert "lacks the scope cardkit:card:write." in caplog.text
