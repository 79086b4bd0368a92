"""Staying in touch with the platform, and losing nothing when that fails."""

import asyncio
import os
import socket

import pytest

from channels.protocol import (
    ThrottledError,
    UnavailableError,
)
from tests.support.inlet import RecordingInlet, running
from tests.support.platforms.contract import needs, notice
from tests.support.waiting import until


@needs("redelivery")
async def test_a_redelivered_message_has_the_same_identity(platform, inlet):
    await platform.say("once")
    first = await inlet.next()
    await platform.redeliver()
    again = await inlet.next()
    assert (again.id, again.address) == (first.id, first.address)


@needs("acknowledgement")
async def test_a_message_is_stored_before_it_is_acknowledged(platform, channel):
    failing, working = RecordingInlet(), RecordingInlet()
    attempts = []

    def fail(events):
        if events:
            attempts.append(events)
            raise OSError("disk full")

    failing.before_commit = fail
    async with running(channel, failing) as task:
        await failing.healthy()
        await platform.say("precious")
        await until("an attempt to store", lambda: attempts)
        await asyncio.wait([task], timeout=0.3)  # room for a wrong acknowledgement to go out
    assert platform.unacknowledged() == 1
    working.notes = failing.notes
    async with running(channel, working):
        assert (await working.next()).text == "precious"
        await until("the acknowledgement", lambda: not platform.unacknowledged())


@needs("outages")
async def test_an_outage_is_reported_and_outlived(platform, channel, inlet, chat):
    platform.down = True
    await inlet.troubled()
    with pytest.raises(UnavailableError):
        await channel.send(chat, notice("late"), "key")
    platform.down = False
    await inlet.healthy()
    await channel.send(chat, notice("late"), "key")
    await platform.say("back")
    await until("the message", lambda: inlet.events[-1].text == "back")
    assert platform.shown == [await platform.sees("late")]


@needs("deafness")
async def test_a_deaf_connection_is_noticed_and_replaced(platform, inlet):
    await platform.deafen()
    await inlet.troubled()
    await inlet.healthy()
    await platform.say("anyone?")
    assert (await inlet.next()).text == "anyone?"


@needs("servers")
async def test_no_step_of_connecting_waits_for_ever(platform, tmp_path):
    ignored = set()

    def first_try(request):
        first = request.path not in ignored
        ignored.add(request.path)
        return first

    platform.ignores, platform.call_seconds = first_try, 2
    async with running(platform.channel(tmp_path), inlet := RecordingInlet()):
        await inlet.healthy()
        platform.ignores = lambda request: False
        await platform.say("anyone?")
        assert (await inlet.next()).text == "anyone?"
    assert ignored


@needs("throttling")
async def test_throttling_says_how_long_to_wait(platform, channel, chat):
    platform.throttle(7)
    with pytest.raises(ThrottledError) as throttled:
        await channel.send(chat, notice("soon"), "key")
    assert (throttled.value.seconds, platform.shown) == (7, [])


@needs()
async def test_two_bots_of_one_kind_each_hear_their_own_and_stop_alone(platform, inlet, tmp_path):
    (folder := tmp_path / "second").mkdir()
    async with (
        type(platform)() as second,
        running(second.channel(folder), other := RecordingInlet()),
    ):
        await other.healthy()
        await second.say("two")
        assert (await other.next()).text == "two"
    await platform.say("one")
    assert (await inlet.next()).text == "one"


@needs("servers")
async def test_calls_and_sockets_go_through_the_usual_proxy(platform, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HTTP_PROXY", platform.url)  # it answers whatever host is asked for
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        platform.url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        async with running(channel := platform.channel(tmp_path), inlet := RecordingInlet()):
            await inlet.healthy()
            await platform.say("hello")
            await channel.send((await inlet.next()).address, notice("done"), "key")
    assert platform.showing("done")
