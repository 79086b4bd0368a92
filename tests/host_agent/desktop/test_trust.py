import io
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from PIL import Image

from host_agent.api import desktop as api
from tests.host_agent.desktop.desk import Desk, click, press, target_is
from tests.support.screen import RED
from tests.support.waiting import until

pytestmark = pytest.mark.slow
ORDERS = [
    (api.OpenViewing, {}),
    (api.TakeScreenshot, {}),
    (api.StopViewing, {}),
    (api.SayDone, {"request": "r"}),
]
PING = api.Signal(type="ping")


async def test_the_desktop_is_off_unless_the_file_says_otherwise(idle_desk):
    async with idle_desk.running():
        for order, fields in ORDERS:
            assert await idle_desk.refusal(order, **fields) == "desktop_off"


async def test_only_the_owner_and_those_named_get_the_screen(idle_desk, screen):
    async with idle_desk.showing(screen.environment, desktop_people=" Bo ") as desk:
        for order, fields in ORDERS:
            assert await desk.refusal(order, person="cy", **fields) == "desktop_not_yours"
        adas, bos = await desk.open(), await desk.open(person="bo")
        await desk.send(adas, PING)
        assert (await desk.order(api.StopViewing, person="bo", viewing=adas)).count == 0
        assert (await desk.order(api.StopViewing, person="bo")).count == 1
        assert (await desk.frame(bos)).ended == "stopped"
        assert (await desk.frame(adas)).jpeg
        assert await desk.frame("invented") == api.Frame(ended="host_stopped")

        await desk.open(person="bo")
        assert (await desk.order(api.StopViewing)).count == 2


async def test_view_mode_shows_the_screen_and_refuses_input(idle_desk, screen):
    async with idle_desk.showing(screen.environment, desktop="view") as desk:
        viewing = await desk.open()
        assert not (await desk.frame(viewing)).status.control
        sent = [*click(), *press("a"), api.Type(text="b"), api.Wheel(x=0, y=0, dy=1)]
        assert (await desk.send(viewing, *sent)).messages == (api.Refused(why="view_only"),) * 6
    async with idle_desk.showing(screen.environment) as desk:
        await desk.send(await desk.open(), *press("z"))
        await until("later input", lambda: screen.keys)
    assert (screen.keys, screen.clicks) == (["z"], [])


async def test_stop_lets_go_cuts_typing_short_and_is_journalled(desk, screen):
    viewing = await desk.open(session="chat")
    held = [api.Key(key="Escape", down=True), api.Button(x=0.1, y=0.1, down=True)]
    text = "".join(map(chr, range(0x4E00, 0x4E00 + 1500)))
    await desk.send(viewing, *held, api.Type(text=text))
    await until("typing", lambda: screen.text and "Escape" in screen.held and 1 in screen.held)

    await desk.order(api.StopViewing, viewing=viewing)

    await until("the release", lambda: not screen.held)
    assert len(screen.text) < len(text)
    assert await desk.send(viewing, *click()) == api.Replies(ended="stopped")
    began = api.WatchingBegan(viewing=viewing, person="ada", control=True)
    assert await desk.journalled(api.WatchingBegan) == [began]
    (ended,) = await desk.journalled(api.WatchingEnded)
    assert (ended.why, ended.by, desk.entries[-1].session) == ("stopped", "ada", "chat")


@pytest.mark.parametrize(
    ("limit", "signal", "why"),
    [("desktop_idle_minutes", "ping", "idle"), ("desktop_total_minutes", "active", "time_limit")],
)
async def test_a_limit_ends_a_viewer_that_is_still_there(idle_desk, screen, limit, signal, why):
    async with idle_desk.showing(screen.environment, **{limit: 0.005}) as desk:
        viewing = await desk.open()
        while not (await desk.send(viewing, api.Signal(type=signal))).ended:
            await desk.frame(viewing)
        assert (await desk.ending()).why == why


async def test_a_viewing_that_a_crash_cut_off_is_ended_at_the_next_start(desk, tmp_path):
    await desk.send(await desk.open(), PING)
    (tmp_path / "after").mkdir()
    after = Desk(tmp_path / "after")
    shutil.copytree(desk.data, after.data, ignore=lambda _, names: names)
    with (
        closing(sqlite3.connect(desk.data / "host.db")) as live,
        closing(sqlite3.connect(after.data / "host.db")) as copy,
    ):
        live.backup(copy)
    for _ in range(2):
        async with after.running():
            assert [e.why for e in await after.journalled(api.WatchingEnded)] == ["host_stopped"]


async def test_viewings_are_bounded(desk):
    lapsed = await desk.open()
    for viewing in [await desk.open() for _ in range(8)]:
        assert not (await desk.send(viewing, PING)).ended
    assert (await desk.send(lapsed, PING)).ended == "left"
    assert await desk.refusal(api.OpenViewing) == "desktop_crowded"


async def test_a_screenshot_is_a_png_of_the_screen(desk, screen):
    image = Image.open(io.BytesIO(desk.download((await desk.order(api.TakeScreenshot)).file)))
    assert (image.format, image.size) == ("PNG", screen.size)
    assert target_is(image, RED)
    assert await desk.refusal(api.TakeScreenshot, monitor=1) == "desktop_no_monitor"


@pytest.mark.parametrize(
    ("environment", "code"),
    [
        ({}, "desktop_no_display"),
        ({"DISPLAY": "nonsense", "WAYLAND_DISPLAY": "wayland-0"}, "desktop_wayland"),
        ({"DISPLAY": "nonsense"}, "desktop_unreadable"),
    ],
)
async def test_a_screen_out_of_reach_is_refused_by_its_cause(idle_desk, environment, code):
    async with idle_desk.showing(environment) as desk:
        assert await desk.refusal(api.OpenViewing) == code
        assert await desk.refusal(api.TakeScreenshot) == code


async def test_a_missing_extra_is_named(desk, monkeypatch):
    monkeypatch.delitem(sys.modules, "host_agent.desktop.peer", raising=False)
    monkeypatch.setitem(sys.modules, "aiortc", None)
    assert await desk.refusal(api.OpenViewing) == "desktop_needs_extra"


def test_the_extra_is_not_imported_at_start():
    script = "import sys, host_agent.agent; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "host_agent.desktop.service" in loaded
    assert not {"aiortc", "av", "mss", "numpy", "Xlib"} & set(loaded)
