import asyncio

import pytest

from host_agent.api import desktop as api
from tests.host_agent.features.desktop.desk import click, connected, image_of, target_is
from tests.support.programs import program
from tests.support.screen import GREEN, RED
from tests.support.waiting import until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("offered", "chosen"), [("VP8 H264", "H264"), ("VP8", "VP8")])
async def test_video_shows_a_click_and_the_viewer_is_told_of_the_end(desk, offered, chosen):
    async with connected(desk, await desk.open(), offered) as viewer:
        assert f" {chosen}/90000" in viewer.sdp
        await until("the picture", lambda: viewer.shows(RED) and viewer.heard)
        assert viewer.heard[0]["monitors"] == [{"width": 800, "height": 600}]
        for nonsense in ("{", '{"type": "move", "x": 2, "y": 0}', b"\xff"):
            viewer.channel.send(nonsense)
        viewer.send(*click(), api.Signal(type="ping"))
        await until("the click", lambda: viewer.shows(GREEN))
        await desk.order(api.StopViewing)
        await until("the last word", lambda: len(viewer.heard) == 3)
        assert viewer.heard[1:] == [{"type": "pong"}, {"type": "ended", "why": "stopped"}]


async def test_a_keyframe_is_sent_when_it_is_asked_for(desk):
    async with connected(desk, await desk.open()) as viewer:
        await until("the picture", lambda: len(viewer.frames) > 1)
        before = sum(frame.key_frame for frame in viewer.frames)
        receiver = viewer.video.receiver
        await receiver._send_rtcp_pli(receiver.getSynchronizationSources()[0].source)
        await until("a keyframe", lambda: sum(f.key_frame for f in viewer.frames) > before)


async def test_reconnecting_releases_keys_and_is_the_same_viewing(desk, screen, monkeypatch):
    monkeypatch.setattr("host_agent.features.desktop.limits.SILENT_SECONDS", 600)
    viewing = await desk.open()
    async with connected(desk, viewing) as first:
        await until("the channel", lambda: first.heard)
        first.send(api.Key(key="Alt", down=True))
        await until("the key", lambda: screen.held)
        async with connected(desk, viewing) as second:
            await until("the picture", lambda: second.shows(RED) and second.heard)
            await until("the release", lambda: not screen.held)
            second.send(api.Key(key="Alt", down=True))
            await until("the key", lambda: screen.held)
        await until("the release on closing", lambda: not screen.held)
    assert len(await desk.journalled(api.WatchingBegan)) == 1


async def test_after_a_useless_offer_stills_come_whenever_the_screen_changes(desk):
    viewing = await desk.open()
    for sdp in ("", "m=video nonsense"):
        assert await desk.invoke(api.Connect(viewing=viewing, sdp=sdp)) == api.Answer()
    frame = await desk.frame(viewing, width=400)
    assert image_of(frame).size == (400, 300)
    assert target_is(image_of(frame), RED)
    await desk.send(viewing, *click())
    while not (frame.jpeg and target_is(image_of(frame), GREEN)):
        frame = await desk.frame(viewing, after=frame.number)
    assert image_of(frame).size == (800, 600)


async def test_a_chosen_monitor_is_what_is_shown_and_clicked(desk, screen):
    for name, area in (("a", "400/100x600/150+0+0"), ("b", "400/100x300/75+400+0")):
        command = [program("xrandr", "x11-xserver-utils"), "--setmonitor", name, area]
        output = "screen" if name == "a" else "none"
        xrandr = await asyncio.create_subprocess_exec(*command, output, env=screen.environment)
        assert await xrandr.wait() == 0
    viewing = await desk.open()
    choices = [api.ChooseMonitor(monitor=1), api.ChooseMonitor(monitor=9)]
    replies = await desk.send(viewing, *choices, *click((0.6, 0.5)))
    assert [status.monitor for status in replies.messages] == [1, 1]
    await until("the click", lambda: screen.hits)
    frame = await desk.frame(viewing)
    assert image_of(frame).size == (400, 300)
    # This monitor has no blinking cursor, so it comes to rest.
    while frame.jpeg:
        frame = await desk.frame(viewing, after=frame.number)
    assert not frame.ended


async def test_a_display_that_goes_away_ends_the_viewing(desk, screen):
    async with connected(desk, await desk.open()) as viewer:
        await until("the picture", lambda: viewer.frames)
        screen.server.terminate()
        assert (await desk.ending()).why == "failed"
